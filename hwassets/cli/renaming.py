"""The commands that give a device or a subject a new name."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.base.command_line import together
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import print_out, print_warning

if TYPE_CHECKING:
    from hwassets.lab.lab import Lab

_LISTED = 10

_arguments = together(
    click.argument("old"),
    click.argument("new", required=False),
    click.option("--undo", is_flag=True, help="End the rename of OLD: what came as OLD gets that name again."),
    options.lab,
)


@click.group()
def rename() -> None:
    """Give a device or a subject a new name, with its history, acceptances and rules.

    Results that arrive later under the old name get the new one too. `hwassets sql "from renames"` lists the renames.
    """


@rename.command()
@_arguments
def device(old: str, new: str | None, undo: bool, lab: Path | None) -> None:
    """Rename a device. If NEW has results already, the two become one history."""
    from hwassets.lab.querying.health import settings_for_former_devices

    opened = options.open_lab(lab)
    arch = _arch_of(opened, old)
    _rename(opened, "device", old, new, undo)
    if new and arch and not _arch_of(opened, old):
        print_warning(f'its arch came from its old name; give {new} `arch = "{arch}"` under [devices] in hwassets.toml')
    for line in settings_for_former_devices(opened):
        print_warning(line)


@rename.command()
@_arguments
def subject(old: str, new: str | None, undo: bool, lab: Path | None) -> None:
    """Rename a benchmark or a kernel, with all of its parameters and shapes.

    If NEW has results already, the two become one history.
    """
    _rename(options.open_lab(lab), "subject", old, new, undo)


def _rename(lab: "Lab", kind: str, old: str, new: str | None, undo: bool) -> None:
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import catch_up
    from hwassets.lab.intake import renaming

    if undo != (new is None):
        raise UsageError("give OLD and NEW, or --undo and OLD alone")
    done = renaming.undo(lab, kind, old) if new is None else renaming.rename(lab, kind, old, new)
    catch_up(lab, Console())
    if undo:
        print_out(f"the results that came as the {kind} {old} have that name again")
    for before, after in list(done.names.items())[:_LISTED]:
        print_out(f"renamed the {kind} {before} to {after}")
    if len(done.names) > _LISTED:
        print_out(f"and {len(done.names) - _LISTED:,} more")
    for built in done.dropped:
        print_out(f"dropped {built.asset} [{built.partition}]; `hwassets materialize` builds it under the new name")


def _arch_of(lab: "Lab", device: str) -> object:
    """The device may be given by a former name."""
    return lab.devices().get(lab.state().renames.today("device", device), {}).get("arch")
