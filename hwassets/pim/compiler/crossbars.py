"""Cuts a convolution's matrix into the blocks that crossbars hold."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from hwassets.pim.compiler.layers import Block, Layer
from hwassets.pim.formats.targets import Target

WEIGHT_BITS = 8


def crossbar_shape(target: Target) -> tuple[int, int]:
    """Returns how many rows and columns of weights one crossbar holds."""
    rows, cols = target.matrix["xbar_size"]
    return int(rows), max(1, int(cols * target.matrix["cell_precision"]) // WEIGHT_BITS)


def _group_sizes(layer: Layer) -> tuple[int, int]:
    """Returns the input and the output channels of one group."""
    inputs = layer.weights.shape[1]
    return inputs, layer.shape[2] * inputs // layer.inputs[0].shape[2]


def _spans(layer: Layer, height: int) -> list[tuple[range, range]]:
    """Returns the matrix's rows, a crossbar's height at a time, with the output channels of their groups."""
    (inputs, outputs), spans = _group_sizes(layer), []
    for start in layer.part[::height]:
        rows = range(start, min(start + height, layer.part.stop))
        groups = np.arange(rows.start, rows.stop) % layer.inputs[0].shape[2] // inputs
        spans.append((rows, range(groups.min() * outputs, (groups.max() + 1) * outputs)))
    return spans


def core_shares(layer: Layer, target: Target) -> list[tuple[range, list[Block]]]:
    """Cuts a layer's channels into the longest runs whose blocks fit one core, or failing that one crossbar's width."""
    if layer.kind != "conv":
        return [(range(layer.shape[2]), [])]
    (height, width), capacity = crossbar_shape(target), target.matrix["xbar_array_count"]
    spans, shares = _spans(layer, height), list[tuple[range, list[Block]]]()

    def share(start: int, stop: int) -> tuple[range, list[Block]]:
        cut = ((rows, range(max(start, span.start), min(stop, span.stop))) for rows, span in spans)
        return range(start, stop), [Block(rows, own, math.ceil(len(own) / width)) for rows, own in cut if own]

    for start in range(0, layer.shape[2], width):
        stop = min(start + width, layer.shape[2])
        if shares and count((longer := share(shares[-1][0].start, stop))[1]) <= capacity:
            shares[-1] = longer
        else:
            shares.append(share(start, stop))
    return shares


def count(blocks: list[Block]) -> int:
    return sum(block.crossbars for block in blocks)


def in_parts(layer: Layer, target: Target) -> list[Layer]:
    """Returns the layer; or, if one output's weights outgrow a core, parts of it, and then the layer as their sum."""
    height, capacity = crossbar_shape(target)[0], int(target.matrix["xbar_array_count"])
    starts = layer.part[::height]
    if len(starts) <= capacity or all(count(blocks) <= capacity for _, blocks in core_shares(layer, target)):
        return [layer]
    rows = height * math.ceil(len(starts) / math.ceil(len(starts) / capacity))
    parts = [
        replace(layer, part=layer.part[start : start + rows], bias=layer.bias * (start == 0), steps=[])
        for start in layer.part[::rows]
    ]
    # In place, since later layers hold it as their input.
    vars(layer).update(vars(Layer("combine", layer.name, layer.shape, parts, steps=layer.steps)))
    return [*parts, layer]


def matrix_of(layer: Layer, block: Block) -> Any:
    (inputs, outputs), own = _group_sizes(layer), np.array(block.channels)
    y, x, channel = np.unravel_index(np.array(block.rows)[:, None], (*layer.window, layer.inputs[0].shape[2]))
    values = layer.weights[own, channel % inputs, y, x] * layer.factor[own]
    return np.where(channel // inputs == own // outputs, values, 0).astype(np.float32)
