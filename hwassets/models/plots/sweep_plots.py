"""The plots of a model's times against a size, and of its profile."""

import itertools
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from hwassets.base.errors import UsageError
from hwassets.output.figures import with_unit
from hwassets.output.plots import MARKERS, Axes, Rows, add_legend, add_note, grouped, name_points, new_axes, plain

_OPERATORS = 12
_SCALING_COLUMNS = ("size", "ms", "low_ms", "high_ms")


def by_size(rows: Rows, column: str, label: str, title: str) -> Axes:
    """Plots a figure against the axis that has the most sizes, with a line for each choice of the others."""
    points = [row["axes"] | {"threads": str(row["threads"])} for row in rows]
    counts = {name: len({point[name] for point in points}) for name in points[0]}
    swept = max(counts, key=lambda name: (counts[name] > 1, name != "threads", counts[name]))
    lines: dict[str, list[tuple[int, float]]] = {}
    for row, point in zip(rows, points, strict=True):
        others = [f"{name} = {size}" for name, size in point.items() if name != swept and counts[name] > 1]
        lines.setdefault(", ".join([*others, _inputs(row)]), []).append((int(point[swept]), row[column]))
    axes = new_axes(title, plain(swept), label)
    for name, line in lines.items():
        axes.plot(*zip(*sorted(line), strict=True), "o-", label=plain(name))
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True)
    add_legend(axes)
    return axes


def scaling_plot(points: Rows, title: str) -> Axes:
    """Draws the rows of the query model_scaling."""
    if len(by_axis := grouped(points, "axis")) > 1:
        kinds = (f"{axis} ({', '.join(grouped(rows, 'model'))})" for axis, rows in by_axis.items())
        raise UsageError(f"these models vary different things: {'; '.join(kinds)}. Choose with -p model=NAME")
    axes = new_axes(title, plain(points[0]["axis"]), "time (ms)")
    markers = dict(zip(grouped(points, "model"), itertools.cycle(MARKERS)))
    colours = {variant: f"C{index}" for index, variant in enumerate(grouped(points, "variant"))}
    ends = []
    for (model, variant), rows in grouped(points, "model", "variant").items():
        size, ms, low, high = (np.array([row[name] for row in rows], float) for name in _SCALING_COLUMNS)
        label = f"{model}: {variant}" if len(markers) > 1 else variant
        style: dict[str, Any] = {
            "color": colours[variant],
            "ms": 4,
            "linewidth": 1,
            "capsize": 2,
            "label": plain(label),
        }
        axes.errorbar(size, ms, np.maximum([ms - low, high - ms], 0), fmt=f"{markers[model]}-", **style)
        ends.append((size[-1], ms[-1], f"{model if len(markers) > 1 else variant}: {with_unit(ms[-1], 'ms')}"))
    left, right = axes.get_xlim()
    axes.set(xlim=(left, right + 0.3 * (right - left)), ylim=(0, None))  # room for the names
    axes.locator_params(axis="x", integer=True)
    slowest = "slowest" if points[0]["axis"] == "event size" else "90th percentile"
    add_note(axes, f"Points: the median of the calls. Bars: from the fastest to the {slowest}.")
    add_legend(axes)
    name_points(axes, ends, sides=(1,))
    return axes


def by_operator(point: Mapping[str, Any], title: str) -> Axes:
    times = Counter[str]()
    for node in point["nodes"]:
        times[f"{node['op_type']} ({node['provider'].removesuffix('ExecutionProvider')})"] += node["time_ms"]
    names, values = zip(*reversed(times.most_common(_OPERATORS)), strict=True)
    label = (
        f"ms of a profiled call of {with_unit(point['run_ms'], 'ms')}; threads = {point['threads']}, {_inputs(point)}"
    )
    axes = new_axes(title, label, "")
    axes.barh(list(map(plain, names)), values)
    return axes


def _inputs(row: Mapping[str, Any]) -> str:
    return "real inputs" if row["inputs_file"] else "made-up inputs"
