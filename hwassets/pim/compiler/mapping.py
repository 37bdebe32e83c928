"""Cuts a network into pipeline stages of even work, and gives each stage cores of its own."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from hwassets.pim.compiler import crossbars
from hwassets.pim.compiler.layers import Block, Layer, Unit
from hwassets.pim.compiler.memories import local_buffers
from hwassets.pim.formats import isa
from hwassets.pim.formats.targets import Target

_BANDS = (4, 2, 1)
"""Copies of a layer, each for a band of its rows: as many as fit."""
_MAX_WORK = 1_000_000
_VECTOR_STEPS_IN_A_PRODUCT = 16
_Shares = list[tuple[range, list[Block]]]


@dataclass
class _Core:
    stage: int
    crossbars: int
    units: int = 0


def map_layers(layers: list[Layer], target: Target, stages: int) -> tuple[list[Unit], list[str]]:
    """Returns the units, and each limit that they exceed."""
    shares, obstacles = {layer: crossbars.core_shares(layer, target) for layer in layers}, []
    fewest = {layer: _fewest_bands(layer, shares[layer], target) for layer in layers}
    if large := {layer: _local_size(layer, 1, shares[layer]) for layer in layers if not fewest[layer]}:
        worst = max(large, key=large.__getitem__)
        obstacles.append(
            f"one row of {worst.name}{f' (the largest of {len(large)} layers that do not fit)' * (len(large) > 1)} "
            f"needs {large[worst]:,} bytes of a core's local memory, and {target.name} has {_local_limit(target):,}"
        )
    work = [_work(layer, target) for layer in layers]
    if sum(work) > _MAX_WORK:
        obstacles.append(f"it needs {sum(work):,.0f} matrix products, over this compiler's limit of {_MAX_WORK:,}")
    needed = sum(crossbars.count(blocks) for layer in layers for _, blocks in shares[layer])
    if needed > (there := target.chip["core_cnt"] * target.matrix["xbar_array_count"]):
        return [], [*obstacles, f"its weights need {needed:,} crossbars, and {target.name} has {there:,}"]
    times = [amount / min(_BANDS[0], layer.shape[0]) for layer, amount in zip(layers, work, strict=True)]
    staged = list(zip(layers, _stages(times, stages), strict=True))
    for bands in _BANDS:
        cores: list[_Core] = []
        units = [
            unit
            for layer, stage in staged
            for unit in _place(layer, stage, max(bands, fewest[layer]), shares[layer], cores, target)
        ]
        if len(cores) <= target.chip["core_cnt"]:
            return units, obstacles
    lack = f"in {stages} stages it needs {len(cores)} cores, and {target.name} has {target.chip['core_cnt']}"
    return [], [*obstacles, lack]


def _work(layer: Layer, target: Target) -> float:
    """Returns a layer's rough time, in matrix products."""
    products = math.ceil(len(layer.part) / crossbars.crossbar_shape(target)[0])
    steps = math.prod(layer.window) * (2 if layer.kind == "depthwise" else 1)
    return math.prod(layer.shape[:2]) * (products or steps / _VECTOR_STEPS_IN_A_PRODUCT)


def _local_limit(target: Target) -> int:
    return int(target.core["local_memory_config"]["memory_size"])


def _local_size(layer: Layer, rows: int, shares: _Shares) -> int:
    return sum(local_buffers(layer, range(rows), max((channels for channels, _ in shares), key=len)).values())


def _fewest_bands(layer: Layer, shares: _Shares, target: Target) -> int:
    """Returns how many bands make a layer fit local memory, or 0 if a single row does not."""
    rows, limit = layer.shape[0], _local_limit(target)
    return next((n for n in range(1, rows + 1) if _local_size(layer, math.ceil(rows / n), shares) <= limit), 0)


def _stages(work: list[float], count: int) -> list[int]:
    """Each layer's stage, so that the longest stage is shortest. There are no more stages than layers."""
    totals = [0, *itertools.accumulate(work)]

    @cache
    def best(end: int, stages: int) -> tuple[float, tuple[int, ...]]:
        if stages <= 1:
            return totals[end], (0,) * end
        choices = ((best(cut, stages - 1), cut) for cut in range(stages - 1, end))
        return min(
            (max(longest, totals[end] - totals[cut]), own + (stages - 1,) * (end - cut))
            for (longest, own), cut in choices
        )

    return list(best(len(work), min(count, len(work)))[1])


def _place(layer: Layer, stage: int, bands: int, shares: _Shares, cores: list[_Core], target: Target) -> Iterator[Unit]:
    rows, taken = layer.shape[0], set[int]()
    bands = min(bands, rows)
    for band, (channels, blocks) in itertools.product(range(bands), shares):
        needed = crossbars.count(blocks)
        # A unit takes one counter, and one is kept for releases.
        fitting = (
            n
            for n, c in enumerate(cores)
            if c.stage == stage and c.crossbars >= needed and c.units < isa.COUNTERS - 1 and n not in taken
        )
        core = next(fitting, len(cores))
        if core == len(cores):
            cores.append(_Core(stage, int(target.matrix["xbar_array_count"])))
        cores[core].crossbars -= needed
        cores[core].units += 1
        taken.add(core)
        yield Unit(layer, range(rows * band // bands, rows * (band + 1) // bands), channels, blocks, core, stage)
