"""Writes each core's program around its kernels.

Tensors pass through global memory, a row at a time. A unit waits for those that write its rows, loads them and releases
them; when it has stored its own, it signals their readers. A core ends by waiting for all releases of what it stored.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from hwassets.pim.compiler.crossbars import WEIGHT_BITS, matrix_of
from hwassets.pim.compiler.kernels import BYTES, NUMBER_REGISTER, Code, Kernel
from hwassets.pim.compiler.layers import Layer, Network, Unit
from hwassets.pim.compiler.memories import addresses, constants_of, global_buffers, local_buffers
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import Artifact

_RELEASES = 0
_NATIVE_ONLY = ("input", "output", "constants_address", "matrices")


def emit(network: Network, units: list[Unit], about: dict[str, Any]) -> tuple[Artifact, dict[str, Any]]:
    """Returns the artifact, with `about` in its config, and its constants and matrices by name."""
    shared, cores = addresses(global_buffers(network)), [Code() for _ in range(1 + max(unit.core for unit in units))]
    (writers, readers), releases = _writers_and_readers(units), Counter[int]()
    counters = {unit: n for core in range(len(cores)) for n, unit in enumerate((u for u in units if u.core == core), 1)}
    for unit in units:
        code, layer = cores[unit.core], unit.layer
        local = addresses(local_buffers(layer, unit.rows, unit.channels))
        if writers[unit]:
            code.signal(isa.WAIT, 0, counters[unit], len(writers[unit]))
        for number, source in enumerate(layer.inputs):
            _load(code, unit, source, shared[source], local["input", number])
        for writer in writers[unit]:
            code.signal(isa.SYNC, writer.core, _RELEASES)
            releases[writer.core] += 1
        for name in constants_of(layer):
            code.do(isa.LD, local[name], shared[layer, name] + unit.channels.start, size=len(unit.channels))
        (kernel := Kernel(code, unit, local)).compute()
        _store(code, unit, shared[layer], kernel.out)
        for reader in readers[unit]:
            code.signal(isa.SYNC, reader.core, counters[reader])
    for number, count in releases.items():
        cores[number].signal(isa.WAIT, 0, _RELEASES, count)
    (first, last), (names, matrices) = (network.layers[0], network.output), _matrices(network, units, len(cores))
    config = about | {
        "stages": 1 + units[-1].stage,
        "native_host_buffer_bytes": BYTES * (first.size + last.size),
        "input": {"address": 0, "hwc": first.shape, "shape": network.input_shape, "is_hwc": network.channels_last},
        "output": {"address": BYTES * shared[last], "hwc": last.shape, "shape": network.output_shape},
        "constants_address": BYTES * sum(layer.size for layer in network.layers),
        "matrices": names,
    }
    constants = [vector for layer in network.layers for vector in constants_of(layer).values()]
    artifact = Artifact([np.array(code.records, isa.RECORD) for code in cores], [code.groups for code in cores], config)
    return artifact, matrices | {"constants": np.concatenate([[], *constants]).astype(np.float32)}


def _writers_and_readers(units: list[Unit]) -> tuple[dict[Unit, list[Unit]], dict[Unit, list[Unit]]]:
    """Returns, for each unit, those on other cores whose rows it reads, and those that read its rows."""
    of_layer, writers, readers = (defaultdict[Any, list[Unit]](list) for _ in range(3))
    for unit in units:
        of_layer[unit.layer].append(unit)
        for source in dict.fromkeys(unit.layer.inputs):
            rows = unit.layer.input_rows(unit.rows, source)
            for writer in of_layer[source]:
                if writer.core != unit.core and rows.start < writer.rows.stop and writer.rows.start < rows.stop:
                    writers[unit].append(writer)
                    readers[writer].append(unit)
    return writers, readers


def _load(code: Code, unit: Unit, source: Layer, shared: int, local: int) -> None:
    """Loads the rows of an input that a unit reads, and pads them with zeros."""
    layer, (height, width, channels) = unit.layer, source.shape
    rows, padded = layer.input_rows(unit.rows, source), layer.input_width(source)
    if padded > width or rows.start < 0 or rows.stop > height:
        code.do(isa.LLDI, local, size=len(rows) * padded * channels)
    for row in range(max(rows.start, 0), min(rows.stop, height)):
        place = local + ((row - rows.start) * padded + layer.pads[1]) * channels
        code.do(isa.LD, place, shared + row * width * channels, size=width * channels)


def _store(code: Code, unit: Unit, shared: int, local: int) -> None:
    (_, width, channels), count = unit.layer.shape, len(unit.channels)
    pixels = width if count == channels else 1
    for index, pixel in enumerate(range(unit.rows.start * width, unit.rows.stop * width, pixels)):
        place = shared + pixel * channels + unit.channels.start
        code.do(isa.ST, place, local + index * pixels * count, size=pixels * count)


def _matrices(network: Network, units: list[Unit], cores: int) -> tuple[list[list[str]], dict[str, Any]]:
    """Returns the name of the matrix in each core's array groups, and the matrices. A layer's bands share theirs."""
    numbers = {layer: number for number, layer in enumerate(network.layers)}
    names, matrices = [list[str]() for _ in range(cores)], dict[str, Any]()
    for unit in units:
        for block in unit.blocks:
            names[unit.core].append(name := f"layer{numbers[unit.layer]}_{block.rows.start}_{block.channels.start}")
            if name not in matrices:
                matrices[name] = matrix_of(unit.layer, block)
    return names, matrices


def int8_export(native: Artifact) -> Artifact:
    """Returns the same instructions on one-byte elements and with no weights, for pimsim-nn."""
    programs = [program.copy() for program in native.programs]
    for program in programs:
        op = program["op"]
        program["a"][(op == isa.SLDI) & (program["rd"] != NUMBER_REGISTER)] //= BYTES
        program["g3"][op >= isa.LD] //= BYTES
        program["a"][op == isa.MVMUL] = program["g1"][op == isa.SETBW] = program["g2"][op == isa.SETBW] = WEIGHT_BITS
    config = {key: value for key, value in native.config.items() if key not in _NATIVE_ONLY}
    return replace(native, programs=programs, config=config)
