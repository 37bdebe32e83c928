"""A small reference compiler from ONNX to PIMB. It stands in for Raptor, and says nothing of Raptor's speed."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.pim.compiler.crossbars import in_parts
from hwassets.pim.compiler.emission import emit, int8_export
from hwassets.pim.compiler.layers import Network, Unit
from hwassets.pim.compiler.mapping import map_layers
from hwassets.pim.compiler.memories import global_buffers
from hwassets.pim.estimate.estimates import estimate
from hwassets.pim.formats import artifacts
from hwassets.pim.formats.targets import Target

VERSION = 2
FAMILY = "hwassets reference compiler"
NAME = f"{FAMILY} {VERSION}"


def compile_model(model: Path, target: Target, stages: int, out: Path) -> Iterator[str | None]:
    """Writes the float32 artifact, its int8 export, its periodic report and the target, and yields its caveat.

    Raises Unavailable with every obstacle. It is a generator, for a child process.
    """
    network, units, shortage = _plan(model, target, stages)
    on_host = list(dict.fromkeys(node.op_type for node in network.tail.graph.node)) if network.tail else []
    about = {"compiler": NAME, "target": target.name, "host_operators": on_host, "caveat": shortage}
    native, weights = emit(network, units, about)
    native.write(out / artifacts.NATIVE)
    np.savez(out / artifacts.NATIVE / artifacts.WEIGHTS, **weights)
    if network.tail:
        (out / artifacts.NATIVE / artifacts.HOST_TAIL).write_bytes(network.tail.SerializeToString())
    export, latency_ns = int8_export(native), None
    export.write(out / artifacts.EXPORT)
    with suppress(Unavailable):  # the timing model does not hold for every target, and pimsim-nn may still run it
        found = estimate(export, target)
        (out / artifacts.REPORT).parent.mkdir(exist_ok=True)
        (out / artifacts.REPORT).write_text(json.dumps(found.periodic_report(export)))
        latency_ns = found.figures["latency_ns"]
    target.write(out / artifacts.TARGET, latency_ns)
    yield native.caveat


def _plan(model: Path, target: Target, stages: int) -> tuple[Network, list[Unit], str | None]:
    """Returns the network, its units, and any lack of global memory. It builds no matrix and no instruction."""
    from hwassets.pim.compiler.lowering import lower

    network, obstacles = lower(model)
    if network:
        network = replace(network, layers=[part for layer in network.layers for part in in_parts(layer, target)])
        units, limits = map_layers([layer for layer in network.layers if layer.kind != "given"], target, stages)
        shortage = target.lack_of_memory(sum(global_buffers(network).values()))
        obstacles += [*limits, shortage] if shortage and not target.is_assumed else limits
        if not obstacles:
            return network, units, shortage
    numbered = "; ".join(f"({number}) {obstacle}" for number, obstacle in enumerate(obstacles, 1))
    raise Unavailable(f"it has {len(obstacles)} obstacles: {numbered}" if obstacles[1:] else obstacles[0])
