"""Plots of the picker's scores and of a shortlist's coverage."""

from pathlib import Path

import numpy as np

from hwassets.output.plots import Rows, add_legend, grouped, new_axes, save


def plot_scores(picks: Rows, title: str, path: Path) -> Path:
    axes = new_axes(title, "Held-out shapes, worst pick first (%)", "Efficiency of the pick (%)")
    for method, own in grouped(picks, "method").items():
        efficiency = 100 * np.sort([pick["efficiency"] for pick in own])
        label = f"{method.replace('_', ' ')}: mean {efficiency.mean():.1f}, worst {efficiency[0]:.1f}"
        axes.plot(np.linspace(0, 100, len(efficiency)), efficiency, label=label)
    add_legend(axes)
    return save(axes, path)


def plot_coverage(kernels: Rows, title: str, path: Path) -> Path:
    axes = new_axes(title, "Kernels on the list", "Efficiency of the best of them (%)")
    lines = {"coverage": "mean, on all shapes", "held_out_coverage": "mean, held out", "held_out_p10": "P10, held out"}
    for column, label in lines.items():
        if kernels[0][column] is not None:
            axes.plot([row["rank"] for row in kernels], [100 * row[column] for row in kernels], "o-", label=label)
    axes.locator_params("x", integer=True, min_n_ticks=1)
    add_legend(axes)
    return save(axes, path)
