"""The commands that judge a lab: check, compare and report."""

from pathlib import Path

import click

from hwassets.cli import options
from hwassets.cli.printing import counted, say, say_result, say_table

_LISTED = 20


@click.command()
@click.option("--device", metavar="D", help="Leave out the failures of other devices.")
@options.lab
def check(device: str | None, lab: Path | None) -> None:
    """Run every check, and exit 1 on a regression or any other error."""
    from hwassets.base.errors import UsageError
    from hwassets.lab.checks import run_checks
    from hwassets.lab.publish import published
    from hwassets.lab.sql_files import shipped_sql

    with published(options.open_lab(lab)) as (database, _):
        if device and not database.execute("FROM devices WHERE device = ?", [device]).fetchall():
            raise UsageError(f"the lab has no device {device!r}")
        failed, tally = run_checks(database, device)
        for one, finding in failed:
            say(f"{'error' if one.is_error else 'warning'}: {one.name}: {finding}")
        worst = f"SELECT device, config, subject, evidence FROM ({shipped_sql('queries/worst_regressions')})"
        worst += " WHERE run_fails"
        if rows := database.execute(worst, {"device": device}).fetchall():
            say()
            say_table([column[0] for column in database.description], rows[:_LISTED])
            say(f"{counted(len(rows), 'regression')}; `hwassets sql worst_regressions` has their sources.\n")
        totals = "SELECT sum(n_judged), sum(n_unjudged), sum(if(fails, 0, n_regressed)) FROM regression_runs "
        totals += "WHERE $device IS NULL OR device = $device"
        [(judged, unjudged, outliers)] = database.execute(totals, {"device": device}).fetchall()
    if outliers:
        say(f"{outliers:,} series got worse in runs that pass as a whole; `hwassets sql worst_regressions` lists them")
    say(f"{tally}; {judged or 0:,} series judged, {unjudged or 0:,} with too little history")
    if any(one.is_error for one, _ in failed):
        raise SystemExit(1)


@click.command()
@click.argument("a")
@click.argument("b")
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"]),
    default="table",
    help="csv and json give every pair.",
)
@options.lab
def compare(a: str, b: str, form: str, lab: Path | None) -> None:
    """Set two devices, runs or label values side by side.

    Each is a device's name, a run's name, a file, or a label as KEY=VALUE. Above 1, B is better.
    """
    from hwassets.cli.results import write_result
    from hwassets.lab import comparison
    from hwassets.lab.publish import published
    from hwassets.lab.sql_files import shipped_sql

    with published(opened := options.open_lab(lab)) as (database, _):
        comparison.compare(database, opened.paths, a, b)
        if form != "table":
            write_result(database.execute("FROM pairs"), form, None)
            return
        say(f"How many times better {b} (b) is than {a} (a), by each side's latest values:\n")
        say_result(database.execute(shipped_sql("assets/compare_summary")))
        say("\nThe largest differences:\n")
        shown = "config, subject, unit, printf('%.4g', a) AS a, printf('%.4g', b) AS b, "
        shown += "round(b_better_by, 3) AS b_better_by"
        say_result(database.execute(f"SELECT {shown} FROM pairs WHERE pairs.b_better_by > 0 LIMIT 10"))


@click.command()
@click.option("--output", "-o", type=options.PATH, metavar="FILE", help="By default reports/report.html in the lab.")
@options.lab
def report(output: Path | None, lab: Path | None) -> None:
    """Write one HTML file that works offline: what needs attention, then each domain's best results."""
    from hwassets.report.page import write_report

    opened, outdated = options.open_lab(lab), {}
    if not all(built.fed for built in opened.state().current.values()):  # or Dagster would be loaded for nothing
        from hwassets.defs.graph import all_steps
        from hwassets.defs.staleness import Staleness

        outdated = Staleness(opened, all_steps(opened.catalog)).by_id()
    say(f"Wrote {write_report(opened, output, outdated)}")
