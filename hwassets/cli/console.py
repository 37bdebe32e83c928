"""Prints what a run does."""

import posixpath
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

from hwassets.cli.progress_bar import ProgressBar
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.building.staleness import NEVER_BUILT
from hwassets.lab.extraction.outcomes import Outcome
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.output.printing import counted, for_devices, print_err, print_out, print_progress, print_warning, wrapped

T = TypeVar("T")

_LISTED_FILES = 40
_LISTED_PROBLEMS = 5
_LISTED_REMARKS = 3


class Console(Reporter):
    """Prints a line for each asset. If it is verbose, it prints each partition and its progress instead."""

    def __init__(self, verbose: bool = False, listed_files: int = _LISTED_FILES) -> None:
        self.failed = False
        self.files = self.builds = self.fresh = 0
        self._is_verbose, self._listed_files, self._bar = verbose, listed_files, ProgressBar()
        self._reasons: dict[Partition, str] = {}
        self._built: list[Materialized] = []
        self._partition = ""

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
            if len(outcomes) <= self._listed_files or outcome.status == "partial":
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

    @contextmanager
    def asset(self, name: str, n_partitions: int) -> Iterator[None]:
        self._reasons, self._built = {}, []
        if self._is_verbose:
            yield
            return
        with self._bar.shown(name, n_partitions):
            yield
        if self._built:
            print_out(_asset_lines(name, self._built, self._reasons))

    def up_to_date(self, n_partitions: int) -> None:
        self.fresh += n_partitions

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        self._reasons[partition], self._partition = reason, str(partition)
        self._bar.update(self._partition)
        if self._is_verbose:
            print_out(f"building {asset} [{partition}]: {reason}")

    def working(self, message: str) -> None:
        self._bar.update(f"{self._partition}: {message}")
        if self._is_verbose:
            print_progress(f"         {message}")

    def notice(self, message: str) -> None:
        with self._bar.hidden():
            print_progress(message)

    def built(self, built: Materialized) -> None:
        self.builds += 1
        self._built.append(built)
        self._bar.update("", finished=1)
        if self._is_verbose:
            print_out(f"         {'; '.join(filter(None, (_results([built]), *_remarks(built))))}")

    def warning(self, message: str) -> None:
        with self._bar.hidden():
            print_warning(message)

    def failure(self, message: str) -> None:
        self.failed = True
        with self._bar.hidden():
            print_err(f"error: {message}")

    def finish(self) -> None:
        if self.failed:
            raise SystemExit(1)


def _summary(outcome: Outcome) -> str:
    if outcome.status in ("known", "forgotten"):
        return outcome.message or ""
    read = f"{counted(outcome.rows, 'row')}{for_devices(outcome.devices)} ({outcome.kind}, source {outcome.source_id})"
    return f"{read}; {outcome.message}" if outcome.message else read


def _asset_lines(asset: str, builds: list[Materialized], reasons: dict[Partition, str]) -> str:
    """Says what was built, why if it had been before, and what its builds note."""
    which = f"[{builds[0].partition}]" if len(builds) == 1 else f"({len(builds):,} partitions)"
    causes = Counter(f"built since {reasons[one.partition]}" for one in builds if reasons[one.partition] != NEVER_BUILT)
    remarks = causes + Counter(remark for built in builds for remark in _remarks(built))
    lines = [
        f"  {remark}" + f" ({count:,} of {len(builds):,})" * (count < len(builds))
        for remark, count in remarks.most_common(_LISTED_REMARKS)
    ]
    if len(remarks) > len(lines):
        lines.append(f"  and {len(remarks) - len(lines):,} more; the table materializations has each build's note")
    return "\n".join([*wrapped(f"{asset} {which}: {_results(builds)}"), *lines])


def _remarks(built: Materialized) -> list[str]:
    return [remark for remark in (built.caveat and f"caveat: {built.caveat}", built.note) if remark]


def _results(builds: list[Materialized]) -> str:
    exports = [one.export_path for one in builds if one.exports]
    where = f"; {posixpath.join('exports', posixpath.commonpath(exports))}" if exports else ""
    return counted(sum(one.rows for one in builds), "row") + where
