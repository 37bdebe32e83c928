"""A matrix's sparsity, a power trace, and energy against entries."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from hwassets.base.plots import Rows, grouped, new_axes, plain
from hwassets.spmv.matrices import GRID

if TYPE_CHECKING:
    from matplotlib.axes import Axes

VERSION = 1


def sparsity(blocks: Rows, shape: tuple[int, int], title: str) -> "Axes":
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


def power_trace(samples: Rows, title: str) -> "Axes":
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
    axes.legend(frameon=False, fontsize=8)
    return axes


def against_entries(records: Rows, title: str) -> dict[str, "Axes"]:
    """Plots time and energy against matrix size, with an energy series for each meter domain."""
    plots = {}
    for name, column, label, keys in (
        ("energy", "energy_per_spmv_mj", "energy of one product (mJ)", ("domain",)),
        ("time", "time_per_spmv_ms", "time of one product (ms)", ()),
    ):
        series = grouped(
            [row for row in records if row[column] and row["stored"]], "format", "backend", "dtype", "threads", *keys
        )
        if series:
            axes = plots[f"{name}_vs_entries"] = new_axes(title, "stored entries", label, left=0.13)
            for (key, rows), marker in zip(series.items(), itertools.cycle("os^Dv")):
                words = [f"{part} threads" if isinstance(part, int) else part for part in key if part not in (None, 1)]
                axes.loglog(
                    [row["stored"] for row in rows],
                    [row[column] for row in rows],
                    marker,
                    label=plain(", ".join(words) or "all"),
                )
            axes.legend(frameon=False, fontsize=8)
    return plots
