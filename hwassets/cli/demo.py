"""The demo command."""

import itertools
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hwassets.base.command_line import PATH
from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.output.printing import print_out, table_lines, wrapped

if TYPE_CHECKING:
    from hwassets.defs.launcher import Launcher
    from hwassets.lab.lab import Lab
    from hwassets.plugins import Demo
    from hwassets.regressions.findings import Finding

_MARK = ".demo"
_HIDDEN_COLUMNS = ("source", "reason", "out_of_date")
_LISTED = 10


@click.command()
@click.argument("folder", required=False, type=PATH, metavar="[DIR]")
@click.option("--lab", type=PATH, metavar="DIR", help="By default ./demo-lab.")
def demo(folder: Path | None, lab: Path | None) -> None:
    """Fill a lab of its own with made-up data, through the real assets."""
    from hwassets.base.files import write_whole
    from hwassets.cli.console import Console
    from hwassets.defs.launcher import Launcher
    from hwassets.defs.materializing import materialize
    from hwassets.lab.building.plan import Request
    from hwassets.lab.folder.settings import settings_template
    from hwassets.lab.lab import Lab
    from hwassets.regressions.check_outcome import REGRESSION_CHECKS
    from hwassets.report.page import write_report

    root = options.lab_root(folder or lab) or Path("demo-lab")
    opened = Lab(root)
    demos = [domain.demo for domain in sorted(opened.catalog.domains, key=lambda domain: domain.name)]
    mark = opened.paths.root / _MARK
    if not mark.exists():
        if own := _users_file(opened):
            raise UsageError(
                f"{root} holds other data, such as {own}, which made-up results must not join; name a new folder"
            )
        settings = [settings_template(opened.catalog), *(one.settings for one in demos if one.settings)]
        write_whole(opened.create().paths.settings, "\n".join(settings).encode())
        mark.touch()
    opened.create()
    print_out(f"Filling {root} with synthetic data. What is real says so in its origin.\n")
    for one in demos:
        one.write_files(opened.paths.root)
    console = Console(listed_files=0)
    expected = (*REGRESSION_CHECKS, "order_is_known")  # the made-up nights' commits are in no repository
    with Launcher(opened, console, expected_failures=expected) as launcher:
        _measure_good_commits(launcher)
        materialize(launcher, Request())
        _print_results(opened, demos)
        _bisect(launcher)
    print_out(f"\nThe report is at {root / write_report(opened).relative_to(opened.paths.root)}\n\nNext:")
    for command in ("up", "check", *(command for one in demos for command in one.next_commands)):
        print_out(f"  {_program()} {command} --lab {shlex.quote(str(root))}")
    print_out(f"  {_program()} ingest YOUR.log --device NAME")
    console.finish()


def _measure_good_commits(launcher: "Launcher") -> None:
    """Gives the demo's suite a history. Its tip is measured with all the other assets."""
    from hwassets.defs.suite_runs import run_suite
    from hwassets.suites import demo as project
    from hwassets.suites.suite import Suite, asset_name

    if project.SUITE in launcher.lab.settings().suites:  # the user may have taken it out
        suite = Suite.called(launcher.lab, project.SUITE)
        commits = suite.required_repository().commits(project.GOOD_COMMITS)
        with launcher.reporter.asset(asset_name(suite.name), len(commits)):
            list(run_suite(launcher, suite, commits, suite.partitions(), force=False))


def _bisect(launcher: "Launcher") -> None:
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions.findings import findings
    from hwassets.regressions.sentences import sentence
    from hwassets.suites.causes import bisect

    def of_the_suite() -> "list[Finding]":
        with published(launcher.lab) as (database, _):
            return [one for one in findings(database, only_failing=True) if _is_of_a_suite(one)]

    for finding in of_the_suite():
        print_out(f"\nA suite's regression in a made-up project, bisected (hwassets bisect {finding.change_id})")
        if not finding.bisection:
            bisect(launcher.lab, finding.change_id, launcher.reporter)
            launcher.catch_up()
    for finding in of_the_suite():
        print_out("\n".join(wrapped(sentence(finding), "  ")))


def _is_of_a_suite(finding: "Finding") -> bool:
    return "suite" in (finding.same_labels or {})


def _print_results(lab: "Lab", demos: "list[Demo]") -> None:
    from hwassets.lab.querying.queries import rows_of, users_query
    from hwassets.lab.warehouse.publish import published
    from hwassets.regressions.findings import findings
    from hwassets.regressions.names import lab_short_names
    from hwassets.regressions.sentences import sentence

    hidden = {*_HIDDEN_COLUMNS, *(column for one in demos for column in one.hidden_columns)}
    with published(lab) as (database, _):
        for finding in itertools.filterfalse(_is_of_a_suite, findings(database, only_failing=True)):
            print_out(f"\nA made-up regression, traced to its commit (hwassets changes {finding.change_id})")
            print_out(f"  {sentence(finding)}")
        names = lab_short_names(database)
        for title, query, given in (query for one in demos for query in one.queries):
            print_out(f"\n{title}")
            with users_query(database, lab.paths, query, given) as (text, parameters):
                rows = list(itertools.islice(rows_of(database.execute(text, parameters)), _LISTED))
            _print_rows(rows, hidden, names)


def _print_rows(rows: list[dict[str, Any]], hidden: set[str], names: dict[str, str]) -> None:
    """Leaves out the empty columns, and shortens long names."""
    from hwassets.output.figures import to_digits
    from hwassets.output.short_names import shortened

    filled = {name for row in rows for name, value in row.items() if value is not None} - hidden
    columns = [name for row in rows[:1] for name in row if name in filled]

    def cell(value: object) -> object:
        if isinstance(value, float):
            return to_digits(value)
        return shortened(value, names) if isinstance(value, str) else value

    cells = [[cell(row[name]) for name in columns] for row in rows]
    print_out("\n".join(f"  {line}" for line in table_lines(columns, cells, missing="")))


def _users_file(lab: "Lab") -> str | None:
    """The first file that `hwassets init` would not have made."""
    from hwassets.lab.folder.settings import settings_template

    paths = lab.paths
    if paths.settings.exists() and paths.settings.read_bytes() != settings_template(lab.catalog).encode():
        return paths.settings.name
    searched = [paths.sql, lab.manifest.folder, *(p for p in paths.root.glob("*") if p.name not in paths.own_names)]
    files = (file for path in searched for file in (path, *path.rglob("*")) if file.is_file())
    return next(map(paths.name_of, files), None)


def _program() -> str:
    """How the user can call hwassets: `make demo` leaves it in a virtual environment that is not active."""
    script = Path(sys.executable).with_name("hwassets")
    return "hwassets" if shutil.which("hwassets") or not script.exists() else shlex.quote(os.path.relpath(script))
