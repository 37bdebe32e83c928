"""The commands that run a lab's own benchmarks: run and bisect."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hwassets.base.errors import UsageError
from hwassets.cli import options
from hwassets.host.processes import exiting_on_sigterm
from hwassets.output.printing import counted, print_out

if TYPE_CHECKING:
    from hwassets.lab.partitions import Partition
    from hwassets.suites.suite import Suite


@click.command()
@click.argument("suite")
@click.argument("revisions", nargs=-1, metavar="[REV... | A..B]")
@options.partitions
@click.option("--force", is_flag=True, help="Measure also what has been measured.")
@click.option(
    "--against", metavar="main|REV", help="Measure REV and its merge base with that in turns, and store nothing."
)
@click.option("--strict", is_flag=True, help="With --against, exit 1 too if the verdict is `not judged`.")
@options.form("markdown", "json", "junit", explained="For --against; markdown is for a pull request.")
@options.lab
def run(
    suite: str,
    revisions: tuple[str, ...],
    device: str | None,
    config: str | None,
    force: bool,
    against: str | None,
    strict: bool,
    form: str,
    lab: Path | None,
) -> None:
    """Build and run a suite of hwassets.toml, at main's tip or at the commits given.
    With --against, it judges one commit, by default HEAD, and exits 1 on a regression.
    """
    from hwassets.suites.suite import Suite

    if not against and (strict or form != "table"):
        raise UsageError("--strict and --format are for a verdict; add --against main, or run `hwassets check`")
    chosen = Suite.called(options.open_lab(lab, create=True), suite)
    partitions = chosen.partitions(device, config)
    for partition in partitions:
        chosen.runs_on(partition.device or "")
    if chosen.repository:
        chosen.repository.fetch()
    if against:
        _judge(chosen, partitions, revisions, against, form, strict)
    else:
        _measure(chosen, partitions, revisions, force)


def _measure(suite: "Suite", partitions: "Sequence[Partition]", revisions: Sequence[str], force: bool) -> None:
    from hwassets.cli.suite_console import SuiteConsole
    from hwassets.defs.launcher import Launcher
    from hwassets.defs.suite_runs import run_suite

    commits = [""]
    if revisions or suite.repository:
        named = (
            commit for revision in revisions or ["main"] for commit in suite.required_repository().commits(revision)
        )
        commits = list(dict.fromkeys(named))
    console, total, tally = SuiteConsole(), len(commits) * len(partitions), Counter[str]()
    with (
        Launcher(suite.lab, console, expected_failures=["suites_succeed"]) as launcher,
        console.asset(suite.name, total),
    ):
        for number, attempt in enumerate(run_suite(launcher, suite, commits, partitions, force), 1):
            tally[console.attempted(suite.lab, attempt, number, total)] += 1
    print_out(", ".join(f"{count:,} {outcome}" for outcome, count in tally.items()))
    console.finish()


def _judge(
    suite: "Suite", partitions: "Sequence[Partition]", revisions: Sequence[str], against: str, form: str, strict: bool
) -> None:
    from hwassets.cli.suite_console import SuiteConsole
    from hwassets.suites.gate import run_gate
    from hwassets.suites.gate_formats import gate_text

    repository, [revision, *others] = suite.required_repository(), revisions or ["HEAD"]
    if others or ".." in revision:
        raise UsageError("--against judges one commit at a time")
    commit = repository.commit(revision)
    base, console = repository.merge_base(commit, repository.commit(against)), SuiteConsole()
    with exiting_on_sigterm(), console.asset(suite.name, 1):
        gate = run_gate(suite, partitions, commit, base, console)
    if base == commit:
        gate.remarks.append(f"It is part of {against}, so it was set against itself; try --against {commit[:7]}^.")
    if commit == repository.commit("HEAD") and repository.has_uncommitted_changes():
        gate.remarks.append("The clone has changes that are not committed. They were not measured.")
    print_out(gate_text(gate, form, strict))
    if gate.outcome == "failed" or (strict and gate.outcome != "passed"):
        raise SystemExit(1)


@click.command()
@click.argument("change_id", metavar="ID")
@options.form("json", explained="json gives the evidence too.")
@options.lab
def bisect(change_id: str, form: str, lab: Path | None) -> None:
    """Say whether a commit, the environment or noise made a change in a suite's results.
    `check` and `changes` print the ids. The verdict is stored, and they then show it.
    """
    from hwassets.cli.suite_console import SuiteConsole
    from hwassets.defs.launcher import Launcher
    from hwassets.output.json_values import json_text
    from hwassets.regressions.check_outcome import REGRESSION_CHECKS
    from hwassets.suites import causes

    opened, console = options.open_lab(lab), SuiteConsole()
    with exiting_on_sigterm(), console.asset("bisect", 1):
        verdict = causes.bisect(opened, change_id, console)
    if form == "json":
        print_out(json_text(verdict))
    else:
        print_out(f"{change_id}: {verdict['verdict']}, after {counted(verdict['n_builds'], 'build')}")
    with Launcher(opened, console, expected_failures=REGRESSION_CHECKS) as launcher:
        launcher.catch_up()
