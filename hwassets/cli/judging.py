"""The commands that judge a lab: check, changes, accept, compare, why and report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.figures import with_unit
from hwassets.output.printing import counted, print_err, print_out, print_warning, table_lines

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from hwassets.lab.storage.state import State


@click.command()
@click.argument("files", nargs=-1, type=PATH, metavar="[FILE]...")
@click.option(
    "--against",
    metavar="main|COMMIT",
    help="Judge the files against their merge base with main, or against that commit, and store nothing.",
)
@click.option("--branch", metavar="B", help="Judge this branch's stored results against the main branch's history.")
@click.option(
    "--device", metavar="D", help="The files' device. Without files, leave out the failures of other devices."
)
@click.option("--config", metavar="C", help="The files' config, if the history was ingested with one.")
@click.option("--origin", metavar="KIND", help="The files' origin, if the history was ingested with one.")
@click.option("--label", multiple=True, metavar="K=V", help="A label of the files, such as commit=3fa9c1; repeat it.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too, or if nothing was judged.")
@options.form("markdown", "json", "junit", explained="markdown is for a pull request.")
@options.lab
def check(
    files: tuple[Path, ...],
    against: str | None,
    branch: str | None,
    device: str | None,
    config: str | None,
    origin: str | None,
    label: tuple[str, ...],
    strict: bool,
    form: str,
    lab: Path | None,
) -> None:
    """Run every check, and exit 1 on a regression or any other error."""
    from hwassets.lab.intake.ingest import note_departures
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions import candidates, trial
    from hwassets.regressions.check_outcome import judge
    from hwassets.regressions.formats import verdict_text
    from hwassets.regressions.repositories import refresh_commits
    from hwassets.regressions.settings import RegressionSettings
    from hwassets.regressions.state.tables import main_branch_names

    opened = options.open_lab(lab)
    mains = main_branch_names(opened.settings().section(RegressionSettings))
    base = None if against in ("main", *mains) else against
    if (files and branch) or (not files and (config or origin or label or (against and not branch))):
        raise UsageError(
            "name either files to judge, or a stored --branch; --config, --origin and --label are about files"
        )
    if not files and opened.paths.is_writable():
        note_departures(opened)
        refresh_commits(opened)
    with published(opened) as (database, state):
        device = _known_device(database, state, device)
        if files:
            asserted = options.checked_assertions(label, config=config, device=device, origin=origin)
            points = candidates.points_of_files(opened, files, asserted, print_warning)
            verdict = trial.try_out(opened, database, points, base, None)
        elif branch is not None and branch not in mains:
            verdict = trial.try_out(opened, database, candidates.points_of_branch(database, branch), base, device)
        else:
            verdict = trial.with_drafts(opened, database, judge(opened, database, device), device)
    verdict = replace(verdict, is_strict=strict)
    print_out(verdict_text(verdict, form))
    if verdict.exit_status:
        raise SystemExit(verdict.exit_status)


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--device", metavar="D", help="Only this device's.")
@click.option("--state", type=click.Choice(["open", "fixed", "accepted", "improved"]), help="Only those in this state.")
@options.form("markdown", "json", explained="json gives every series.")
@options.lab
def changes(ids: tuple[str, ...], device: str | None, state: str | None, form: str, lab: Path | None) -> None:
    """List the lasting changes, the open ones first. With an ID, list its series."""
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions.findings import findings
    from hwassets.regressions.formats import findings_text

    with published(options.open_lab(lab)) as (database, lab_state):
        found = [
            one for one in findings(database, _known_device(database, lab_state, device)) if state in (None, one.state)
        ]
    if unknown := set(ids).difference(one.change_id for one in found):
        raise UsageError(f"no change has the id {min(unknown)!r}")
    chosen = [one for one in found if (one.change_id in ids if ids else one.kind != "run")]
    print_out(findings_text(chosen, form, with_series=bool(ids)))
    if not ids and len(chosen) < len(found):
        print_err("A latest run fails too, with a change that has not lasted yet; `hwassets check` shows it.")


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--reason", metavar="TEXT", help="Why it may stay.")
@click.option("--all", "takes_all", is_flag=True, help="Accept all that fail now, as after loading an old history.")
@click.option("--device", metavar="D", help="With --all, only this device's.")
@click.option("--undo", is_flag=True, help="Take the acceptance back.")
@options.lab
def accept(
    ids: tuple[str, ...], reason: str | None, takes_all: bool, device: str | None, undo: bool, lab: Path | None
) -> None:
    """Accept a change for the worse, so that it no longer fails `check`.

    `check` and `changes` print the ids. An acceptance is stored, and holds until the series gets worse again.
    """
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import catch_up
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions import acceptance
    from hwassets.regressions.sentences import sentence

    if bool(ids) == takes_all or (undo and takes_all):
        raise UsageError("name the changes by their ids, or accept --all; `hwassets check` lists them")
    opened = options.open_lab(lab)
    if undo:
        said = [f"took back {one.change_id}: {one.reason}" for one in acceptance.take_back(opened, ids)]
    elif reason and reason.strip():
        with published(opened) as (database, state):
            device = _known_device(database, state, device)
        accepted = acceptance.accept(opened, ids or None, reason, device)
        said = [f"accepted {one.change_id}: {sentence(one)}" for one in accepted]
    else:
        raise UsageError("say why with --reason TEXT")
    print_out("\n".join(said) or "No change fails, so there is nothing to accept.")
    catch_up(opened, Console())


@click.command()
@click.argument("a")
@click.argument("b")
@options.form("markdown", "csv", "json", explained="csv and json give every pair.")
@options.lab
def compare(a: str, b: str, form: str, lab: Path | None) -> None:
    """Set two devices, runs, branches or label values side by side.

    Each is a device's name, a run's name, a file, a branch, or a label as KEY=VALUE. Above 1, B is better.
    """
    from hwassets.cli.query_output import write_result
    from hwassets.lab.folder.sql_files import shipped_sql
    from hwassets.lab.querying.queries import rows_of
    from hwassets.lab.warehouse.publish import published
    from hwassets.output import markdown
    from hwassets.regressions import comparison

    sections = {
        "summary": f"How many times better {b} (b) is than {a} (a), by each side's latest values:",
        "devices": "The pairs on each device, against the noise of their histories:",
        "largest": "The largest differences, those beyond noise first:",
    }
    with published(opened := options.open_lab(lab)) as (database, _):
        comparison.compare(database, opened.paths, a, b)
        if form in ("csv", "json"):
            write_result(database, "FROM pairs", {}, form, None)
            return
        text, table = (markdown.text, markdown.table) if form == "markdown" else (str, table_lines)
        lines = []
        for name, heading in sections.items():
            rows = list(map(_with_units, rows_of(database.execute(shipped_sql(f"regressions/compare/{name}")))))
            lines += ["", text(heading), "", *table(list(rows[0]), [list(row.values()) for row in rows])]
        for caveat, count in database.execute(shipped_sql("regressions/compare/caveats")).fetchall():
            lines += ["", text(f"Caveat on {counted(count, 'pair')}: {caveat}")]
    print_out("\n".join(markdown.as_comment(lines[1:]) if form == "markdown" else lines[1:]))


@click.command()
@click.argument("a", metavar="ID|A")
@click.argument("b", required=False)
@options.form("markdown", "json", explained="json gives every kernel and counter.")
@options.lab
def why(a: str, b: str | None, form: str, lab: Path | None) -> None:
    """Say what differs across a change, or between two sides: kernels, counters, clocks and the environment.

    ID is a change's, as `check` prints it. A and B are what `compare` takes, or two profiles.
    """
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions.findings import findings
    from hwassets.regressions.histories import LONGEST_HISTORY, drawn_series, histories
    from hwassets.regressions.why.explainer import Explainer
    from hwassets.regressions.why.formats import explanation_text

    with published(opened := options.open_lab(lab)) as (database, _):
        if b is not None:
            explanation = Explainer(database).sides(opened.paths, a, b)
        else:
            found = findings(database)
            if not (finding := next((one for one in found if one.change_id == a), None)):
                raise UsageError(f"no change has the id {a!r}; `hwassets changes` lists them. Or name two sides")
            [history] = histories(database, {drawn_series(finding)[0]: LONGEST_HISTORY}, found)
            explanation = Explainer(database).finding(finding, history)
    print_out(explanation_text(explanation, form))


@click.command()
@click.option("--output", "-o", type=PATH, metavar="FILE", help="By default reports/report.html in the lab.")
@options.lab
def report(output: Path | None, lab: Path | None) -> None:
    """Write one HTML file that works offline: what needs attention, and results to explore."""
    from hwassets.report.page import write_report

    print_out(f"Wrote {write_report(options.open_lab(lab), output)}")


def _with_units(row: dict[str, Any]) -> dict[str, Any]:
    if (unit := row.pop("unit", None)) is None:
        return row
    return row | {side: with_unit(row[side], unit) for side in "ab"}


def _known_device(database: "DuckDBPyConnection", state: "State", named: str | None) -> str | None:
    """Returns today's name of the device."""
    device = state.renames.device(named)
    if device and not database.execute("FROM devices WHERE device = ?", [device]).fetchall():
        raise UsageError(f"the lab has no device {device!r}")
    return device
