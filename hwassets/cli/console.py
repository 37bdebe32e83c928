"""Prints what a run does."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import TypeVar

from hwassets.base.printing import counted, for_devices, print_err, print_out, print_progress
from hwassets.defs.reporter import Reporter
from hwassets.lab.intake.outcomes import Outcome
from hwassets.lab.storage.entries import Materialized, Partition

T = TypeVar("T")

_LISTED_FILES = 40
_LISTED_PROBLEMS = 5


class Console(Reporter):
    def __init__(self) -> None:
        self.failed = False
        self.files = self.builds = 0

    def progress(self, items: Sequence[T], doing: str) -> Iterable[T]:
        if not sys.stderr.isatty() or not items:
            return items
        from rich import console, progress

        return progress.track(items, doing, console=console.Console(stderr=True), transient=True)

    def ingested(self, outcomes: Sequence[Outcome]) -> None:
        self.files += len(outcomes)
        for outcome in outcomes:
            if outcome.status == "refused":
                self.failure(f"{outcome.path} is refused: {outcome.message}")
                continue
            if len(outcomes) <= _LISTED_FILES or outcome.status == "partial":
                print_out(f"{outcome.status:<8} {outcome.path}: {_summary(outcome)}")
            for problem in outcome.problems[:_LISTED_PROBLEMS]:
                self.warning(f"{outcome.path}: {problem}")
            if (more := len(outcome.problems) - _LISTED_PROBLEMS) > 0:
                self.warning(f"{outcome.path}: {counted(more, 'more problem')}; see `hwassets sql problems`")
            for warning in outcome.warnings:
                self.warning(f"{outcome.path}: {warning}")
        if len(outcomes) > 1:
            tally = ", ".join(f"{n:,} {status}" for status, n in Counter(o.status for o in outcomes).most_common())
            print_out(
                f"{counted(len(outcomes), 'file')} ({tally}), {counted(sum(o.rows for o in outcomes), 'new row')}"
            )

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        print_out(f"building {asset} [{partition}]: {reason}")

    def working(self, message: str) -> None:
        print_progress(f"         {message}")

    def built(self, built: Materialized) -> None:
        self.builds += 1
        where = f"; exports/{built.export_path}" if built.exports else ""
        print_out(f"         {counted(built.rows, 'row')}{where}{f'; {built.note}' if built.note else ''}")

    def warning(self, message: str) -> None:
        print_err(f"warning: {message}")

    def failure(self, message: str) -> None:
        self.failed = True
        print_err(f"error: {message}")

    def finish(self) -> None:
        if self.failed:
            raise SystemExit(1)


def _summary(outcome: Outcome) -> str:
    if outcome.status in ("known", "forgotten"):
        return outcome.message or ""
    read = f"{counted(outcome.rows, 'row')}{for_devices(outcome.devices)} ({outcome.kind}, source {outcome.source_id})"
    return f"{read}; {outcome.message}" if outcome.message else read
