"""Writes each core's instructions.

Tensors pass through global memory, a row at a time. A unit waits for those that write its rows, loads them and releases
them; when it has stored its own, it signals their readers. A core ends by waiting for all releases of what it stored.
"""

import itertools
import math
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.pim import isa
from hwassets.pim.artifacts import Artifact
from hwassets.pim.compiler.layers import Layer, Network, Unit
from hwassets.pim.compiler.mapping import WEIGHT_BITS, crossbar_shape
from hwassets.pim.targets import Target

BYTES = 4
_RELEASES = 0
_Pixel = tuple[int, int, int, int]
"""An output pixel's place, the top and left of its window in the input, and that corner's address."""


class _Core:
    """One core's program and local memory. Addresses and sizes are in elements."""

    def __init__(self) -> None:
        self.code: list[tuple[int, ...]] = [(isa.SETBW, 0, 0, 0, 0, 8 * BYTES, 8 * BYTES, 0)]
        self.groups: list[int] = []
        self.matrices: list[str] = []
        self.free = 0
        self._registers = [-1] * 3

    def allot(self, size: int) -> int:
        self.free += size
        return self.free - size

    def do(self, op: int, *addresses: int, size: int = 0, group: int = 0) -> None:
        for register, address in enumerate(addresses):
            if self._registers[register] != address:
                self._registers[register] = address
                self.code.append((isa.SLDI, register, 0, 0, address * BYTES, 0, 0, 0))
        a = 8 * BYTES if op == isa.MVMUL else 2 if len(addresses) == 3 else 0
        self.code.append((op, 0, 1, 0, a, 0, group, size * (BYTES if op >= isa.LD else 1)))

    def signal(self, op: int, core: int, counter: int, count: int = 0) -> None:
        self.code.append((op, 0, 0, 0, core, counter, count, 0))


class _Emitter:
    def __init__(self, network: Network, units: list[Unit], target: Target) -> None:
        self.cores = [_Core() for _ in range(1 + max(unit.core for unit in units))]
        # The host's buffers come first.
        tensors = list(dict.fromkeys([network.layers[0], network.output, *network.layers]))
        *starts, self.constants_at = [0, *itertools.accumulate(math.prod(layer.shape) for layer in tensors)]
        self.address, self.constants = dict(zip(tensors, starts, strict=True)), list[float]()
        self.matrices: dict[str, Any] = {}
        self._target, self._numbers = target, {layer: number for number, layer in enumerate(network.layers)}

    def constant(self, core: _Core, values: Any) -> int:
        core.do(isa.LD, local := core.allot(len(values)), self.constants_at + len(self.constants), size=len(values))
        self.constants += list(values)
        return local

    def load(self, unit: Unit, source: Layer) -> tuple[int, int]:
        """Loads a unit's input rows, padded, into local memory. Returns their address and their width."""
        core, layer, (height, width, channels) = self.cores[unit.core], unit.layer, source.shape
        rows, left = layer.input_rows(unit.rows), layer.pads[1]
        padded = max(left + width, (layer.shape[1] - 1) * layer.strides[1] + layer.window[1])
        local = core.allot(len(rows) * padded * channels)
        if padded > width or rows.start < 0 or rows.stop > height:
            core.do(isa.LLDI, local, size=len(rows) * padded * channels)
        for row in range(max(rows.start, 0), min(rows.stop, height)):
            place = local + ((row - rows.start) * padded + left) * channels
            core.do(isa.LD, place, self.address[source] + row * width * channels, size=width * channels)
        return local, padded

    def compute(self, unit: Unit, loaded: list[tuple[int, int]]) -> int:
        core, layer, size = self.cores[unit.core], unit.layer, len(unit.rows) * unit.layer.shape[1] * len(unit.channels)
        (local, padded), depth = loaded[0], layer.inputs[0].shape[2]
        out = local if layer.kind in ("add", "copy") else core.allot(size)
        pixels: list[_Pixel] = []
        for y, x in itertools.product(unit.rows, range(layer.shape[1])):
            down, across = y * layer.strides[0], x * layer.strides[1]
            corner = local + ((down - unit.rows.start * layer.strides[0]) * padded + across) * depth
            pixels.append(
                (out + len(pixels) * len(unit.channels), down - layer.pads[0], across - layer.pads[1], corner)
            )
        if layer.kind == "conv":
            self._convolve(unit, pixels, padded * depth, layer.window[1] * depth)
        elif layer.kind == "add":
            core.do(isa.VVADD, out, out, loaded[1][0], size=size)
        elif layer.kind != "copy":
            self._pool(unit, pixels, padded)
        if layer.relu:
            core.do(isa.VRELU, out, out, size=size)
        if core.free > self._target.core["local_memory_config"]["memory_size"]:
            raise Unavailable(
                f"{layer.name} needs {core.free:,} bytes of a core's local memory, more than {self._target.name} has"
            )
        return out

    def _convolve(self, unit: Unit, pixels: list[_Pixel], row_size: int, run: int) -> None:
        core, layer, (height, width), count = (
            self.cores[unit.core],
            unit.layer,
            crossbar_shape(self._target),
            len(unit.channels),
        )
        own, starts, first_group = (
            slice(unit.channels.start, unit.channels.stop),
            range(0, len(layer.weights), height),
            len(core.groups),
        )
        for start in starts:
            core.groups.append(math.ceil(count / width))
            core.matrices.append(name := f"layer{self._numbers[layer]}_{start}_{own.start}")
            self.matrices[name] = np.ascontiguousarray(layer.weights[start : start + height, own], np.float32)
        bias, patch, product = self.constant(core, layer.bias[own]), core.allot(len(layer.weights)), core.allot(count)
        gathers = layer.window[0] > 1 and run < row_size
        for out, _, _, corner in pixels:
            for row in range(layer.window[0] if gathers else 0):
                core.do(isa.LMV, patch + row * run, corner + row * row_size, size=run)
            for group, start in enumerate(starts, first_group):
                core.do(isa.MVMUL, product, (patch if gathers else corner) + start, group=group)
                core.do(isa.VVADD, out, out if start else bias, product, size=count)

    def _pool(self, unit: Unit, pixels: list[_Pixel], padded: int) -> None:
        core, layer, (height, width, count) = self.cores[unit.core], unit.layer, unit.layer.inputs[0].shape
        scales: dict[int, int] = {}
        for out, top, left, corner in pixels:
            cells = itertools.product(*map(range, layer.window))
            first, *rest = [
                corner + (y * padded + x) * count for y, x in cells if 0 <= top + y < height and 0 <= left + x < width
            ]
            if not rest:
                core.do(isa.LMV, out, first, size=count)
            for cell in rest:
                core.do(
                    isa.VVMAX if layer.kind == "max" else isa.VVADD,
                    out,
                    first if cell == rest[0] else out,
                    cell,
                    size=count,
                )
            if layer.kind == "average":
                divisor = math.prod(layer.window) if layer.counts_padding else 1 + len(rest)
                if divisor not in scales:
                    scales[divisor] = self.constant(core, [1 / divisor] * count)
                core.do(isa.VVMUL, out, out, scales[divisor], size=count)

    def store(self, unit: Unit, local: int) -> None:
        (_, width, channels), count = unit.layer.shape, len(unit.channels)
        pixels = width if count == channels else 1
        for index, pixel in enumerate(range(unit.rows.start * width, unit.rows.stop * width, pixels)):
            place = self.address[unit.layer] + pixel * channels + unit.channels.start
            self.cores[unit.core].do(isa.ST, place, local + index * pixels * count, size=pixels * count)


def _reads(reader: Unit, writer: Unit) -> bool:
    rows = reader.layer.input_rows(reader.rows)
    return (
        writer.layer in reader.layer.inputs
        and reader.core != writer.core
        and rows.start < writer.rows.stop
        and writer.rows.start < rows.stop
    )


def emit(network: Network, units: list[Unit], target: Target, compiler: str) -> tuple[Artifact, dict[str, Any]]:
    """The artifact, and its constants and matrices by name."""
    emitter, releases = _Emitter(network, units, target), Counter[int]()
    counters = {
        unit: number
        for core in range(len(emitter.cores))
        for number, unit in enumerate((u for u in units if u.core == core), 1)
    }
    for unit in units:
        core, writers = emitter.cores[unit.core], [other for other in units if _reads(unit, other)]
        core.free = 0
        if writers:
            core.signal(isa.WAIT, 0, counters[unit], len(writers))
        loaded = [emitter.load(unit, source) for source in unit.layer.inputs]
        for writer in writers:
            core.signal(isa.SYNC, writer.core, _RELEASES)
            releases[writer.core] += 1
        emitter.store(unit, emitter.compute(unit, loaded))
        for reader in (other for other in units if _reads(other, unit)):
            core.signal(isa.SYNC, reader.core, counters[reader])
    for number, count in releases.items():
        emitter.cores[number].signal(isa.WAIT, 0, _RELEASES, count)
    ends = {"input": (network.layers[0], network.input_shape), "output": (network.output, network.output_shape)}
    config: dict[str, Any] = {
        name: {"address": emitter.address[layer] * BYTES, "hwc": layer.shape, "shape": shape}
        for name, (layer, shape) in ends.items()
    }
    config |= {
        "compiler": compiler,
        "target": target.name,
        "stages": 1 + units[-1].stage,
        "constants_address": emitter.constants_at * BYTES,
    }
    config |= {
        "native_host_buffer_bytes": BYTES * sum(math.prod(shape) for _, shape in ends.values()),
        "matrices": [core.matrices for core in emitter.cores],
    }
    artifact = Artifact(
        [np.array(core.code, isa.RECORD) for core in emitter.cores], [core.groups for core in emitter.cores], config
    )
    return artifact, emitter.matrices | {"constants": np.array(emitter.constants, np.float32)}


def int8_export(native: Artifact) -> Artifact:
    """Returns the same instructions on one-byte elements and with no weights, for pimsim-nn."""
    programs = [program.copy() for program in native.programs]
    for program in programs:
        op = program["op"]
        program["a"][op == isa.SLDI] //= BYTES
        program["g3"][op >= isa.LD] //= BYTES
        program["a"][op == isa.MVMUL] = program["g1"][op == isa.SETBW] = program["g2"][op == isa.SETBW] = WEIGHT_BITS
    kept = ("compiler", "target", "stages", "native_host_buffer_bytes")
    return replace(native, programs=programs, config={key: native.config[key] for key in kept})
