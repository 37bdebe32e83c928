"""The look that all plots share. matplotlib loads on first use."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


Rows = Sequence[Mapping[str, Any]]


def grouped(rows: Rows, *keys: str) -> dict[Any, list[Mapping[str, Any]]]:
    groups: dict[Any, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(row[keys[0]] if len(keys) == 1 else tuple(row[key] for key in keys), []).append(row)
    return groups


def plain(text: str) -> str:
    """A user's text as matplotlib must get it: $ starts TeX, and a leading _ hides a legend's entry."""
    return text.replace("$", r"\$").replace("_", " _", text.startswith("_"))


def new_axes(title: str, x_label: str, y_label: str, left: float = 0.1, wide: bool = False) -> "Axes":
    """Starts a figure. `left` is the margin for long labels, and `wide` leaves room for a legend."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10.5 if wide else 7.5, 4.6), dpi=100)
    figure.subplots_adjust(left=0.07 if wide else left, right=0.7 if wide else 0.97, top=0.91, bottom=0.13)
    axes = figure.add_subplot()
    figure.suptitle(plain(title), x=0.02, horizontalalignment="left", fontsize=11)
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def save(axes: "Axes", path: Path) -> Path:
    """Writes the figure as PNG or PDF, by the path's ending."""
    path.write_bytes(_render(axes, path.suffix[1:]))
    return path


def to_png(axes: "Axes") -> bytes:
    return _render(axes, "png")


def _render(axes: "Axes", form: str) -> bytes:
    figure = axes.get_figure(root=True)
    assert figure is not None
    data = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # a device named in another script
        # No date or version, so that the same plot is the same bytes.
        figure.savefig(data, format=form, metadata={"Software" if form == "png" else "CreationDate": None})
    return data.getvalue()
