"""Tells whether the code or the machine made a change, and finds the commit. It knows no lab, only how to compare.

The *control* measures the last good and the first bad commit today, in turns. If they still differ, the code is at
fault, and each halving of the range is another such comparison with the good commit. If they do not, both are at the
new level (the environment), or both at the old one (noise).
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from hwassets.suites.ratios import FEWEST_PAIRS, LEAST_CHANGE, Interval, trimmed_mean

CODE, ENVIRONMENT, NOISE, UNKNOWN = "code", "environment", "noise", "unknown"
CHANGED, UNCHANGED, UNCLEAR, SKIPPED = "changed", "unchanged", "unclear", "skipped"
_CODES_SHARE = 1 / 4
"""Of the change in history, which a slow night may have doubled. If the ends differ by more, the code is at fault."""
_LEAST_SIZE = math.log1p(LEAST_CHANGE)
_CULPRITS_SHARE = 1 / 3
"""A commit is named only if it alone makes clearly more than this of the change."""
_MOVED = "the good commit changed once the bad one was built; does the build install outside its checkout?"


@dataclass(frozen=True)
class Pairs:
    """The logarithms of one series' values, at a base and at another commit."""

    base: NDArray[np.float64]
    other: NDArray[np.float64]
    slack: float = 0
    moved: float = 0
    """How far the base's level has surely moved since the other was built."""
    cold: float | None = None
    """The base's first run, with cold caches. It is not among the pairs."""


class CannotMeasure(Exception):
    def __init__(self, commit: str, cause: str) -> None:
        super().__init__(cause)
        self.commit = commit


Compare = Callable[[str, str], Iterable[Pairs]]
"""Measures a base and another commit, and yields ever more pairs until a limit. Raises CannotMeasure."""


@dataclass(frozen=True)
class Probe:
    """One comparison: a piece of evidence."""

    base: str
    commit: str
    outcome: str
    pairs: Pairs | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Range:
    commits: Sequence[str]
    """From the last good one to the first bad one. If the code did not change, that is one commit."""
    earlier: Sequence[str] = ()
    """The commits before those, from one that was good too."""
    later: Sequence[str] = ()
    """The commits after those, up to one that was bad too."""


@dataclass(frozen=True)
class Cause:
    cause: str
    last_good: str
    first_bad: str
    """If the cause is the code, the commit that made the change."""
    reason: str = ""
    """Why the cause is unknown, or what else played a part."""


@dataclass
class Bisection:
    compare: Compare
    before: float
    after: float
    """The series' levels in its history."""
    on_probe: Callable[[Probe], None] = lambda _: None
    probes: list[Probe] = field(default_factory=list)

    def find_cause(self, suspected: Range) -> Cause:
        """Both ends are also alike if noise has misdated the change. So the code is cleared only by a wider range."""
        found = self._cause_in(suspected.commits)
        if self._blames_the_code(found) or not (suspected.earlier or suspected.later):
            return found
        second = self._cause_in([*suspected.earlier, *suspected.commits, *suspected.later])
        return second if self._blames_the_code(second) else found

    def _blames_the_code(self, found: Cause) -> bool:
        return found.cause == CODE or any(probe.outcome == CHANGED for probe in self.probes)

    def _cause_in(self, commits: Sequence[str]) -> Cause:
        good, bad = commits[0], commits[-1]
        try:
            control, level = self._control(good, bad)
        except CannotMeasure as error:
            which = f"{error.commit[:7]} cannot" if error.commit else "it cannot"
            return Cause(UNKNOWN, good, bad, f"{which} be measured today, since {error}")
        gap = self._difference(control.pairs) if control.pairs and good != bad else Interval(0, 0, 0)
        code_differs = gap.low > _LEAST_SIZE
        if control.outcome == CHANGED or (control.outcome == UNCLEAR and code_differs and level != CHANGED):
            return self._search(commits, gap.middle)
        if control.outcome == UNCLEAR or level == UNCLEAR:
            between = (
                "lie between the old and the new level" if control.outcome == UNCHANGED else "are too noisy to tell"
            )
            return Cause(UNKNOWN, good, bad, f"today's figures {between}")
        if control.pairs and control.pairs.moved > self._size / 2:
            return Cause(UNKNOWN, good, bad, _MOVED)
        cold = control.pairs.cold if control.pairs else None
        if level == UNCHANGED and cold is not None and self._direction * (cold - self._old) > self._size / 2:
            return Cause(UNKNOWN, good, bad, "it is slow only in its first run, and history holds first runs")
        part = f"the code adds {math.expm1(gap.middle):.0%}" if code_differs else ""
        return Cause(NOISE if level == UNCHANGED else ENVIRONMENT, good, bad, part)

    @property
    def _direction(self) -> int:
        return 1 if self.after > self.before else -1

    @property
    def _old(self) -> float:
        return math.log(max(self.before, 1e-300))

    @property
    def _size(self) -> float:
        return abs(math.log(max(self.after, 1e-300)) - self._old)

    def _difference(self, pairs: Pairs) -> Interval:
        return trimmed_mean(self._direction * (pairs.other - pairs.base), slack=pairs.slack)

    def _control(self, good: str, bad: str) -> tuple[Probe, str]:
        """Also says whether the good commit is at the new level today."""
        half, of_code = self._size / 2, _CODES_SHARE * self._size
        probe, level = Probe(good, bad, UNCLEAR), UNCLEAR
        for pairs in self.compare(good, bad):
            if len(pairs.base) >= FEWEST_PAIRS:
                probe = Probe(good, bad, UNCHANGED if good == bad else _side(self._difference(pairs), of_code), pairs)
                level = _side(trimmed_mean(self._direction * (pairs.base - self._old)), half)
            if probe.outcome == CHANGED or UNCLEAR not in (probe.outcome, level):
                break
        return self._noted(probe), level

    def _search(self, commits: Sequence[str], size: float) -> Cause:
        """The first of the commits is good, and the last is worse by `size`."""
        low, high, skipped = 0, len(commits) - 1, set[int]()
        sure_low, sure_high = low, high
        while untried := [index for index in range(low + 1, high) if index not in skipped]:
            middle = untried[len(untried) // 2]
            probe = self._probe(commits[0], commits[middle], size / 2)
            if probe.pairs is None:
                skipped.add(middle)
            elif self._difference(probe.pairs).middle > size / 2:
                high, sure_high = middle, middle if probe.outcome == CHANGED else sure_high
            else:
                low, sure_low = middle, middle if probe.outcome == UNCHANGED else sure_low
        if high - low > 1:
            return Cause(UNKNOWN, commits[sure_low], commits[sure_high], "the commits between do not build or run")
        part = f"it makes a difference of only {math.expm1(size):.0%}" * (size < self._size / 2)
        if len(commits) == 2:
            return Cause(CODE, commits[0], commits[1], part)
        # A drift crosses half of its size somewhere too. So the commit is also set against its parent.
        last = self._probe(commits[low], commits[high], _CULPRITS_SHARE * size)
        if last.outcome == CHANGED:
            return Cause(CODE, commits[low], commits[high], part)
        return Cause(UNKNOWN, commits[0], commits[-1], "the code is at fault, but no one commit clearly so")

    def _probe(self, base: str, commit: str, threshold: float) -> Probe:
        probe = Probe(base, commit, SKIPPED, failure="too few of its runs have the series")
        try:
            for pairs in self.compare(base, commit):
                if len(pairs.base) >= FEWEST_PAIRS:
                    probe = Probe(base, commit, _side(self._difference(pairs), threshold), pairs)
                if probe.outcome in (CHANGED, UNCHANGED):
                    break
        except CannotMeasure as error:
            probe = Probe(base, commit, SKIPPED, failure=str(error))
        return self._noted(probe)

    def _noted(self, probe: Probe) -> Probe:
        self.probes.append(probe)
        self.on_probe(probe)
        return probe


def _side(interval: Interval, threshold: float) -> str:
    return CHANGED if interval.low > threshold else UNCHANGED if interval.high < threshold else UNCLEAR
