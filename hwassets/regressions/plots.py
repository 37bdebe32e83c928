"""The plots of histories and of a comparison."""

import itertools
import math
from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median
from typing import TYPE_CHECKING

import numpy as np

from hwassets.base.plots import MARKERS, Rows, add_legend, add_note, new_axes, origins, plain
from hwassets.base.printing import counted
from hwassets.base.short_names import shortened
from hwassets.regressions.histories import History, Run, Series
from hwassets.regressions.sentences import mark, short_commit

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FIRST_RUNS, _TICKS, _PAIRS, _NAME_CHARACTERS = 5, 7, 20, 64
_PARTS = ("device", "config", "subject", "metric", "origin")


def history_plot(shown: Sequence[History], names: Mapping[str, str], title: str | None = None) -> "Axes":
    """One series is drawn in its unit. Several are drawn against their own first runs."""
    first, is_relative = shown[0].series, len(shown) > 1
    varying = [part for part in _PARTS if len({getattr(one.series, part) for one in shown}) > 1]
    common = _label(first, [part for part in _PARTS[:3] if part not in varying], names)
    origin = ", ".join(sorted({one.series.origin for one in shown}))
    figure = "change" if "metric" in varying else first.metric.removesuffix(f"_{first.unit}".lower())
    y_label = f"{figure} against the first {_FIRST_RUNS} runs (%)" if is_relative else f"{figure} ({first.unit or '1'})"
    axes = new_axes(title or f"{common} ({origin})", "", plain(y_label))
    runs = {run.moment: run for run in sorted((point.run for one in shown for point in one.points), key=lambda r: r.at)}
    places = {moment: place for place, moment in enumerate(runs)}
    for one, marker in zip(shown, itertools.cycle(MARKERS)):
        _draw_series(axes, one, places, is_relative, marker, plain(_label(one.series, varying, names)))
    marks = {places[one.points[place].run.moment]: finding for one in shown for place, finding in one.marks}
    for place, finding in marks.items():
        _mark(axes, place, mark(finding), "C3" if finding.fails else "0.3", "--", 0.98)
    ordered = list(runs.values())
    for place, change in list(_label_changes(ordered).items())[-_TICKS:]:
        _mark(axes, place, change, "0.5", ":", 0.5)
    ticks = np.unique(np.linspace(0, len(runs) - 1, _TICKS).round().astype(int))
    axes.set_xticks(ticks, [plain(_tick(ordered[place])) for place in ticks], fontsize=8)
    remark = " A cross is a failed result." * any(point.value is None for one in shown for point in one.points)
    add_note(axes, f"One point for each run. Bars: the range of its repeats, or of the rounding in its file.{remark}")
    add_legend(axes)
    return axes


def comparison_plot(pairs: Rows, a: str, b: str, names: Mapping[str, str]) -> "Axes":
    """Takes the rows of compare.sql that have a ratio."""
    mean = geometric_mean(row["b_better_by"] for row in pairs)
    title = f"{b} against {a}: {mean:.3g} times as good over {counted(len(pairs), 'pair')} ({origins(pairs)})"
    shown = sorted(pairs, key=lambda row: (not row["is_beyond_noise"], -abs(math.log(row["b_better_by"]))))[:_PAIRS]
    shown.sort(key=lambda row: row["b_better_by"])
    varying = [part for part in ("device_b", "config", "metric") if len({row[part] for row in shown}) > 1]
    axes = new_axes(title, plain(f"how many times better {b} is"), "")
    kinds = {
        True: ("C0", "full", "beyond noise"),
        False: ("0.5", "full", "within noise"),
        None: ("C0", "none", "noise unknown"),
    }
    for kind, (colour, fill, label) in kinds.items():
        if places := [place for place, row in enumerate(shown) if row["is_beyond_noise"] is kind]:
            ratio, noise = (
                np.array([shown[place][c] for place in places], float) for c in ("b_better_by", "log_noise")
            )
            factor = np.exp(np.minimum(noise, 10))
            errors = None if kind is None else [ratio - ratio / factor, ratio * factor - ratio]
            axes.errorbar(ratio, places, xerr=errors, fmt="o", color=colour, fillstyle=fill, capsize=2, label=label)
    labels = (" / ".join([*(row[part] for part in varying), shortened(row["subject"], names)]) for row in shown)
    axes.set_yticks(range(len(shown)), [plain(_clipped(label)) for label in labels], fontsize=7)
    axes.axvline(1, color="0.2", linewidth=1)
    if shown[-1]["b_better_by"] > 10 * min(1, shown[0]["b_better_by"]):
        axes.set_xscale("log")
    if len(pairs) > len(shown):
        add_note(axes, f"The {len(shown)} largest differences, those beyond noise first.")
    if any(row["log_noise"] for row in shown):
        add_note(axes, "Bars: the noise of each pair's history. One that crosses 1 may be chance.")
    add_legend(axes)
    return axes


def _draw_series(
    axes: "Axes", one: History, places: Mapping[str, int], is_relative: bool, marker: str, label: str
) -> None:
    x = np.array([places[point.run.moment] for point in one.points])
    value, low, high = figures = np.array([(p.value, p.low, p.high) for p in one.points], float).T
    if is_relative:
        figures[:] = 100 * (figures / median([v for v in value if v > 0][:_FIRST_RUNS] or [math.nan]) - 1)
    errors = np.maximum([value - low, high - value], 0)
    [line, *_] = axes.errorbar(x, value, errors, fmt=f"{marker}-", ms=4 if len(x) < 60 else 2, linewidth=1, label=label)
    failed = x[[point.value is None for point in one.points]]
    axes.plot(failed, [0.02] * len(failed), "x", color=line.get_color(), transform=axes.get_xaxis_transform())


def _mark(axes: "Axes", place: int, text: str, colour: str, style: str, height: float) -> None:
    """The line stands between the last run before the change and the first with it."""
    axes.axvline(place - 0.5, color=colour, linestyle=style, linewidth=1)
    where = {"transform": axes.get_xaxis_transform(), "rotation": 90, "ha": "right", "va": "top"}
    axes.text(place - 0.5, height, plain(_clipped(text)), color=colour, fontsize=8, **where)  # type: ignore[arg-type]


def _label_changes(runs: Sequence[Run]) -> dict[int, str]:
    changes = {}
    for place, (before, after) in enumerate(itertools.pairwise(dict(run.labels) for run in runs), 1):
        keys = [key for key in before | after if key not in ("commit", "branch") and before.get(key) != after.get(key)]
        if keys:
            changes[place] = ", ".join(f"{key} {after.get(key, '(none)')}" for key in keys)
    return changes


def _tick(run: Run) -> str:
    return f"{run.at:%Y-%m-%d}\n{short_commit(dict(run.labels).get('commit', ''))[:14]}"


def _label(series: Series, parts: Sequence[str], names: Mapping[str, str]) -> str:
    return shortened(" / ".join(getattr(series, part) for part in parts), names)


def _clipped(text: str) -> str:
    return text if len(text) <= _NAME_CHARACTERS else f"…{text[-_NAME_CHARACTERS:]}"
