"""Measures two commits of a suite in turns, in one job on one host, and stores nothing.

Whatever slows the host for a while then slows both, and leaves their ratio as it is. The results are read by the
ordinary readers, in a scratch lab.
"""

import math
import random
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwassets.base.errors import HwassetsError
from hwassets.host.jobs import Finished, Job, Step
from hwassets.host.lock import host_lock
from hwassets.lab.building.jobs import job_slot
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.candidates import scratch_lab
from hwassets.suites.outputs import NoResults, count_results, is_timed, result_files
from hwassets.suites.ratios import FEWEST_PAIRS, logarithms, trimmed_mean
from hwassets.suites.suite import Suite, asset_name

_GROWTH = 2
"""Each look at the results has so many times the pairs of the last. Few looks keep false alarms rare."""
_SHOWN_BYTES, _LOGGED_BYTES = 2_000, 50_000


class Broken(HwassetsError):
    """A commit does not build or run."""

    def __init__(self, commit: str, cause: str, output: str = "") -> None:
        super().__init__(cause)
        self.commit, self.output = commit, output


class Series(NamedTuple):
    config: str
    subject: str
    metric: str
    origin: str
    unit: str
    better: str


@dataclass
class Values:
    """One series' values on both sides, each by the number of its pair."""

    threshold: float | None
    """That of its rule in hwassets.toml."""
    is_ignored: bool
    rounding: float = 0
    sides: tuple[dict[int, float], dict[int, float]] = field(default_factory=lambda: ({}, {}))
    failures: list[str | None] = field(default_factory=lambda: [None, None])
    moved: float = 0
    """By how much the side that was built first has surely risen since the other was built, as a logarithm.

    A build that installs outside its checkout replaces the first. Both sides then run one code, and their ratio is 1.
    """
    cold: float | None = None
    """The logarithm of the very first run's value."""

    def paired(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Returns the logarithms of the base's and the other's values, for the pairs that have both."""
        base, other = self.sides
        numbers = sorted(base.keys() & other.keys())
        return logarithms(np.array([base[n] for n in numbers])), logarithms(np.array([other[n] for n in numbers]))

    @property
    def slack(self) -> float:
        """The most that rounding can have moved the logarithm of a ratio."""
        return 2 * math.log1p(self.rounding)


@dataclass(frozen=True)
class Sample:
    """All the pairs so far."""

    series: dict[Series, Values]
    labels: dict[str, str]
    """Those of the base's latest run."""


class Turns:
    def __init__(self, suite: Suite, job: Job, scratch: Lab, reporter: Reporter) -> None:
        self._suite, self._job, self._scratch, self._reporter = suite, job, scratch, reporter
        self._folders: dict[tuple[str, str], str | None] = {}
        self._broken: dict[tuple[str, str], Broken] = {}
        self._tried: set[tuple[Partition, str]] = set()
        self._alone: dict[Partition, tuple[str, Sample]] = {}
        """The commit that was built first, and its runs before any other was."""
        self._n_comparisons = 0

    @property
    def n_builds(self) -> int:
        return len(self._folders)

    def samples(self, partition: Partition, base: str, other: str) -> Iterator[Sample]:
        """Yields a larger sample each time, until a limit of the suite's. Raises Broken if a commit is."""
        stated, commits = self._suite.stated, (base, other)
        steps = [self.tried_step(partition, commit) for commit in commits]
        self._n_comparisons += 1
        n_pairs, wanted, seconds = 0, FEWEST_PAIRS, 0.0
        while wanted > n_pairs:
            self._reporter.working(f"{other[:7]} against {base[:7]}: {wanted} pairs" if base else f"{wanted} pairs")
            turns, started = _in_balanced_order(range(n_pairs, wanted)), time.monotonic()
            finished = self._job.run([steps[side] for _, side in turns])
            self._require_success(finished, [commits[side] for _, side in turns])
            seconds, n_pairs = seconds + time.monotonic() - started, wanted
            sample = self._read(partition, commits, turns, finished, n_pairs)
            first, alone = self._alone[partition]
            if first in commits:
                _note_moves(sample, commits.index(first), alone)
            yield sample
            wanted = min(_GROWTH * n_pairs, stated.most_pairs, int(n_pairs * stated.pairs_time_s / seconds))

    def tried_step(self, partition: Partition, commit: str) -> Step:
        """Builds the commit and runs it once, which fills caches and does not count. Raises Broken if that fails.

        The first commit then runs a few times alone, to show its level before any other is built.
        """
        step = self._suite.run_step(partition, commit, self._built(partition, commit))
        if (partition, commit) not in self._tried:
            is_first = partition not in self._alone
            n_runs = 1 + FEWEST_PAIRS * (is_first and bool(self._suite.stated.build))
            self._require_success(finished := self._job.run([step] * n_runs), [commit] * n_runs)
            self._tried.add((partition, commit))
            if is_first:
                self._n_comparisons += 1
                turns = [(number, 0) for number in range(n_runs)]
                self._alone[partition] = commit, self._read(partition, (commit, commit), turns, finished, n_runs)
        return step

    def _built(self, partition: Partition, commit: str) -> str | None:
        """Builds each commit today, so that both sides have today's compiler. Returns its folder."""
        suite, key = self._suite, (commit, self._suite.build_key(partition))
        if key not in self._folders:
            folder = self._folders[key] = self._job.place(f"checkout-{self.n_builds:03}") if suite.repository else None
            if suite.repository and folder:
                self._reporter.working(f"building {commit[:7]}")
                suite.repository.check_out(commit, self._job, folder)
            steps = suite.build_steps(partition, commit, folder)
            for step in self._job.run(steps) if steps else ():
                if printed := step.output(_LOGGED_BYTES):
                    self._reporter.printed(printed)
                if step.failure:
                    self._broken[key] = Broken(commit, f"its build failed: {step.failure}", step.output(_SHOWN_BYTES))
        if key in self._broken:
            raise self._broken[key]
        return self._folders[key]

    def _require_success(self, finished: Sequence[Finished], commits: Sequence[str]) -> None:
        if failure := finished[-1].failure:
            self._reporter.printed(finished[-1].output(_LOGGED_BYTES))
            raise Broken(commits[len(finished) - 1], f"its run failed: {failure}", finished[-1].output(_SHOWN_BYTES))

    def _read(
        self,
        partition: Partition,
        commits: tuple[str, str],
        turns: Sequence[tuple[int, int]],
        finished: Sequence[Finished],
        n_pairs: int,
    ) -> Sample:
        suite, config, files = self._suite, partition.config or "", []
        for (pair, side), step in zip(turns, finished, strict=True):
            # With a branch of their own, the scratch lab spends no time on judging them as a history.
            own = {"branch": "in turns", "suite_turn": f"{self._n_comparisons} {pair} {side}"}
            labels = suite.labels(config, commits[side]) | own
            said = Assertions(partition.device, own["suite_turn"], step.started_at, labels=labels)
            with _blamed_on(commits[side], step):
                files.append(result_files(suite, suite.configs[config], [step], said))
        timed = {side: step for (_, side), step, own in zip(turns, finished, files, strict=True) if is_timed(own)}
        if timed.keys() == {1}:
            raise Broken(commits[1], "its run printed no results, as the base's does", timed[1].output(_SHOWN_BYTES))
        with host_lock(False, self._reporter.notice):
            outcomes = {one.path: one for one in ingest(self._scratch, [file for own in files for file in own])}
            for (_, side), step, own_files in zip(turns, finished, files, strict=True):
                with _blamed_on(commits[side], step):
                    count_results(self._scratch, [outcomes[file.name] for file in own_files])
            return self._sample(n_pairs)

    def _sample(self, n_pairs: int) -> Sample:
        series: dict[Series, Values] = {}
        with published(self._scratch) as (database, _):
            given = {"comparison": str(self._n_comparisons)}
            rows = database.execute(shipped_sql("suites/assets/turns"), given).fetchall()
            labels = "SELECT labels FROM measurements WHERE labels['suite_turn'] = ? LIMIT 1"
            found = database.execute(labels, [f"{self._n_comparisons} {n_pairs - 1} 0"]).fetchall()
        for *named, threshold, is_ignored, pair, side, value, failure, rounding in rows:
            values = series.setdefault(Series(*named), Values(threshold, is_ignored))
            values.rounding = max(values.rounding, rounding)
            if value is None:
                values.failures[side] = failure
            else:
                values.sides[side][pair] = value
        return Sample(series, dict(found[0][0]) if found else {})


@contextmanager
def in_turns(suite: Suite, device: str, reporter: Reporter, meters: bool = False) -> Iterator[Turns]:
    with (
        job_slot(suite.lab, f"{asset_name(suite.name)}.turns", device, reporter) as slot,
        scratch_lab(suite.lab) as scratch,
        slot.new(suite.runs_on(device), suite.power(device) if meters else None) as job,
    ):
        yield Turns(suite, job, scratch, reporter)


def _note_moves(sample: Sample, side: int, alone: Sample) -> None:
    for series in sample.series.keys() & alone.series.keys():
        values = sample.series[series]
        early, late = (
            logarithms(np.array([*own.values()])) for own in (alone.series[series].sides[0], values.sides[side])
        )
        values.cold = float(early[0]) if len(early) else None
        if min(len(early) - 1, len(late)) >= FEWEST_PAIRS:
            then, now = trimmed_mean(early[1:], slack=values.slack), trimmed_mean(late)
            values.moved = max(now.low - then.high, 0) + min(now.high - then.low, 0)


def _in_balanced_order(pairs: Sequence[int]) -> list[tuple[int, int]]:
    """Returns each run's pair and side. Each side goes first in half of the pairs, which no period can line up with."""
    firsts = random.sample([number % 2 for number in pairs], len(pairs))
    return [(pair, side) for pair, first in zip(pairs, firsts, strict=True) for side in (first, 1 - first)]


@contextmanager
def _blamed_on(commit: str, step: Finished) -> Iterator[None]:
    try:
        yield
    except NoResults as error:
        raise Broken(commit, f"its run gave no results: {error}", step.output(_SHOWN_BYTES)) from error
