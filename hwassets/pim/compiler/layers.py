"""A network as the compiler sees it: layers over tensors that are stored by row, column and channel."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(eq=False)
class Layer:
    """A layer, which also stands for its output. A dense layer is a convolution over its whole input."""

    kind: str
    """input, conv, max, average, add or copy."""
    name: str
    shape: tuple[int, int, int]
    inputs: list["Layer"] = field(default_factory=list)
    window: tuple[int, int] = (1, 1)
    strides: tuple[int, int] = (1, 1)
    pads: tuple[int, int] = (0, 0)
    """Above and to the left."""
    counts_padding: bool = False
    weights: Any = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """By window row, column and channel; then by output channel."""
    bias: Any = None
    relu: bool = False

    def input_rows(self, rows: range) -> range:
        """Returns the input rows that these output rows read, the padding included."""
        top = self.pads[0]
        return range(rows.start * self.strides[0] - top, (rows.stop - 1) * self.strides[0] - top + self.window[0])


@dataclass(frozen=True)
class Network:
    layers: list[Layer]
    """The input first, and each after its inputs."""
    output: Layer
    input_shape: tuple[int, ...]
    output_shape: tuple[int, ...]
    """As ONNX has them."""


@dataclass(frozen=True)
class Unit:
    """One core's share of a layer."""

    layer: Layer
    rows: range
    channels: range
    core: int
    stage: int
