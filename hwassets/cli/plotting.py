"""The plot command."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import print_out, print_table

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from matplotlib.axes import Axes

    from hwassets.lab.lab import Lab

_PRINT_DPI = 250


@click.command()
@click.argument("kind", required=False)
@click.argument("arguments", nargs=-1, metavar="[ARGUMENT]...")
@click.option("--output", "-o", type=PATH, metavar="FILE", help="An .svg, .pdf or .png file. By default KIND.svg.")
@options.partitions
@options.parameters
@options.lab
def plot(
    kind: str | None,
    arguments: tuple[str, ...],
    output: Path | None,
    device: str | None,
    config: str | None,
    param: tuple[str, ...],
    lab: Path | None,
) -> None:
    """Draw a picture for a paper. With no KIND, lists the kinds."""
    from hwassets.base.files import write_whole
    from hwassets.lab.warehouse.publish import published
    from hwassets.output.plots import FORMS, render
    from hwassets.plugins import SHARED_PLOTS

    opened = options.open_lab(lab)
    kinds = SHARED_PLOTS | {
        one.name: ("", one.description) for domain in opened.catalog.domains for one in domain.plots
    }
    if kind is None:
        print_table(("kind", "takes", "draws"), ((name, *about) for name, about in kinds.items()))
        return
    if kind not in kinds:
        raise UsageError(f"{kind!r} is no kind of plot; those are {', '.join(kinds)}")
    if len(arguments) != len(kinds[kind][0].split()):
        raise UsageError(f"plot {kind} takes {kinds[kind][0] or 'no argument'}")
    output = output or Path(f"{kind}.svg")
    if (form := output.suffix.lower()[1:]) not in FORMS or output.is_dir():
        raise UsageError(f"{output} is no .svg, .pdf or .png file")
    opened.paths.refuse_own_data(output)
    given = options.parameter_values(param) | {
        k: v for k, v in (("device", device), ("config", config)) if v is not None
    }
    with published(opened) as (database, _):
        axes = _draw(opened, database, kind, arguments, given)
    write_whole(output, render(axes, form, _PRINT_DPI))
    print_out(f"Wrote {output}")


def _draw(
    lab: "Lab", database: "DuckDBPyConnection", kind: str, arguments: Sequence[str], given: Mapping[str, str]
) -> "Axes":
    from hwassets.report import pictures

    if kind == "history":
        return pictures.history(database, arguments[0], given)
    if kind == "compare":
        return pictures.comparison(database, lab.paths, arguments[0], arguments[1], given)
    [declared] = (one for domain in lab.catalog.domains for one in domain.plots if one.name == kind)
    return pictures.declared(database, lab.paths, declared, given)
