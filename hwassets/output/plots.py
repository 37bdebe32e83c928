"""The look that all plots share. matplotlib loads on first use."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwassets.base.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes as Axes
else:
    Axes = Any  # so that annotations can name it before matplotlib is loaded

Rows = Sequence[Mapping[str, Any]]
MARKERS = "os^Dv<>P"

_LINE_CHARACTERS = 110
_LEGEND_ROW_INCHES = 0.2
_LEADER = {"arrowstyle": "-", "linewidth": 0.5, "color": "0.3", "shrinkA": 0, "shrinkB": 2}
# No date or version, so that the same plot is the same bytes.
_METADATA: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
FORMS = tuple(_METADATA)


def grouped(rows: Rows, *keys: str) -> dict[Any, list[Mapping[str, Any]]]:
    groups: dict[Any, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys), []).append(row)
    return groups


def origins(rows: Rows) -> str:
    return ", ".join(sorted({row["origin"] for row in rows} - {None}))


def plain(text: str) -> str:
    """A user's text as matplotlib must get it: $ starts TeX, and a leading _ hides a legend's entry."""
    return printable(text).replace("$", r"\$").replace("_", " _", text.startswith("_"))


def new_axes(title: str, x_label: str, y_label: str) -> Axes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7.5, 4.6), dpi=100, layout="constrained")
    axes = figure.add_subplot()
    figure.suptitle(plain(textwrap.fill(title, 85)), x=0.01, horizontalalignment="left", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def make_logarithmic(axes: Axes, *names: str) -> None:
    """Gives the x or y axis a log scale with plain numbers. Call it after drawing, since the ticks suit the range."""
    from matplotlib import ticker

    for name in names:
        axes.set(**{f"{name}scale": "log"})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        axis.set_major_locator(ticker.LogLocator(subs=(1,) if high > 300 * low else (1, 2, 5)))
        axis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:,.10g}"))
        axis.set_minor_formatter(ticker.NullFormatter())


def add_legend(axes: Axes) -> None:
    """Puts it in a box below the plot, where its markers cannot be taken for data."""
    handles, labels = axes.get_legend_handles_labels()
    if labels and (figure := axes.get_figure(root=True)):
        columns = max(1, min(len(labels), _LINE_CHARACTERS // (max(map(len, labels)) + 10)))
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, fontsize=8, facecolor="0.96")
        figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_INCHES * -(-len(labels) // columns))


def add_note(axes: Axes, note: str) -> None:
    """Adds a remark under the title, such as what the error bars mean."""
    lines = filter(None, (axes.get_title("left"), plain(textwrap.fill(note, _LINE_CHARACTERS))))
    axes.set_title("\n".join(lines), loc="left", fontsize=7.5, color="0.35")


def name_points(axes: Axes, points: Iterable[tuple[float, float, str]], sides: Sequence[int] = (1, -1)) -> None:
    """Names each point beside which there is room, so give the most important first. Call it last.

    `sides` are those to try: 1 is the right, and -1 the left.
    """
    import numpy as np

    with _quietly():
        axes.figure.draw_without_rendering()  # type: ignore[union-attr]
        frame, taken = axes.get_window_extent(), list[Any]()
        marked = [line for line in axes.lines if line.get_marker() in tuple(MARKERS)]
        markers = [xy for line in marked for xy in line.get_transform().transform(line.get_xydata())]
        drawn = [line for line in axes.lines if line.get_linestyle() != "None"]
        paths = [line.get_transform().transform_path(line.get_path()) for line in drawn]
        for x, y, name in points:
            for reach, right, up in itertools.product((1, 3), sides, (1, -1)):
                offset = 7 * right, 5 * up * reach
                aligned = {"ha": "left" if right > 0 else "right", "va": "bottom" if up > 0 else "top"}
                label = axes.annotate(
                    plain(name), (x, y), offset, textcoords="offset points", fontsize=7, in_layout=False
                )
                label.set(**aligned)
                box = label.get_window_extent().padded(1)
                is_free = not box.count_overlaps(taken) and not box.padded(2).count_contains(np.array(markers))
                start = axes.transData.transform((x, y))
                corner = start + np.array(offset) * axes.figure.dpi / 72
                # It must not look like the name of a neighbour.
                is_free &= all(math.dist(corner, other) >= math.dist(corner, start) - 0.5 for other in markers)
                is_free &= not any(path.intersects_bbox(box, filled=False) for path in paths)
                if is_free and frame.count_contains(box.corners()) == 4:
                    taken.append(box)
                    axes.annotate("", (x, y), offset, textcoords="offset points", arrowprops=_LEADER, in_layout=False)
                    break
                label.remove()


def save(axes: Axes, path: Path) -> Path:
    """Writes the figure in the form that the path's ending names."""
    path.write_bytes(render(axes, path.suffix[1:]))
    return path


def to_png(axes: Axes) -> bytes:
    return render(axes, "png")


def render(axes: Axes, form: str, dpi: int = 100) -> bytes:
    import matplotlib as mpl

    figure = axes.get_figure(root=True)
    assert figure is not None
    data = io.BytesIO()
    # Publishers refuse the Type 3 fonts that a PDF would get by default.
    with _quietly(), mpl.rc_context({"pdf.fonttype": 42, "svg.hashsalt": "hwassets"}):
        figure.savefig(data, format=form, dpi=dpi, metadata=_METADATA[form])
    return data.getvalue()


@contextmanager
def _quietly() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a device named in another script
        yield
