"""What `hwassets why` and the report say of two sides, and in which order."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from hwassets.output.figures import figure
from hwassets.output.printing import listed
from hwassets.regressions.findings import RUN_LABELS
from hwassets.regressions.sentences import short_commit
from hwassets.regressions.why import times
from hwassets.regressions.why.clocks import Clocks
from hwassets.regressions.why.counters import Counter, counter_sentences
from hwassets.regressions.why.runs import Run
from hwassets.regressions.why.time_sentences import time_sentences

_NAMED_LABELS = 6
_NOISY_CHANGE = 0.15
_LEAST_SHOWN = 0.25


@dataclass
class Explanation:
    """A is the earlier or first side, and B the other."""

    headline: str
    a: str
    b: str
    differences: list[str] = field(default_factory=list)
    """The likeliest cause comes first."""
    remarks: list[str] = field(default_factory=list)
    """What they rest on."""
    lacking: list[str] = field(default_factory=list)
    """What there is no data for, and how to record it."""
    profiles: list[times.Times] = field(default_factory=list)
    counters: list[Counter] = field(default_factory=list)
    clocks: list[Clocks] = field(default_factory=list)
    environment: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)


class Result(NamedTuple):
    """The series that differs most."""

    config: str
    subject: str
    worse_by: float


def conclude(said: Explanation, a: Run, b: Run, result: Result | None) -> None:
    """Adds the sentences that follow from the explanation's figures."""
    said.differences += _causes(said, result)
    said.remarks[:0] = _remarks(said)
    if not said.counters:
        said.lacking.append(
            "There are no counters for both sides. `perf stat`, `ncu --csv` and `rocprofv3 --pmc` record them."
        )
    add_environment(said, a, b)


def add_environment(said: Explanation, a: Run, b: Run) -> None:
    said.environment = _environment(a, b)
    said.differences += _circumstances(said, a, b)
    if not (a.labels | b.labels).keys() - set(RUN_LABELS):
        said.lacking.append("Nothing describes the environment. Give labels, as in `--label driver=580.65`.")


def _environment(a: Run, b: Run) -> dict[str, tuple[str | None, str | None]]:
    of_a, of_b = ({"device": run.device} | run.labels for run in (a, b))
    keys = sorted((of_a.keys() | of_b.keys()).difference(RUN_LABELS))
    return {key: (of_a.get(key), of_b.get(key)) for key in keys if of_a.get(key) != of_b.get(key)}


def _causes(said: Explanation, result: Result | None) -> Iterator[str]:
    """What went the other way than the result explains nothing of it."""
    worse_by = result.worse_by if result else 0
    lead = next((one for one in said.profiles if one.has_moved and one.extra_ms * worse_by >= 0), None)
    causes = [one for one in said.clocks if (one.slowdown - 1) * worse_by >= 0 and _are_the_cause(one, lead)]
    if (said.profiles or said.clocks) and not _is_shown(worse_by, lead, causes):
        yield "What was recorded does not show most of that change, so its cause is likely elsewhere."
    yield from (clocks.sentence() for clocks in causes)
    for profile in said.profiles:
        yield from time_sentences(profile)
    yield from counter_sentences(said.counters)
    yield from (clocks.sentence() for clocks in said.clocks if clocks not in causes)


def _is_shown(worse_by: float, lead: times.Times | None, causes: list[Clocks]) -> bool:
    """Whether the profile or the clocks changed by a good part of what the result did."""
    growths = [one.slowdown - 1 for one in causes]
    if lead:
        growths.append(lead.extra_ms / lead.a_ms if lead.a_ms else worse_by)
    return abs(worse_by) <= times.LEAST_CHANGE or max(map(abs, growths), default=0) >= _LEAST_SHOWN * abs(worse_by)


def _circumstances(said: Explanation, a: Run, b: Run) -> Iterator[str]:
    if said.environment:
        changes = [f"{key} {old or '(none)'} -> {new or '(none)'}" for key, (old, new) in said.environment.items()]
        yield f"The environment differs: {listed(changes, _NAMED_LABELS)}."
    elif same := sorted(a.labels.keys() - set(RUN_LABELS)):
        yield f"The environment is the same in {listed(same, _NAMED_LABELS)}."
    if a.commit and b.commit:
        commits = short_commit(a.commit), short_commit(b.commit)
        yield (
            f"The commit is the same, {commits[0]}."
            if a.commit == b.commit
            else f"The commit differs: {' -> '.join(commits)}."
        )


def _are_the_cause(clocks: Clocks, lead: times.Times | None) -> bool:
    """Whether they can account for half of what the profiles show. One kernel that slows far more is its own cause."""
    if lead is None or not clocks.have_moved:
        return clocks.have_moved
    return (clocks.b.kind == "gpu") == (lead.place == times.GPU) and lead.share_within(clocks.slowdown) >= 0.5


def _remarks(said: Explanation) -> Iterator[str]:
    if not said.profiles:
        return
    first = said.profiles[0]
    for files in dict.fromkeys(one.files for one in said.profiles if one.has_moved or one is first):
        yield f"The profiles are {' and '.join(files)}."
    if abs(first.repeats - 1) > times.LEAST_CHANGE:
        yield (
            f"The second profile has {figure(first.repeats)} times the calls of the first, so its times are divided by "
            "that. If the benchmark itself now makes those calls, they are the cause."
        )
    if first.has_moved and abs(first.extra_ms) < _NOISY_CHANGE * first.a_ms:
        yield "Two profiles of the same code can differ this much, so record both again before you act on it."
