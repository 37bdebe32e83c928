"""The commands that bring results in: ingest and materialize."""

from pathlib import Path
from typing import Any

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import counted, print_err, print_out


@click.command()
@click.argument("paths", nargs=-1, type=PATH, metavar="[PATH]...")
@options.assertions
@click.option("--capture-hw", is_flag=True, help="Also read this host's hardware profile, for --device.")
@options.lab
def ingest(paths: tuple[Path, ...], capture_hw: bool, lab: Path | None, **said: Any) -> None:
    """Read files into the lab now.

    Folders are searched. With no PATH, reads what is new in the inbox and the watched folders.
    """
    asserted = options.checked_assertions(**said)
    if capture_hw and not asserted.device:
        raise UsageError("--capture-hw needs --device, the name of this host's GPU")
    if not paths and not capture_hw and any(said.values()):
        raise UsageError("name the files that these options are about")
    missing = [path for path in paths if not path.exists() and not path.is_symlink()]
    if missing and len(missing) == len(paths):
        raise UsageError(f"{missing[0]} does not exist")

    from hwassets.cli.console import Console
    from hwassets.defs.inbox.sources import IngestConfig
    from hwassets.defs.launcher import Launcher

    console, opened = Console(), options.open_lab(lab, create=True)
    for path in missing:
        console.failure(f"{path} does not exist")
    config = IngestConfig(
        paths=[path.absolute().as_uri() for path in paths if path not in missing] if paths or capture_hw else None,
        **{name: said[name] for name in ("device", "run", "measured_at", "origin")},
        labels=[f"{key}={value}" for key, value in asserted.labels.items()],
        plots=False,
        capture=[asserted.device] if capture_hw and asserted.device else [],
    )
    with Launcher(opened, console) as launcher:
        launcher.ingest(config)
    if not console.files and not console.failed:
        print_err("no files were found there" if paths else f"nothing is new in {opened.paths.inbox}")
    console.finish()


@click.command()
@click.argument("selection", nargs=-1)
@options.partitions
@click.option("--force", is_flag=True, help="Build the selected assets even if up to date.")
@click.option("--remeasure", is_flag=True, help="Repeat the selected measurements, and nothing above them.")
@click.option("--verbose", "-v", is_flag=True, help="Print each partition, why it is built, and its progress.")
@options.lab
def materialize(
    selection: tuple[str, ...],
    device: str | None,
    config: str | None,
    force: bool,
    remeasure: bool,
    verbose: bool,
    lab: Path | None,
) -> None:
    """Build what is missing or out of date, upstream first.

    SELECTION is asset names, or as in the UI: group:marts. By default, all.
    """
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import Launcher
    from hwassets.defs.materializing import materialize as build
    from hwassets.lab.building.plan import Request

    console = Console(verbose)
    with Launcher(options.open_lab(lab, create=True), console) as launcher:
        build(launcher, Request(selection, device, config, force, remeasure))
    print_out(f"{counted(console.builds, 'partition')} built, {console.fresh:,} up to date")
    console.finish()
