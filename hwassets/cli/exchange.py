"""The commands that carry results between labs."""

from pathlib import Path

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import BadRecord, UsageError
from hwassets.base.paths import require_file
from hwassets.cli import options
from hwassets.output.printing import counted, print_out


@click.command()
@click.option("-o", "--output", type=PATH, required=True, metavar="FILE", help="A .tar, or a .tar.gz.")
@click.option("--device", multiple=True, metavar="D", help="Only this device's; repeat it for several.")
@click.option("--run", multiple=True, metavar="NAME", help="Only this run's; repeat it for several.")
@click.option(
    "--label", multiple=True, metavar="K=V", help="Only results with this label, or any value given for its key."
)
@click.option("--since", metavar="T", help="Only those measured at this ISO 8601 time or later.")
@click.option("--until", metavar="T", help="Only those measured before this time.")
@options.lab
def export(
    output: Path,
    device: tuple[str, ...],
    run: tuple[str, ...],
    label: tuple[str, ...],
    since: str | None,
    until: str | None,
    lab: Path | None,
) -> None:
    """Write sources and measured results to an archive, for `import` in another lab.

    It carries their labels, runs and lineage, and no plugin, setting or SQL.
    """
    from hwassets.base.values import parse_time
    from hwassets.cli.console import Console
    from hwassets.lab.exchange import exporting

    try:
        times = [
            None if time is None else parse_time(time, flag) for time, flag in ((since, "--since"), (until, "--until"))
        ]
    except BadRecord as error:
        raise UsageError(str(error)) from error
    labels: dict[str, list[str]] = {}
    for one in label:
        [(key, value)] = options.checked_assertions([one]).labels.items()
        labels.setdefault(key, []).append(value)
    console, opened = Console(), options.open_lab(lab)
    devices = tuple(opened.state().renames.today("device", name) for name in device)
    filters = exporting.Filters(devices, run, labels, *times)
    if opened.paths.is_own_data(output) or (output.exists() and not output.is_file()):
        raise UsageError(f"{output} is no place for the archive; name a file outside the lab's store")
    done = exporting.export(opened, filters, output)
    for path in done.wider:
        console.warning(f"{path} is carried whole, with rows that the filters do not match")
    for path in done.lost:
        console.failure(f"{path} is left out, since its copy in the store is missing or damaged; ingest it again")
    print_out(f"Wrote {output}: {counted(done.sources, 'source')} and {counted(done.builds, 'built result')}")
    console.finish()


@click.command("import")
@click.argument("archive", type=PATH, metavar="FILE")
@options.lab
def import_(archive: Path, lab: Path | None) -> None:
    """Take in an archive that `export` wrote.

    What the lab has already is left as it is.
    """
    require_file(archive)

    from hwassets.cli.console import Console
    from hwassets.defs.launcher import catch_up
    from hwassets.host.lock import host_lock
    from hwassets.lab.exchange.importing import import_archive

    console, opened = Console(), options.open_lab(lab, create=True)
    with host_lock(False, console.warning):
        done = import_archive(opened, archive)
    catch_up(opened, console)
    for warning in done.warnings:
        console.warning(warning)
    for failure in done.failures:
        console.failure(failure)
    news = f"{counted(done.sources, 'source')} and {counted(done.builds, 'built result')}"
    decisions = [counted(n, noun) for n, noun in ((done.acceptances, "acceptance"), (done.renames, "rename")) if n]
    news += f", with {' and '.join(decisions)}" if decisions else ""
    print_out(f"imported {news}; {done.known:,} already in the lab")
    console.finish()
