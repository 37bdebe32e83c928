"""The commands that judge a lab: check, compare and report."""

from pathlib import Path

import click

from hwassets.base.command_line import PATH
from hwassets.base.printing import counted, print_out, print_result, print_table
from hwassets.cli import options

_LISTED = 20


@click.command()
@click.option("--device", metavar="D", help="Leave out the failures of other devices.")
@options.lab
def check(device: str | None, lab: Path | None) -> None:
    """Run every check, and exit 1 on a regression or any other error."""
    from hwassets.base.errors import UsageError
    from hwassets.lab.intake.ingest import note_departures
    from hwassets.lab.querying.checks import run_checks
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions.gate import count_series, failing_series

    if (opened := options.open_lab(lab)).paths.is_writable():
        note_departures(opened)
    with published(opened) as (database, _):
        if device and not database.execute("FROM devices WHERE device = ?", [device]).fetchall():
            raise UsageError(f"the lab has no device {device!r}")
        failed, tally = run_checks(opened, database, device)
        for one, finding in failed.items():
            print_out(f"{'error' if one.is_error else 'warning'}: {one.name}: {finding}")
        worst = failing_series(database, device)
        if rows := worst.fetchall():
            print_out()
            print_table(worst.columns, rows[:_LISTED])
            print_out(f"{counted(len(rows), 'regression')}; `hwassets sql worst_regressions` has their sources.\n")
        series = count_series(database, device)
    if worse := series.worse_in_passing_runs:
        print_out(
            f"{worse:,} series got worse in runs that pass as a whole; `hwassets sql worst_regressions` lists them"
        )
    print_out(f"{tally}; {series.judged:,} series judged, {series.unjudged:,} with too little history")
    if any(one.is_error for one in failed):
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
    from hwassets.lab.querying import comparison
    from hwassets.lab.sql_files import shipped_sql
    from hwassets.lab.warehouse.publish import published

    with published(opened := options.open_lab(lab)) as (database, _):
        comparison.compare(database, opened.paths, a, b)
        if form != "table":
            write_result(database, "FROM pairs", {}, form, None)
            return
        print_out(f"How many times better {b} (b) is than {a} (a), by each side's latest values:\n")
        print_result(database.execute(shipped_sql("lab/assets/compare_summary")))
        print_out("\nThe largest differences:\n")
        shown = "config, subject, unit, printf('%.4g', a) AS a, printf('%.4g', b) AS b, "
        shown += "round(b_better_by, 3) AS b_better_by"
        print_result(database.execute(f"SELECT {shown} FROM pairs WHERE pairs.b_better_by > 0 LIMIT 10"))


@click.command()
@click.option("--output", "-o", type=PATH, metavar="FILE", help="By default reports/report.html in the lab.")
@options.lab
def report(output: Path | None, lab: Path | None) -> None:
    """Write one HTML file that works offline: what needs attention, then each domain's best results."""
    from hwassets.report.page import write_report

    print_out(f"Wrote {write_report(options.open_lab(lab), output)}")
