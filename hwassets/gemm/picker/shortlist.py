"""The few kernels that together cover the shapes best.

A list's coverage is the mean efficiency of each shape's best kernel in it. A kernel with no result for a shape
counts 0 there, so coverage is a lower bound where not every kernel was tried on every shape.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.base.origins import derived_origin
from hwassets.gemm.picker.shapes import FOLDS, Floats, Ints, Shape, as_shapes, distances, folds_of
from hwassets.gemm.picker.size_rules import SizeRules, divides, learn_rules
from hwassets.gemm.picker.sweep import Sweep
from hwassets.output.printing import counted

Record = dict[str, Any]


class Shortlist(NamedTuple):
    kernels: list[Record]
    shapes: list[Record]
    remarks: list[str]


class _Demand(NamedTuple):
    """The shapes to cover, and the results by which they are judged. Those are of the nearest measured shape."""

    shapes: list[Shape]
    weights: Floats
    nearest: Ints
    shape_of: Ints
    kernel_of: Ints
    efficiency: Floats

    def coverages(self, kernels: list[int], length: int) -> Floats:
        """A row for the first kernel, the first two and so on, with each shape's best efficiency among them."""
        found = np.zeros((length, len(self.shapes)))
        for row, kernel in zip(found, kernels, strict=False):
            own = self.kernel_of == kernel
            row[self.shape_of[own]] = self.efficiency[own]
        return np.maximum.accumulate(found)

    def choose(self, weights: Floats, count: int) -> list[int]:
        """Adds the kernel that raises the coverage most, until there are `count` or none raises it."""
        chosen: list[int] = []
        covered = np.zeros(len(self.shapes))
        while len(chosen) < count:
            gains = np.maximum(self.efficiency - covered[self.shape_of], 0) * weights[self.shape_of]
            if not gains.any():
                break
            chosen.append(int(np.bincount(self.kernel_of, gains).argmax()))
            covered = np.maximum(covered, self.coverages(chosen[-1:], 1)[0])
        return chosen


def shortlist(sweep: Sweep, count: int, wanted: Mapping[Shape, float] | None = None) -> Shortlist:
    """Covers the `wanted` shapes by their weights, or else all measured shapes alike."""
    demand = _demand(sweep, wanted)
    chosen = demand.choose(demand.weights, count)
    if not chosen:
        raise Unavailable("no kernel can run any of the shapes to cover; `hwassets cktile pick` says why")
    coverages, held_out = demand.coverages(chosen, len(chosen)), _held_out(sweep, demand, len(chosen))
    shapes = _assignments(sweep, demand, chosen, coverages)
    guessed = sum(row["nearest_shape"] is not None for row in shapes)
    kernels = [
        {
            "rank": index + 1,
            **sweep.kernels[kernel].columns,
            "n_shapes": sum(row["rank"] == index + 1 for row in shapes),
            "coverage": float(np.average(coverages[index], weights=demand.weights)),
            "held_out_coverage": None if held_out is None else float(np.average(held_out[index], 0, demand.weights)),
            "held_out_p10": None if held_out is None else _p10(held_out[index], demand.weights),
            "origin": derived_origin("estimated", sweep.origin) if guessed else sweep.origin,
        }
        for index, kernel in enumerate(chosen)
    ]
    bare, lone = sum(row["rank"] is None for row in shapes), np.count_nonzero(sweep.counts[demand.nearest] == 1)
    remarks = (
        (len(chosen) < count, f"no kernel adds anything to the first {len(chosen)}"),
        (guessed, f"for {counted(guessed, 'shape')} with no result, the nearest measured shape stands in"),
        (bare, f"for {counted(bare, 'shape')}, no kernel on the list is known to run"),
        (lone, f"for {counted(int(lone), 'shape')}, just one kernel has a result, so all others count 0"),
        (held_out is None, "the shapes all lie in one fold, so none can be held out"),
    )
    return Shortlist(kernels, shapes, [text for applies, text in remarks if applies])


def _demand(sweep: Sweep, wanted: Mapping[Shape, float] | None) -> _Demand:
    measured = as_shapes(sweep.shapes)
    if wanted is None:
        every = np.arange(len(measured))
        return _Demand(measured, np.ones(len(measured)), every, sweep.shape_of, sweep.kernel_of, sweep.efficiency)
    shapes, rules = sorted(wanted), learn_rules(sweep)
    stand_ins = [_stand_in(sweep, rules, shape) for shape in shapes]
    nearest, results = np.array([index for index, _ in stand_ins]), [own for _, own in stand_ins]
    shape_of, rows = np.repeat(np.arange(len(shapes)), list(map(len, results))), np.concatenate(results)
    best = np.zeros(len(shapes))
    np.maximum.at(best, shape_of, sweep.tflops[rows])
    weights = np.array([wanted[shape] for shape in shapes])
    return _Demand(shapes, weights, nearest, shape_of, sweep.kernel_of[rows], sweep.tflops[rows] / best[shape_of])


def _stand_in(sweep: Sweep, rules: SizeRules, shape: Shape) -> tuple[int, Ints]:
    """The nearest measured shape with results of kernels that can run this one, and those results."""
    away = distances(sweep.shapes, shape)
    if tuple(sweep.shapes[index := int(away.argmin())]) == shape:
        return index, np.arange(sweep.counts[index]) + sweep.starts[index]
    usable = rules.allows(shape)
    usable[sweep.failures[(sweep.failures[:, 1:] == shape[:3]).all(axis=1), 0]] = False
    if (certain := usable & divides(rules.proven, shape)).any():
        usable = certain
    results = np.flatnonzero(usable[sweep.kernel_of])
    if len(results):
        index = int(sweep.shape_of[results[away[sweep.shape_of[results]].argmin()]])
    return index, results[sweep.shape_of[results] == index]


def _held_out(sweep: Sweep, demand: _Demand, length: int) -> Floats | None:
    """The coverages of each fold's shapes by the list that is chosen on the other folds."""
    folds, found = folds_of(sweep.shapes)[demand.nearest], np.zeros((length, len(demand.shapes)))
    if len(set(folds)) < 2:
        return None
    for fold in range(FOLDS):
        chosen = demand.choose(demand.weights * (folds != fold), length)
        found[:, folds == fold] = demand.coverages(chosen, length)[:, folds == fold]
    return found


def _p10(values: Floats, weights: Floats) -> float:
    is_even = (weights == weights[0]).all()
    return float(
        np.quantile(values, 0.1) if is_even else np.quantile(values, 0.1, method="inverted_cdf", weights=weights)
    )


def _assignments(sweep: Sweep, demand: _Demand, chosen: list[int], coverages: Floats) -> list[Record]:
    rows = []
    for shape, weight, nearest, own in zip(
        demand.shapes, demand.weights.tolist(), as_shapes(sweep.shapes[demand.nearest]), coverages.T, strict=True
    ):
        best = int(own.argmax()) if own.any() else None
        kernel = dict.fromkeys(sweep.kernels[0].columns) if best is None else sweep.kernels[chosen[best]].columns
        rows.append(
            {
                **shape.columns,
                **kernel,
                "rank": None if best is None else best + 1,
                "efficiency": None if best is None else float(own[best]),
                "weight": weight,
                "nearest_shape": None if nearest == shape else str(nearest),
                "origin": sweep.origin if nearest == shape else derived_origin("estimated", sweep.origin),
            }
        )
    return rows
