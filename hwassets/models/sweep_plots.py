"""The plots of an imported model's benchmarks and of its profile."""

from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from hwassets.base.plots import Rows, new_axes, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPERATORS = 12


def by_size(rows: Rows, column: str, label: str, title: str) -> "Axes":
    """Plots a figure against the axis that has the most sizes, with a line for each choice of the others."""
    points = [row["axes"] | {"threads": str(row["threads"])} for row in rows]
    counts = {name: len({point[name] for point in points}) for name in points[0]}
    swept = max(counts, key=lambda name: (counts[name] > 1, name != "threads", counts[name]))
    lines: dict[str, list[tuple[int, float]]] = {}
    for row, point in zip(rows, points, strict=True):
        others = [f"{name} = {size}" for name, size in point.items() if name != swept and counts[name] > 1]
        lines.setdefault(", ".join([*others, _inputs(row)]), []).append((int(point[swept]), row[column]))
    axes = new_axes(title, plain(swept), label, wide=True)
    for name, line in lines.items():
        axes.plot(*zip(*sorted(line), strict=True), "o-", label=plain(name))
    axes.set_position((0.1, 0.13, 0.6, 0.78))  # room for long numbers
    axes.set_ylim(bottom=0)
    axes.locator_params(axis="x", integer=True)
    axes.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    return axes


def by_operator(point: Mapping[str, Any], title: str) -> "Axes":
    times = Counter[str]()
    for node in point["nodes"]:
        times[f"{node['op_type']} ({node['provider'].removesuffix('ExecutionProvider')})"] += node["time_ms"]
    names, values = zip(*reversed(times.most_common(_OPERATORS)), strict=True)
    label = f"ms of a profiled call of {point['run_ms']:.3g} ms; threads = {point['threads']}, {_inputs(point)}"
    axes = new_axes(title, label, "", left=0.36)
    axes.barh(list(map(plain, names)), values)
    return axes


def _inputs(row: Mapping[str, Any]) -> str:
    return "real inputs" if row["inputs_file"] else "made-up inputs"
