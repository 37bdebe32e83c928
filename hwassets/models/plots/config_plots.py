"""The plots of one training run, and of one validation, under upstream's names."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hwassets.models.running.variants import BASELINE
from hwassets.models.validation.validation import SavedArrays
from hwassets.output.plots import Axes, Rows, add_legend, grouped, new_axes, plain

Plots = Iterator[tuple[str, Axes]]
Observable = Callable[[Mapping[str, Any], Mapping[str, Any]], Sequence[float]]

_ERROR_BINS = np.logspace(-9, 1, 41)


def loss_plot(history: Rows, title: str) -> Axes:
    totals = [row for row in history if row["metric"] in ("Total", "loss") and row["value"] is not None]
    clock = "step" if any(row.get("step") is not None for row in totals) else "epoch"
    axes = new_axes(title, clock, "loss")
    for split, rows in grouped([row for row in totals if row.get(clock) is not None], "split").items():
        axes.plot(
            *zip(*sorted((row[clock], row["value"]) for row in rows), strict=True), "o-", markersize=4, label=split
        )
    if totals:
        add_legend(axes)
    return axes


def runtime_plots(rows: Rows, title: str) -> Plots:
    by_variant = grouped([row for row in rows if row["status"] == "ok"], "variant")
    if not by_variant:
        return
    times = {variant: [row["runtime_ms"] for row in found] for variant, found in by_variant.items()}
    sizes, spread = new_axes(title, "event size", "time (ms)"), new_axes(title, "time (ms)", "events")
    bins = np.histogram_bin_edges(np.concatenate(list(times.values())), 20).tolist()
    for variant, found in by_variant.items():
        sizes.plot([row["size"] for row in found], times[variant], "o", markersize=4, label=plain(variant))
        spread.hist(times[variant], bins, histtype="step", label=plain(variant))
    for name, axes in (("runtime_vs_size", sizes), ("runtime_dist", spread)):
        add_legend(axes)
        yield name, axes
    yield "runtime_ranking", _ranking(title, "mean time (ms)", times)
    errors = {v: [row["mae"] for row in found if row.get("mae") is not None] for v, found in by_variant.items()}
    if errors := {variant: found for variant, found in errors.items() if any(found)}:
        axes = _ranking(title, "mean absolute error", errors)
        axes.set_xscale("log")
        yield "model_error_ranking", axes


def output_plots(saved: SavedArrays, rows: Rows, title: str) -> Plots:
    """A histogram of each output's differences from the baseline."""
    counts: dict[str, dict[str, Any]] = {}
    for row in rows:
        compared = row["status"] == "ok" and row["variant"] != BASELINE.name
        for name, gaps in ((compared and saved.differences(row["variant"], row["event"])) or {}).items():
            found = np.histogram(gaps.clip(_ERROR_BINS[0], _ERROR_BINS[-1]), _ERROR_BINS)[0]
            counts.setdefault(name, {})[row["variant"]] = counts.get(name, {}).get(row["variant"], 0) + found
    for name, by_variant in list(counts.items())[:8]:
        axes = new_axes(title, f"|difference| of {plain(name)} from {BASELINE.name}, clipped to this range", "values")
        for variant, found in by_variant.items():
            axes.stairs(found, _ERROR_BINS, label=variant)
        axes.set(xscale="log", yscale="symlog")
        add_legend(axes)
        yield f"comp_abs_{name}", axes


def distribution_plot(saved: SavedArrays, rows: Rows, observe: Observable, title: str, label: str) -> Axes | None:
    """A quantity derived from the outputs, by variant and as a ratio to the baseline, on the events that all ran."""
    ran = {
        v: {row["event"] for row in found}
        for v, found in grouped([r for r in rows if r["status"] == "ok"], "variant").items()
    }
    events = sorted(set.intersection(*ran.values())) if BASELINE.name in ran else []
    values = {v: [x for e in events for x in observe(saved.inputs(e), saved.outputs(v, e) or {})] for v in ran}
    if not values.get(BASELINE.name):
        return None
    bins = np.geomspace(0.99 * min(values[BASELINE.name]), 1.01 * max(values[BASELINE.name]), 21)
    axes, wanted = new_axes(title, "", "count"), np.histogram(values[BASELINE.name], bins)[0]
    axes.tick_params(labelbottom=False, which="both")
    grid = axes.figure.add_gridspec(2, height_ratios=(3, 1))
    axes.set_subplotspec(grid[0])
    ratio = axes.figure.add_subplot(grid[1], sharex=axes, xlabel=label, ylabel="to baseline")
    for variant, found in values.items():
        counts = np.histogram(found, bins)[0]
        axes.stairs(counts, bins, label=variant)
        ratio.stairs(counts / np.where(wanted, wanted, np.nan), bins, baseline=None)
    axes.set_xscale("log")
    add_legend(axes)
    return axes


def _ranking(title: str, label: str, values: Mapping[str, Sequence[float]]) -> Axes:
    means = dict(sorted(((plain(v), float(np.mean(found))) for v, found in values.items()), key=lambda item: -item[1]))
    axes = new_axes(title, label, "")
    axes.barh(list(means), list(means.values()), height=0.6)
    return axes
