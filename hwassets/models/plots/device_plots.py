"""The plots and the summary of one device's configs, under upstream's names."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from hwassets.models.plots.config_plots import Plots
from hwassets.output.figures import figure, with_unit
from hwassets.output.plots import MARKERS, Axes, Rows, add_legend, add_note, grouped, new_axes, plain

VERSION = 3

_LABELS = {
    "runtime_ms": "time (ms)",
    "mean_runtime_ms": "mean time of the fastest variant that passed (ms)",
    "peak_memory_mib": "peak resident memory (MiB)",
    "train_loss": "training loss",
    "mae": "mean absolute error",
}
_PAIRS = {
    "loss_vs_runtime": ("mean_runtime_ms", "train_loss"),
    "mae_vs_runtime": ("mean_runtime_ms", "mae"),
    "runtime_vs_memory": ("peak_memory_mib", "mean_runtime_ms"),
    "loss_vs_memory": ("peak_memory_mib", "train_loss"),
}


def device_plots(events: Rows, parity: Rows, title: str, footer: str) -> Plots:
    """Yields a device's plots, from its latest rows of onnx_validation and from onnx_parity."""
    for name, axes in itertools.chain(_scalings(events, parity, title), _comparisons(events, parity, title)):
        add_note(axes, footer)
        yield name, axes


def summary_text(events: Rows, parity: Rows) -> str:
    lines = []
    for config, rows in grouped(parity, "config").items():
        best = next((row for row in rows if row["is_fastest"]), None)
        ooms = [row["size"] for row in events if row["config"] == config and row["status"] == "oom"]
        lines.append(f"{config} ({rows[0]['origin']})")
        lines += [] if (loss := rows[0]["train_loss"]) is None else [f"  train loss: {figure(loss)}"]
        if best:
            lines.append(
                f"  fastest: {best['variant']}, {with_unit(best['mean_runtime_ms'], 'ms')}, MAE {best['mae']:.2e}"
            )
            lines += [f"  it ties with {best['tied_with']}"] if best["tied_with"] else []
        lines += [f"  failed parity: {row['variant']}: {row['reason']}" for row in rows if row["passed"] is False]
        lines.append(f"  out of memory: {len(ooms)}" + (f", from size {min(ooms)}" if ooms else ""))
    return "\n".join(lines) + "\n"


def _scalings(events: Rows, parity: Rows, title: str) -> Plots:
    for name, column in (("runtime_scaling_summary", "runtime_ms"), ("memory_scaling_summary", "peak_memory_mib")):
        if any(row[column] for row in events):
            yield name, _scaling(events, parity, title, column, log=False)
            if column == "runtime_ms":
                yield f"{name}_log", _scaling(events, parity, title, column, log=True)


def _scaling(events: Rows, parity: Rows, title: str, column: str, log: bool) -> Axes:
    axes = new_axes(title, "event size", _LABELS[column])
    shown = [row for row in events if row[column] or row["status"] == "oom"]
    markers = dict(zip(grouped(shown, "config"), itertools.cycle(MARKERS)))
    colours = {variant: f"C{index}" for index, variant in enumerate(grouped(shown, "variant"))}
    failed = {(row["config"], row["variant"]) for row in parity if row["passed"] is False}
    scale: Any = np.log if log else np.asarray
    for (config, variant), rows in grouped(shown, "config", "variant").items():
        x, y = (
            np.array(sorted((row["size"], row[column]) for row in rows if row[column] and row["size"])).reshape(-1, 2).T
        )
        wrong, colour = (config, variant) in failed, colours[variant]
        label = plain(f"{config}: {variant}{' (fails parity)' if wrong else ''}")
        axes.plot(x, y, markers[config], color=colour, markersize=4, fillstyle="none" if wrong else "full", label=label)
        if len(set(x)) > 1:
            line = np.polyval(np.polyfit(scale(x), scale(y), 1), scale(x))
            axes.plot(x, np.exp(line) if log else line, "--", color=colour, linewidth=0.8, alpha=0.6)
        ooms = [row["size"] for row in rows if row["status"] == "oom"]
        axes.plot(ooms, [0.97] * len(ooms), "x", color=colour, transform=axes.get_xaxis_transform())
    if log:
        axes.set(xscale="log", yscale="log")
    else:
        axes.set_ylim(bottom=0)
    add_legend(axes)
    return axes


def _comparisons(events: Rows, parity: Rows, title: str) -> Plots:
    fastest = [row for row in parity if row["is_fastest"]]
    if not fastest:
        return
    shown = [row for row in parity if row["is_fastest"] or (row["is_baseline"] and row["n_ok"])]
    times = grouped([row for row in events if row["status"] == "ok"], "config", "variant")
    samples = [[event["runtime_ms"] for event in times[row["config"], row["variant"]]] for row in shown]
    for kind, scale in itertools.product(("violin", "bar"), ("linear", "log")):
        axes = new_axes(title, _LABELS["runtime_ms"], "")
        if kind == "violin":
            axes.violinplot(samples, range(len(shown)), orientation="horizontal", showmedians=True)
        else:
            colours = ["C0" if row["is_fastest"] else "0.6" for row in shown]
            axes.barh(range(len(shown)), [row["mean_runtime_ms"] for row in shown], color=colours)
        axes.set_yticks(range(len(shown)), [_name(row) for row in shown], fontsize=8)
        axes.set_xscale(scale)
        axes.invert_yaxis()
        yield f"runtime_{kind}_comparison{'_log' if scale == 'log' else ''}", axes
    for name, (x, y) in _PAIRS.items():
        if points := [row for row in fastest if row[x] is not None and row[y] is not None]:
            axes = new_axes(title, _LABELS[x], _LABELS[y])
            for row, marker in zip(points, itertools.cycle(MARKERS)):
                spread = row["sd_runtime_ms"] if x == "mean_runtime_ms" else None
                axes.errorbar(row[x], row[y], xerr=spread, fmt=marker, capsize=3, label=_name(row))
            if y == "mae":
                axes.set_yscale("symlog", linthresh=1e-8)  # the baseline's own error is 0
            add_legend(axes)
            yield name, axes


def _name(row: Mapping[str, Any]) -> str:
    return plain(f"{row['config']}: {row['variant']}{' (a tie)' if row['tied_with'] else ''}")
