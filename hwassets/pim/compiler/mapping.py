"""Cuts a network into pipeline stages of even work, and gives each stage cores of its own."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from hwassets.base.errors import Unavailable
from hwassets.pim import isa
from hwassets.pim.compiler.layers import Layer, Network, Unit
from hwassets.pim.targets import Target

WEIGHT_BITS = 8
_BANDS = (4, 2, 1)
"""Copies of a layer, each for a band of its rows: as many as fit."""
_MAX_WORK = 1_000_000


@dataclass
class _Core:
    stage: int
    crossbars: int
    units: int = 0


def crossbar_shape(target: Target) -> tuple[int, int]:
    """Returns how many rows and columns of weights one crossbar holds."""
    rows, cols = target.matrix["xbar_size"]
    return int(rows), max(1, int(cols * target.matrix["cell_precision"]) // WEIGHT_BITS)


def map_layers(network: Network, target: Target, stages: int) -> list[Unit]:
    layers, height = network.layers[1:], crossbar_shape(target)[0]
    work = [
        math.prod(layer.shape[:2]) * (math.ceil(len(layer.weights) / height) or math.prod(layer.window) / 16)
        for layer in layers
    ]
    if sum(work) > _MAX_WORK:
        raise Unavailable(f"it needs {sum(work):,.0f} matrix products, over this compiler's limit of {_MAX_WORK:,}")
    shares = [amount / min(_BANDS[0], layer.shape[0]) for layer, amount in zip(layers, work, strict=True)]
    for bands in _BANDS:
        cores: list[_Core] = []
        units = [
            unit
            for layer, stage in zip(layers, _stages(shares, stages), strict=True)
            for unit in _place(layer, stage, bands, cores, target)
        ]
        if len(cores) <= target.chip["core_cnt"]:
            return units
    raise Unavailable(
        f"in {stages} stages it needs {len(cores)} cores, and {target.name} has {target.chip['core_cnt']}"
    )


def _stages(work: list[float], count: int) -> list[int]:
    """Each layer's stage, so that the longest stage is shortest. There are no more stages than layers."""
    totals = [0, *itertools.accumulate(work)]

    @cache
    def best(end: int, stages: int) -> tuple[float, tuple[int, ...]]:
        if stages == 1:
            return totals[end], (0,) * end
        choices = ((best(cut, stages - 1), cut) for cut in range(stages - 1, end))
        return min(
            (max(longest, totals[end] - totals[cut]), own + (stages - 1,) * (end - cut))
            for (longest, own), cut in choices
        )

    return list(best(len(work), min(count, len(work)))[1])


def _place(layer: Layer, stage: int, bands: int, cores: list[_Core], target: Target) -> Iterator[Unit]:
    (height, width), capacity = crossbar_shape(target), int(target.matrix["xbar_array_count"])
    groups, (rows, _, channels) = math.ceil(len(layer.weights) / height), layer.shape
    if groups > capacity:
        raise Unavailable(
            f"{layer.name} has {len(layer.weights):,} inputs to each output, "
            f"and a core's crossbars take {capacity * height:,}"
        )
    step, bands = width * (capacity // groups) if groups else channels, min(bands, rows)
    taken: set[int] = set()
    for band, first in itertools.product(range(bands), range(0, channels, step)):
        own = range(first, min(first + step, channels))
        needed = groups * math.ceil(len(own) / width)
        # A unit takes one counter, and one is kept for releases.
        fitting = (
            n
            for n, c in enumerate(cores)
            if c.stage == stage and c.crossbars >= needed and c.units < isa.COUNTERS - 1 and n not in taken
        )
        core = next(fitting, len(cores))
        if core == len(cores):
            cores.append(_Core(stage, capacity))
        cores[core].crossbars -= needed
        cores[core].units += 1
        taken.add(core)
        yield Unit(layer, range(rows * band // bands, rows * (band + 1) // bands), own, core, stage)
