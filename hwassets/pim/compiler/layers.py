"""A network as the compiler sees it: layers over tensors that are stored by row, column and channel."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from hwassets.pim.formats import isa


class Pointwise(NamedTuple):
    """A vector instruction that is applied to a layer's output in place."""

    op: int
    operand: Any = None
    """A number for each channel, for vvmul and vvadd; one bound, for vrsl and vrsu."""


@dataclass(eq=False)
class Layer:
    """A layer, which also stands for its output. A dense layer is a convolution over its whole input."""

    kind: str
    """conv, depthwise, max, average, combine, gather or copy; or `given`, which the chip does not compute."""
    name: str
    shape: tuple[int, int, int]
    inputs: list["Layer"] = field(default_factory=list)
    window: tuple[int, int] = (1, 1)
    strides: tuple[int, int] = (1, 1)
    pads: tuple[int, int] = (0, 0)
    """Above and to the left."""
    counts_padding: bool = False
    weights: Any = None
    """As ONNX has them: by output channel, input channel of its group, window row and window column."""
    factor: Any = None
    bias: Any = None
    """Both for each output channel. The factor scales the weights."""
    part: range = range(0)
    """The rows of its matrix that a convolution multiplies. They go by window row, window column and input channel."""
    op: int = isa.VVADD
    """How `combine` joins its inputs. One of a single pixel is joined with every pixel."""
    order: Any = None
    """For each channel of `gather`, its place among the channels of all inputs."""
    steps: list[Pointwise] = field(default_factory=list)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def is_broadcast(self, source: "Layer") -> bool:
        return self.kind == "combine" and source.shape != self.shape

    def input_rows(self, rows: range, source: "Layer") -> range:
        """Returns the rows of an input that these output rows read, the padding included."""
        if self.is_broadcast(source):
            return range(1)
        top = self.pads[0]
        return range(rows.start * self.strides[0] - top, (rows.stop - 1) * self.strides[0] - top + self.window[0])

    def input_width(self, source: "Layer") -> int:
        """Returns the width of an input with its padding."""
        if self.is_broadcast(source):
            return 1
        return max(self.pads[1] + source.shape[1], (self.shape[1] - 1) * self.strides[1] + self.window[1])

    def taps(self, axis: int, place: int) -> range:
        """Returns the window's rows (axis 0) or columns that lie inside the input, for an output row or column."""
        first = place * self.strides[axis] - self.pads[axis]
        return range(max(0, -first), min(self.window[axis], self.inputs[0].shape[axis] - first))

    @property
    def shuffles(self) -> bool:
        """Whether `gather` takes more than one run of neighbouring channels for each input."""
        return self.kind == "gather" and int((np.diff(self.order) != 1).sum()) >= len(self.inputs)


@dataclass(frozen=True)
class Network:
    layers: list[Layer]
    """The input first, and each after its inputs."""
    output: Layer
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    """As ONNX has them."""
    channels_last: bool = False
    """Whether ONNX's input is by row, column and channel too."""
    tail: Any = None
    """The ONNX model that the host runs on the chip's output, if there is one."""


class Block(NamedTuple):
    """The part of a convolution's matrix that one array group holds."""

    rows: range
    channels: range
    crossbars: int


@dataclass(frozen=True, eq=False)
class Unit:
    """One core's share of a layer."""

    layer: Layer
    rows: range
    channels: range
    blocks: list[Block]
    core: int
    stage: int
