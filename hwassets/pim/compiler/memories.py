"""What a network keeps in global memory and in each core's local memory. Sizes and addresses are in elements."""

import itertools
import math
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np

from hwassets.pim.compiler.layers import Layer, Network
from hwassets.pim.formats import isa


def constants_of(layer: Layer) -> dict[Hashable, Any]:
    """Returns the vectors that a layer needs beside its matrices. Each has a number for every channel."""
    found: dict[Hashable, Any] = {} if layer.bias is None else {"bias": layer.bias}
    if layer.kind == "depthwise":
        found |= {("tap", y, x): layer.weights[:, 0, y, x] * layer.factor for y, x in np.ndindex(layer.window)}
    if layer.kind == "average":
        sides = ({len(layer.taps(axis, place)) for place in range(layer.shape[axis])} for axis in (0, 1))
        windows = [layer.window] if layer.counts_padding else sorted(itertools.product(*sides))
        found |= {("mean", size): np.full(layer.shape[2], 1 / size) for size in map(math.prod, windows)}
    return found | {("step", n): operand for n, (op, operand) in enumerate(layer.steps) if op in (isa.VVMUL, isa.VVADD)}


def local_buffers(layer: Layer, rows: range, channels: range) -> dict[Hashable, int]:
    """Returns the size of each buffer of a core that computes these rows and channels."""
    sizes: dict[Hashable, int] = {
        ("input", number): len(layer.input_rows(rows, source)) * layer.input_width(source) * source.shape[2]
        for number, source in enumerate(layer.inputs)
    }
    if layer.kind not in ("combine", "copy"):  # these work in their first input
        sizes["out"] = len(rows) * layer.shape[1] * len(channels)
    sizes |= dict.fromkeys(constants_of(layer), len(channels))
    if layer.kind == "conv":
        sizes["patch"] = math.prod(layer.window) * layer.inputs[0].shape[2]
    if layer.kind in ("conv", "depthwise"):
        sizes["product"] = len(channels)
    return sizes | ({"planes": sizes["out"]} if layer.shuffles else {})


def global_buffers(network: Network) -> dict[Hashable, int]:
    """Returns the sizes of the host's two buffers, the other tensors, and the constants by layer and name.

    No two tensors share an address, since the stages of a pipeline work on several inputs at once.
    """
    sizes: dict[Hashable, int] = {layer: layer.size for layer in (network.layers[0], network.output, *network.layers)}
    return sizes | {(layer, name): layer.shape[2] for layer in network.layers for name in constants_of(layer)}


def addresses(sizes: Mapping[Hashable, int]) -> dict[Hashable, int]:
    return dict(zip(sizes, itertools.accumulate(sizes.values(), initial=0), strict=False))
