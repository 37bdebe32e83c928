"""The instructions that compute one unit inside its core's local memory."""

import itertools
import math
from collections.abc import Hashable, Iterator, Mapping

import numpy as np

from hwassets.pim.compiler.layers import Unit
from hwassets.pim.formats import isa

BYTES = 4
NUMBER_REGISTER = 3
"""It holds a stride or a bound. The registers before it hold addresses."""


class Code:
    """One core's program. Addresses and sizes are given in elements."""

    def __init__(self) -> None:
        self.records: list[tuple[int, ...]] = [(isa.SETBW, 0, 0, 0, 0, 8 * BYTES, 8 * BYTES, 0)]
        self.groups: list[int] = []
        self._registers: dict[int, int] = {}

    def do(self, op: int, *addresses: int, size: int = 0, group: int = 0, number: int | None = None) -> None:
        for register, address in enumerate(addresses):
            self._set(register, address * BYTES)
        a = 8 * BYTES if op == isa.MVMUL else 2 if len(addresses) == 3 else 0
        if number is not None:
            self._set(a := NUMBER_REGISTER, number)
        self.records.append((op, 0, 1, 0, a, 0, group, size * (BYTES if op >= isa.LD else 1)))

    def signal(self, op: int, core: int, counter: int, count: int = 0) -> None:
        self.records.append((op, 0, 0, 0, core, counter, count, 0))

    def _set(self, register: int, value: int) -> None:
        if self._registers.get(register) != value:
            self._registers[register] = value
            self.records.append((isa.SLDI, register, 0, 0, value, 0, 0, 0))


class Kernel:
    """`at` has the address of each of the unit's local buffers."""

    def __init__(self, code: Code, unit: Unit, at: Mapping[Hashable, int]) -> None:
        self._code, self._unit, self._layer, self._at = code, unit, unit.layer, at
        self._count, self._pixels = len(unit.channels), len(unit.rows) * unit.layer.shape[1]
        self._depth = unit.layer.inputs[0].shape[2]
        self._row_size = unit.layer.input_width(unit.layer.inputs[0]) * self._depth
        self.out = at.get("out", at["input", 0])

    def compute(self) -> None:
        kernels = {"conv": self._convolve, "depthwise": self._depthwise, "max": self._pool, "average": self._pool}
        kernels |= {"combine": self._combine, "gather": self._shuffle if self._layer.shuffles else self._join}
        if self._layer.kind != "copy":  # loading it was all
            kernels[self._layer.kind]()
        for number, (op, operand) in enumerate(self._layer.steps):
            if op in (isa.VVMUL, isa.VVADD):
                self._with_each_pixel(op, self._at["step", number])
            else:
                bits = None if operand is None else int(np.float32(operand).view(np.int32))
                self._code.do(op, self.out, self.out, size=self._pixels * self._count, number=bits)

    def _outputs(self) -> range:
        return range(self.out, self.out + self._pixels * self._count, self._count)

    def _with_each_pixel(self, op: int, vector: int) -> None:
        for out in self._outputs():
            self._code.do(op, out, out, vector, size=self._count)

    def _windows(self) -> Iterator[tuple[int, int, int, int]]:
        """Yields each output pixel's address, its row and column, and the address of its window's first corner."""
        rows, (down, across) = self._unit.rows, self._layer.strides
        for out, (y, x) in zip(self._outputs(), itertools.product(rows, range(self._layer.shape[1])), strict=True):
            yield out, y, x, self._at["input", 0] + (y - rows.start) * down * self._row_size + x * across * self._depth

    def _cells(self, y: int, x: int, corner: int) -> dict[tuple[int, int], int]:
        """Returns the address of each cell of a window that is not padding."""
        taps = itertools.product(self._layer.taps(0, y), self._layer.taps(1, x))
        return {(row, column): corner + row * self._row_size + column * self._depth for row, column in taps}

    def _convolve(self) -> None:
        code, unit, (height, width) = self._code, self._unit, self._layer.window
        bias, patch, product = (self._at[name] for name in ("bias", "patch", "product"))
        first_group, run = len(code.groups), width * self._depth
        code.groups += [block.crossbars for block in unit.blocks]
        gathers = height > 1 and run < self._row_size
        first_adds_bias = bool(unit.blocks) and unit.blocks[0].channels == unit.channels
        for out, _, _, corner in self._windows():
            for row in range(height if gathers else 0):
                code.do(isa.LMV, patch + row * run, corner + row * self._row_size, size=run)
            if not first_adds_bias:
                code.do(isa.LMV, out, bias, size=self._count)
            for group, (rows, channels, _) in enumerate(unit.blocks, first_group):
                own = out + channels.start - unit.channels.start
                code.do(isa.MVMUL, product, (patch if gathers else corner) + rows.start, group=group)
                sum_so_far = bias if first_adds_bias and group == first_group else own
                code.do(isa.VVADD, own, sum_so_far, product, size=len(channels))

    def _depthwise(self) -> None:
        """Uses the vector unit, since its matrix would be nearly all zeros."""
        bias, product = self._at["bias"], self._at["product"]
        for out, *window in self._windows():
            if not (cells := self._cells(*window)):
                self._code.do(isa.LMV, out, bias, size=self._count)
            for number, (tap, cell) in enumerate(cells.items()):
                self._code.do(isa.VVMUL, product, cell, self._at["tap", *tap], size=self._count)
                self._code.do(isa.VVADD, out, out if number else bias, product, size=self._count)

    def _pool(self) -> None:
        layer, op = self._layer, isa.VVMAX if self._layer.kind == "max" else isa.VVADD
        for out, *window in self._windows():
            first, *rest = self._cells(*window).values()
            if not rest:
                self._code.do(isa.LMV, out, first, size=self._count)
            for number, cell in enumerate(rest):
                self._code.do(op, out, out if number else first, cell, size=self._count)
            if layer.kind == "average":
                size = math.prod(layer.window) if layer.counts_padding else 1 + len(rest)
                self._code.do(isa.VVMUL, out, out, self._at["mean", size], size=self._count)

    def _combine(self) -> None:
        layer = self._layer
        for number, source in enumerate(layer.inputs[1:], 1):
            if layer.is_broadcast(source):
                self._with_each_pixel(layer.op, self._at["input", number])
            else:
                self._code.do(layer.op, self.out, self.out, self._at["input", number], size=self._pixels * self._count)

    def _sources(self) -> list[tuple[int, int]]:
        """Returns, for each gathered channel, its address in the first pixel and the distance to the next pixel."""
        channels = [
            (self._at["input", number] + channel, source.shape[2])
            for number, source in enumerate(self._layer.inputs)
            for channel in range(source.shape[2])
        ]
        return [channels[place] for place in self._layer.order]

    def _join(self) -> None:
        """Copies each run of neighbouring channels, a pixel at a time."""
        sources, channel = self._sources(), 0
        for _, run in itertools.groupby(range(self._count), lambda n: (sources[n][0] - n, sources[n][1])):
            (first, stride), size = sources[channel], len(list(run))
            for pixel, out in enumerate(self._outputs()):
                self._code.do(isa.LMV, out + channel, first + pixel * stride, size=size)
            channel += size

    def _shuffle(self) -> None:
        """Packs each channel into a plane, and then each pixel out of the planes."""
        planes = self._at["planes"]
        for channel, (first, stride) in enumerate(self._sources()):
            self._code.do(isa.VMV, planes + channel * self._pixels, first, size=self._pixels, number=stride)
        for pixel, out in enumerate(self._outputs()):
            self._code.do(isa.VMV, out, planes + pixel, size=self._count, number=self._pixels)
