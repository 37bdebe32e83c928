"""A small reference compiler from ONNX to PIMB. It stands in for Raptor, and says nothing of Raptor's speed."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from hwassets.pim import artifacts
from hwassets.pim.compiler.emission import emit, int8_export
from hwassets.pim.compiler.mapping import map_layers
from hwassets.pim.estimates import estimate
from hwassets.pim.targets import Target

VERSION = 1
NAME = f"hwassets reference compiler {VERSION}"
WEIGHTS = "weights.npz"


def compile_model(model: Path, target: Target, stages: int, out: Path) -> Iterator[None]:
    """Writes the float32 artifact, its int8 export and its periodic report. Raises Unavailable for what it cannot map.

    A generator, for a child process.
    """
    from hwassets.pim.compiler.lowering import lower

    network = lower(model)
    native, weights = emit(network, map_layers(network, target, stages), target, NAME)
    native.write(out / artifacts.NATIVE)
    np.savez(out / artifacts.NATIVE / WEIGHTS, **weights)
    export = int8_export(native)
    export.write(out / artifacts.EXPORT)
    (out / artifacts.REPORT).parent.mkdir(exist_ok=True)
    (out / artifacts.REPORT).write_text(json.dumps(estimate(export, target).periodic_report(export)))
    yield None
