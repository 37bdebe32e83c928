"""Options that several commands share, and the lab that they name."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from hwassets.cli.printing import tell

if TYPE_CHECKING:
    from hwassets.lab.entries import Assertions
    from hwassets.lab.lab import Lab

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path, readable=False)

lab = click.option("--lab", type=PATH, metavar="DIR", help="The lab's folder. By default $HWASSETS_LAB, else ./lab.")


def assertions(command: F) -> F:
    """What a user can say about a source."""
    for option in (
        click.option("--label", multiple=True, metavar="K=V", help="Such as commit=3fa9c1; repeat it. K= removes one."),
        click.option("--origin", metavar="KIND", help="imported, estimated, proxy or synthetic."),
        click.option("--measured-at", metavar="T", help="An ISO 8601 time; UTC if it names no zone."),
        click.option("--run", metavar="NAME", help="Groups the files as one sweep."),
        click.option("--device", metavar="D", help="The device that was measured."),
    ):
        command = option(command)
    return command


def partitions(command: F) -> F:
    command = click.option("--config", metavar="C", help="Only this config's partitions.")(command)
    return click.option("--device", metavar="D", help="Only this device's partitions.")(command)


def lab_root(folder: Path | None) -> Path | None:
    """`--lab` may stand before the command as well as after it."""
    before: Path | None = click.get_current_context().find_root().params["lab"]
    return folder or before


def open_lab(folder: Path | None, create: bool = False) -> "Lab":
    from hwassets.domains import CATALOG
    from hwassets.lab.lab import Lab

    opened = Lab(lab_root(folder), CATALOG)
    if create:
        return opened.create()
    opened.paths.require()
    return opened


def checked_assertions(*said: Any) -> "Assertions":
    """Of the values of `assertions`."""
    from hwassets.lab.assertions import parse_assertions
    from hwassets.lab.entries import now

    asserted = parse_assertions(*said)
    if asserted.measured_at and (asserted.measured_at - now()).days > 0:
        tell(f"warning: {asserted.measured_at:%Y-%m-%d} is in the future; until then, these results hide newer ones")
    return asserted
