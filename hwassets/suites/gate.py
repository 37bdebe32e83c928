"""Judges a commit against its merge base, by measuring both in turns until each difference is clear."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from hwassets.lab.building.reporter import Reporter
from hwassets.lab.partitions import Partition
from hwassets.regressions.check_outcome import NOT_JUDGED
from hwassets.suites.ratios import FEWEST_PAIRS, LEAST_CHANGE, Interval, plain, trimmed_mean
from hwassets.suites.suite import Suite
from hwassets.suites.turns import Broken, Sample, Series, Turns, Values, in_turns

_DOUBT = 0.01
"""The chance that any of a gate's intervals misses its true ratio, at one look."""
_SURE_SHARE = 1 / 3
"""A change counts once its estimate is over the threshold, and its whole interval over this share of that."""

REGRESSED, INVALID = "regressed", "invalid"
MISSING, MOVED, UNCLEAR = "missing", "moved", "unclear"
IMPROVED, OK, NEW = "improved", "ok", "new"
STATUSES = (REGRESSED, INVALID, MISSING, MOVED, UNCLEAR, IMPROVED, OK, NEW)
"""The worst first."""


@dataclass(frozen=True)
class Compared:
    device: str
    config: str
    subject: str
    metric: str
    origin: str
    unit: str
    status: str
    n_pairs: int
    before: float | None = None
    after: float | None = None
    ratio: float | None = None
    """Of cost, so that above 1 is worse also for a rate."""
    ratio_low: float | None = None
    ratio_high: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Breakage:
    partition: Partition
    is_of_base: bool
    cause: str
    output: str


@dataclass
class Gate:
    suite: str
    commit: str
    base: str
    series: list[Compared] = field(default_factory=list)
    breakages: list[Breakage] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> str:
        """It has passed only if every series of the base was compared, and is clearly no worse."""
        statuses = {one.status for one in self.series}
        if statuses & {REGRESSED, INVALID} or any(not one.is_of_base for one in self.breakages):
            return "failed"
        is_whole = statuses & {OK, IMPROVED} and not statuses & {MISSING, MOVED, UNCLEAR} and not self.breakages
        return "passed" if is_whole and self.commit != self.base else NOT_JUDGED


def run_gate(suite: Suite, partitions: Sequence[Partition], commit: str, base: str, reporter: Reporter) -> Gate:
    gate = Gate(suite.name, commit, base)
    for device in dict.fromkeys(partition.device or "" for partition in partitions):
        with in_turns(suite, device, reporter) as turns:
            for partition in (one for one in partitions if one.device == device):
                try:
                    turns.tried_step(partition, commit)  # first, so that it fails also where the base is broken too
                    gate.series += _until_clear(turns, partition, base, commit, _DOUBT / len(partitions))
                except Broken as error:
                    gate.breakages.append(Breakage(partition, error.commit != commit, str(error), error.output))
    gate.series.sort(key=lambda one: (STATUSES.index(one.status), -(one.ratio or 0), one.config, one.subject))
    return gate


def _until_clear(turns: Turns, partition: Partition, base: str, commit: str, doubt: float) -> list[Compared]:
    compared: list[Compared] = []
    for sample in turns.samples(partition, base, commit):
        compared = judged(sample, partition.device or "", doubt)
        if all(one.status != UNCLEAR for one in compared):
            break
    return compared


def judged(sample: Sample, device: str, doubt: float) -> list[Compared]:
    watched = {series: values for series, values in sample.series.items() if not values.is_ignored}
    return [_compared(device, series, values, doubt / len(watched)) for series, values in watched.items()]


def _compared(device: str, series: Series, values: Values, doubt: float) -> Compared:
    named = device, series.config, series.subject, series.metric, series.origin, series.unit
    (of_base, of_commit), (before, after) = values.sides, values.paired()
    if of_base and values.failures[1] and not values.failures[0]:
        return Compared(*named, INVALID, len(before), failure=values.failures[1])
    if not of_base or not of_commit:
        return Compared(*named, MISSING if of_base else NEW, 0, failure=values.failures[0])
    if len(before) < FEWEST_PAIRS:
        return Compared(*named, UNCLEAR, len(before))
    sign, threshold = 1 if series.better == "lower" else -1, values.threshold or LEAST_CHANGE
    cost = trimmed_mean(sign * (after - before), doubt, values.slack)
    status = status_of(cost, threshold)
    if status == OK and -sign * values.moved > math.log1p(threshold):
        status = MOVED
    return Compared(
        *named,
        status,
        len(before),
        before=plain(trimmed_mean(before).middle),
        after=plain(trimmed_mean(after).middle),
        ratio=plain(cost.middle),
        ratio_low=plain(cost.low),
        ratio_high=plain(cost.high),
    )


def status_of(cost: Interval, threshold: float) -> str:
    least = math.log1p(threshold)
    if cost.middle >= least and cost.low > _SURE_SHARE * least:
        return REGRESSED
    if cost.middle <= -least and cost.high < -_SURE_SHARE * least:
        return IMPROVED
    return OK if cost.high < least else UNCLEAR
