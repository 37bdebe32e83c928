"""A matrix's sparsity, a power trace, and energy against entries."""

import itertools
import math

import numpy as np

from hwassets.output.plots import (
    MARKERS,
    Axes,
    Rows,
    add_legend,
    add_note,
    grouped,
    make_logarithmic,
    name_points,
    new_axes,
    plain,
)
from hwassets.spmv.matrices import GRID

VERSION = 2

_FIGURES = {"energy": ("energy_per_spmv_mj", "mJ"), "time": ("time_per_spmv_ms", "ms")}
_NAMED_POINTS = 24


def sparsity(blocks: Rows, shape: tuple[int, int], title: str) -> Axes:
    counts = np.full([min(GRID, side) for side in shape], np.nan)
    for block in blocks:
        counts[block["block_row"], block["block_col"]] = block["stored"]
    axes = new_axes(title, "column", "row")
    axes.grid(False)
    picture = axes.imshow(
        counts, "viridis_r", "log" if blocks else None, extent=(0, shape[1], shape[0], 0), interpolation="nearest",
        aspect="equal" if max(shape) < 5 * min(shape) else "auto",
    )  # fmt: skip
    axes.figure.colorbar(picture, ax=axes, label="entries in a block")
    return axes


def power_trace(samples: Rows, title: str) -> Axes:
    axes = new_axes(title, "time (s); work is shaded orange and idle blue", "power (W)")
    by_sensor = grouped(samples, "sensor")
    for sensor, rows in by_sensor.items():
        times = np.array([row["t_s"] for row in rows])
        if rows[0].get("counter_j") is None:
            axes.plot(times, [row["power_w"] for row in rows], linewidth=1, label=plain(sensor))
            continue
        joules = np.array([row["counter_j"] for row in rows])
        steps = np.flatnonzero(np.diff(joules) > 0)[::5] + 1  # single steps mostly show the jitter of their times
        axes.plot(
            times[steps][1:],
            np.diff(joules[steps]) / np.diff(times[steps]),
            drawstyle="steps-pre",
            linewidth=1,
            label=plain(sensor),
        )
    for phase, run in itertools.groupby(next(iter(by_sensor.values())), lambda row: row["phase"]):
        if phase != "rest":
            span = [row["t_s"] for row in run]
            axes.axvspan(span[0], span[-1], color="C1" if phase == "work" else "C0", alpha=0.12, linewidth=0)
    axes.set_ylim(bottom=0)
    add_legend(axes)
    return axes


def against_entries(records: Rows, title: str) -> dict[str, Axes]:
    """Plots time and energy against matrix size, each if some record has it."""
    return {
        f"{name}_vs_entries": _against_entries(rows, title, name)
        for name, (column, _) in _FIGURES.items()
        if (rows := [row for row in records if row[column] and row["stored"]])
    }


def energy_plot(records: Rows, title: str) -> Axes:
    return _against_entries(records, title, "energy")


def _against_entries(records: Rows, title: str, name: str) -> Axes:
    """Energies of different meter domains are different series."""
    column, unit = _FIGURES[name]
    axes = new_axes(title, "stored entries", f"{name} of one product ({unit})")
    series = grouped(records, "format", "backend", "dtype", "threads", *["domain"] * (name == "energy"))
    for (key, rows), marker in zip(series.items(), itertools.cycle(MARKERS)):
        words = [f"{part} threads" if isinstance(part, int) else part for part in key if part not in (None, 1)]
        errors = [row[column] * (row[f"{name}_spread"] or math.nan) for row in rows]
        x, y = ([row[own] for row in rows] for own in ("stored", column))
        axes.errorbar(x, y, errors, fmt=marker, capsize=3, label=plain(", ".join(words) or "all"))
    axes.margins(0.1)
    make_logarithmic(axes, "x", "y")
    has_repeats = any(row[f"{name}_spread"] for row in records)
    add_note(axes, "Bars: one standard deviation of the repeats." if has_repeats else "No bars: nothing was repeated.")
    add_legend(axes)
    lowest = [min(rows, key=lambda row: row[column]) for rows in grouped(records, "matrix").values()]
    named = records if len(records) <= _NAMED_POINTS else lowest[:: -(-len(lowest) // _NAMED_POINTS)]
    name_points(axes, ((row["stored"], row[column], row["matrix"] or "") for row in named))
    return axes
