"""A model's variants and versions: how good each is, against how fast."""

from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError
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


def pareto_plot(candidates: Rows, title: str) -> Axes:
    """Draws the rows of the query what_to_ship. Without any score, it draws the size."""
    timed = [row for row in candidates if row["ms"]]
    if not timed:
        raise HwassetsError("there is nothing to draw: no variant has a time; run `hwassets materialize`")
    scored = [row for row in timed if row["score"] is not None]
    column, shown = ("score", scored) if scored else ("size_mib", timed)
    axes = new_axes(title, "time for one sample (ms)", plain(scored[0]["metric"]) if scored else "size (MiB)")
    for index, ((target, origin), of_target) in enumerate(grouped(shown, "target", "origin").items()):
        for front, rows in grouped(of_target, "front").items():
            ms, colour = [row["ms"] for row in rows], f"C{index}"
            marker = "x" if front == "failed" else MARKERS[index % len(MARKERS)]
            style: dict[str, Any] = {"color": colour, "fillstyle": "full" if front == "on the front" else "none"}
            axes.plot(ms, [row[column] for row in rows], marker, label=plain(f"{target} ({origin}): {front}"), **style)
            if scored:
                low, high = (np.array([row[end] for row in rows], float) for end in ("score_low", "score_high"))
                axes.vlines(ms, low, high, linewidth=0.6, alpha=0.5, color=colour)
    axes.margins(x=0.2)
    make_logarithmic(axes, "x")
    add_note(axes, "On the front: no other variant on that target is as good, as fast and as small, and better in one.")
    if scored:
        add_note(axes, "Bars: 95% intervals.")
    if proxies := sorted({row["target"] for row in scored if row["score_origin"] == "proxy"}):
        add_note(axes, f"The score on {', '.join(proxies)} is ONNX Runtime's, as a proxy.")
    add_legend(axes)
    versions = {row["version"]: row["version"].removeprefix(f"{row['model']}.") for row in shown}
    names = [
        (row["ms"], row[column], f"{versions[row['version']]} " * (len(versions) > 1) + row["variant"]) for row in shown
    ]
    name_points(axes, names)
    return axes
