"""Scores the picker and two baselines on held-out shapes. Each picks among the kernels measured on the shape."""

from typing import Any, NamedTuple

import numpy as np

from hwassets.gemm.picker.features import Features
from hwassets.gemm.picker.kernels import describe
from hwassets.gemm.picker.model import predict, train
from hwassets.gemm.picker.shapes import Floats, Ints, as_shapes, distances, folds_of
from hwassets.gemm.picker.sweep import Sweep
from hwassets.gemm.picker.training import comparable

METHODS = ("picker", "best_fixed_kernel", "nearest_shape")

_TOP = 5


class Scores(NamedTuple):
    methods: list[dict[str, Any]]
    picks: list[dict[str, Any]]
    """A row for each method and shape."""


def held_out_scores(whole: Sweep, compute_units: int | None, seed: int) -> Scores:
    sweep = comparable(whole)
    folds, (names, traits), picks = folds_of(sweep.shapes), describe(sweep.kernels), []
    features = Features.of(traits, compute_units or 1)
    for fold in np.unique(folds).tolist():
        known, held = sweep.only(folds != fold), sweep.only(folds == fold)
        model = train(known, names, features, seed)
        predicted = predict(model, features.rows(held.shapes, held.shape_of, held.kernel_of))
        fixed = np.bincount(known.kernel_of, known.efficiency, len(sweep.kernels))[held.kernel_of]
        for method, keys in zip(METHODS, ((predicted,), (fixed,), (fixed, _on_nearest(known, held))), strict=True):
            order = np.lexsort((*(-key for key in keys), held.shape_of))
            picks += [{"method": method, "fold": fold, **pick} for pick in _picks(held, order)]
    return Scores([_summary(method, picks) for method in METHODS], picks)


def _on_nearest(known: Sweep, held: Sweep) -> Floats:
    """For each held-out result, its kernel's efficiency on the nearest known shape, or 0."""
    found = np.zeros(len(held.tflops))
    for index, shape in enumerate(as_shapes(held.shapes)):
        theirs, by_kernel = known.results_of(int(distances(known.shapes, shape).argmin())), np.zeros(len(known.kernels))
        by_kernel[known.kernel_of[theirs]] = known.efficiency[theirs]
        found[held.results_of(index)] = by_kernel[held.kernel_of[held.results_of(index)]]
    return found


def _picks(held: Sweep, order: Ints) -> list[dict[str, Any]]:
    rows = []
    for index, shape in enumerate(as_shapes(held.shapes)):
        first = order[held.results_of(index)][:_TOP]
        efficiency = held.efficiency[first].tolist()
        figures = {"efficiency": efficiency[0], "top3": max(efficiency[:3]), "top5": max(efficiency)}
        rows.append({**shape.columns, **held.kernels[held.kernel_of[first[0]]].columns, **figures})
    return rows


def _summary(method: str, picks: list[dict[str, Any]]) -> dict[str, Any]:
    def column(name: str, of: str = method) -> Floats:
        return np.array([pick[name] for pick in picks if pick["method"] == of])

    first, is_baseline = column("efficiency"), method != "picker"
    gain = column("efficiency", "picker") - first
    return {
        "method": method,
        "n_shapes": len(first),
        "mean_efficiency": float(first.mean()),
        "p10_efficiency": float(np.quantile(first, 0.1)),
        "min_efficiency": float(first.min()),
        "top3_efficiency": float(column("top3").mean()),
        "top5_efficiency": float(column("top5").mean()),
        "picker_gain": float(gain.mean()) if is_baseline else None,
        "picker_gain_error": float(gain.std(ddof=1) / np.sqrt(len(gain))) if is_baseline else None,
    }
