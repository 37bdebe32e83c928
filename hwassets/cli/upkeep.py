"""The commands that correct and maintain a lab."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hwassets.cli import options
from hwassets.output.printing import counted, print_out

if TYPE_CHECKING:
    from hwassets.lab.intake.corrections import Corrected
    from hwassets.lab.lab import Lab


@click.command()
@click.argument("target", metavar="X")
@options.assertions
@options.lab
def relabel(target: str, lab: Path | None, **said: Any) -> None:
    """Correct what was said about a source.

    X is a source's path or id, or a run's name. The correction survives a rescan, growth and a rebuild.
    """
    from hwassets.lab.intake import corrections

    correction, opened = options.checked_assertions(**said), options.open_lab(lab)
    _conclude(opened, "relabelled", corrections.relabel(opened, target, correction))


@click.command()
@click.argument("target", metavar="X")
@options.lab
def forget(target: str, lab: Path | None) -> None:
    """Drop a source or a measurement, and what derives from it.

    X is a source's path or id, a folder, a run's name, or a materialization's id. The sensor will not take it again.
    """
    from hwassets.lab.intake import corrections

    opened = options.open_lab(lab)
    _conclude(opened, "forgot", corrections.forget(opened, target))


@click.command()
@options.lab
def rebuild(lab: Path | None) -> None:
    """Check the store against its hashes, and make the warehouse from it again."""
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import catch_up
    from hwassets.lab.upkeep import rebuild

    console, opened = Console(), options.open_lab(lab)
    rebuilt = rebuild.rebuild(opened)
    console.ingested(rebuilt.reread)
    for built in rebuilt.dropped:
        console.warning(
            f"{built.asset} [{built.partition}] was damaged in the store; `hwassets materialize` builds it again"
        )
    for built in rebuilt.lost:
        console.failure(
            f"the stored files of the measurement {built.asset} [{built.partition}] are damaged; restore store/ from "
            f"a backup, or drop it with `hwassets forget {built.materialization_id}`"
        )
    catch_up(opened, console)
    print_out(f"rebuilt {opened.paths.warehouse} from {counted(opened.state().n_live_sources(), 'source')}")
    console.finish()


@click.command()
@options.lab
def repair(lab: Path | None) -> None:
    """Mend a manifest that has damaged or missing files.

    The damaged files are kept. It lists what it recovered, and exits 1 if there is anything that it could not.
    """
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import catch_up
    from hwassets.lab.upkeep import repair

    console, opened = Console(), options.open_lab(lab)
    done = repair.repair(opened)
    for line in done.recovered:
        print_out(f"recovered {line}")
    for path in done.kept:
        print_out(f"kept {path}")
    for line in done.lost:
        console.failure(f"could not recover {line}")
    if done.recovered or done.kept or done.lost:
        catch_up(opened, console)
    else:
        print_out("The manifest is whole. `hwassets rebuild` checks the other stored files.")
    console.finish()


@click.command()
@click.option(
    "--trust-manifest",
    is_flag=True,
    help="Give up transactions that the manifest has lost, and delete their files too.",
)
@options.lab
def gc(trust_manifest: bool, lab: Path | None) -> None:
    """Free the stored files and snapshots that nothing refers to."""
    from hwassets.lab.upkeep.garbage import collect_garbage

    count, freed = collect_garbage(options.open_lab(lab), trust_manifest)
    print_out(f"removed {counted(count, 'item')} and freed {freed / 2**20:,.1f} MiB")


def _conclude(lab: "Lab", verb: str, corrected: "Corrected") -> None:
    from hwassets.cli.console import Console
    from hwassets.cli.inspection import describe
    from hwassets.defs.launcher import catch_up

    catch_up(lab, Console())
    for target in corrected.targets:
        print_out(f"{verb} {describe(target)}")
    for source in corrected.kept:
        print_out(f"kept {describe(source)}, which a file outside that folder holds too")
    for built in corrected.dropped:
        print_out(f"dropped {built.asset} [{built.partition}], which was built on it")
