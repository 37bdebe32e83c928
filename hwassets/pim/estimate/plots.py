"""The cores over one pass."""

import numpy as np

from hwassets.output.plots import Axes, new_axes
from hwassets.pim.estimate.timeline import Timeline

_SLICES = 600


def timeline_plot(line: Timeline, title: str) -> Axes:
    edges = np.linspace(0, max(*line.finish_ns, 1), _SLICES + 1)
    busy = []
    for finish, blocked in zip(line.finish_ns, line.blocked, strict=True):
        moments = np.array([0, *(moment for span in blocked for moment in span), finish])
        worked = np.cumsum([0, *(np.diff(moments) * (np.arange(len(moments) - 1) % 2 == 0))])
        busy.append(np.diff(np.interp(edges, moments, worked)) / edges[1])
    axes = new_axes(title, "estimated time (µs)", "core")
    axes.grid(False)
    picture = axes.imshow(
        busy,
        "Blues",
        vmin=0,
        vmax=1,
        aspect="auto",
        interpolation="nearest",
        extent=(0, edges[-1] / 1000, len(busy) - 0.5, -0.5),
    )
    axes.locator_params("y", integer=True)
    axes.figure.colorbar(picture, ax=axes, label="share of the time that it works")
    return axes
