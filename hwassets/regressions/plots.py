"""The plots of histories and of a comparison."""

import itertools
import math
from collections.abc import Mapping, Sequence
from statistics import geometric_mean, median
from typing import Any

import numpy as np

from hwassets.output.figures import scale_of
from hwassets.output.plots import MARKERS, Axes, Rows, add_legend, add_note, make_logarithmic, new_axes, origins, plain
from hwassets.output.printing import counted
from hwassets.output.short_names import shortened
from hwassets.regressions.findings import RUN_LABELS, Finding
from hwassets.regressions.histories import History, Run, Series
from hwassets.regressions.sentences import fix_mark, mark, sentence, short_commit

_LEVEL_RUNS, _WIDE_RANGE, _TICKS, _PAIRS, _NAME_CHARACTERS = 5, 8, 7, 20, 64
_PARTS = ("device", "config", "subject", "metric", "origin")


def history_plot(shown: Sequence[History], names: Mapping[str, str], finding: Finding | None = None) -> Axes:
    """One series is drawn in its unit, and several against their own levels, unless one starts from 0."""
    varying = [part for part in _PARTS if len({getattr(one.series, part) for one in shown}) > 1]
    common = _label(shown[0].series, [part for part in _PARTS[:3] if part not in varying], names)
    title, origin = sentence(finding) if finding else common, ", ".join(sorted({one.series.origin for one in shown}))
    y_label, factors = _y_axis(shown, "metric" in varying, finding is not None)
    axes = new_axes(title + f" ({origin})" * (f"({origin})" not in title), "runs, in order", plain(y_label))
    runs = {run.moment: run for run in sorted((point.run for one in shown for point in one.points), key=lambda r: r.at)}
    places, ordered = {moment: place for place, moment in enumerate(runs)}, list(runs.values())
    for one, factor, marker in zip(shown, factors, itertools.cycle(MARKERS)):
        _draw_series(axes, one, places, factor, marker, plain(_label(one.series, varying, names)))
    if (lowest := axes.dataLim.ymin) > 0 and axes.dataLim.ymax > _WIDE_RANGE * lowest:
        make_logarithmic(axes, "y")
    changes = {places[one.points[place].run.moment]: its for one in shown for place, its in one.marks}
    by_urgency = sorted(changes.items(), key=lambda pair: (pair[1].fails, pair[0]), reverse=True)
    marks = [(place, mark(its), "C3" if its.fails else "0.4") for place, its in by_urgency]
    fixes = {places[one.points[place].run.moment]: its for one in shown for place, its in one.fixes}
    _mark(axes, marks + [(place, fix_mark(its), "C2") for place, its in fixes.items()], len(runs), "--", 0.98)
    labels = list(_label_changes(ordered).items())[-_TICKS:]
    _mark(axes, [(place, change, "0.5") for place, change in labels], len(runs), ":", 0.5)
    ticks = np.unique(np.linspace(0, len(runs) - 1, _TICKS).round().astype(int))
    axes.set_xticks(ticks, [plain(_tick(ordered[place])) for place in ticks], fontsize=8)
    remark = " A cross is a failed result." * any(point.value is None for one in shown for point in one.points)
    add_note(axes, f"Bars: the range of a run's repeats, or of the rounding in its file.{remark}")
    add_legend(axes)
    return axes


def comparison_plot(pairs: Rows, a: str, b: str, names: Mapping[str, str]) -> Axes:
    """Takes the rows of compare/pairs.sql that have a finite ratio above 0. Different metrics get no common mean."""
    mean = f"{geometric_mean(row['b_better_by'] for row in pairs):.3g} times as good over "
    summary = mean * (len({row["metric"] for row in pairs}) == 1) + counted(len(pairs), "pair")
    title = f"{b} against {a}: {summary} ({origins(pairs)})"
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
    if max(1, shown[-1]["b_better_by"]) > _WIDE_RANGE * min(1, shown[0]["b_better_by"]):
        make_logarithmic(axes, "x")
    if len(pairs) > len(shown):
        add_note(axes, f"The {len(shown)} largest differences, those beyond noise first.")
    if any(row["log_noise"] for row in shown):
        add_note(axes, "Bars: the noise of each pair's history. One that crosses 1 may be chance.")
    add_legend(axes)
    return axes


def _y_axis(shown: Sequence[History], has_several_metrics: bool, is_change: bool) -> tuple[str, list[float]]:
    """Returns its label, and what each series' values are multiplied by."""
    first, levels = shown[0].series, [_level(one, is_change) for one in shown]
    name = "value" if has_several_metrics else first.metric.removesuffix(f"_{first.unit}".lower())
    if len(shown) > 1 and all(level > 0 for level in levels):
        label = f"{name}, as a multiple of {'that before the change' if is_change else 'the first runs'}"
        return label, [1 / level for level in levels]
    if len({one.series.unit for one in shown}) > 1:
        return f"{name}, each in its own unit", [1.0] * len(shown)
    factor, unit = scale_of(levels[0], first.unit)
    return name + f" ({unit})" * (unit not in ("", name)), [factor] * len(shown)


def _level(one: History, is_change: bool) -> float:
    """The median of the first runs, or for a change that of the last runs before it."""
    end = one.marks[0][0] if is_change and one.marks else None
    valid = [point.value for point in one.points[:end] if point.value and point.value > 0]
    return median((valid[-_LEVEL_RUNS:] if is_change else valid[:_LEVEL_RUNS]) or [math.nan])


def _draw_series(axes: Axes, one: History, places: Mapping[str, int], factor: float, marker: str, label: str) -> None:
    x = np.array([places[point.run.moment] for point in one.points])
    value, low, high = factor * np.array([(p.value, p.low, p.high) for p in one.points], float).T
    errors = np.maximum([value - low, high - value], 0)
    [line, *_] = axes.errorbar(x, value, errors, fmt=f"{marker}-", ms=4 if len(x) < 60 else 2, linewidth=1, label=label)
    failed = x[[point.value is None for point in one.points]]
    axes.plot(failed, [0.02] * len(failed), "x", color=line.get_color(), transform=axes.get_xaxis_transform())


def _mark(axes: Axes, marks: Sequence[tuple[int, str, str]], n_runs: int, style: str, height: float) -> None:
    """Takes each mark's place, text and colour, and leaves out a text that would touch an earlier one.

    A line stands between the last run before the change and the first with it.
    """
    named: list[int] = []
    where: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "rotation": 90, "ha": "right", "va": "top"}
    where["bbox"] = {"facecolor": "white", "edgecolor": "none", "alpha": 0.8, "pad": 0.5}
    for place, text, colour in marks:
        axes.axvline(place - 0.5, color=colour, linestyle=style, linewidth=0.8)
        if all(abs(place - other) > n_runs / 30 for other in named):
            named.append(place)
            axes.text(place - 0.5, height, plain(_clipped(text)), color=colour, fontsize=8, **where)


def _label_changes(runs: Sequence[Run]) -> dict[int, str]:
    changes = {}
    for place, (before, after) in enumerate(itertools.pairwise(dict(run.labels) for run in runs), 1):
        keys = [key for key in before | after if key not in RUN_LABELS and before.get(key) != after.get(key)]
        if keys:
            changes[place] = ", ".join(f"{key} {after.get(key, '(none)')}" for key in keys)
    return changes


def _tick(run: Run) -> str:
    return f"{run.at:%Y-%m-%d}\n{short_commit(dict(run.labels).get('commit', ''))[:14]}"


def _label(series: Series, parts: Sequence[str], names: Mapping[str, str]) -> str:
    return shortened(" / ".join(getattr(series, part) for part in parts), names)


def _clipped(text: str) -> str:
    return text if len(text) <= _NAME_CHARACTERS else f"…{text[-_NAME_CHARACTERS:]}"
