"""Works out which rows of a file are one run, and the order of its runs."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from hwassets.base.parameters import Parameters
from hwassets.base.readers import Notes

_LONGEST_RUN = timedelta(days=2)
_LONGEST_PAUSE = timedelta(minutes=30)
"""Between two rows of a commit. After a longer one, the commit is being measured again."""


class Run(NamedTuple):
    """What a file says about where and when a result was measured."""

    device: str | None = None
    config: str | None = None
    name: str | None = None
    measured_at: datetime | None = None
    origin: str | None = None
    labels: Parameters = ()

    @property
    def commit(self) -> str | None:
        return dict(self.labels).get("commit")

    @property
    def has_own_name(self) -> bool:
        return self.name not in (None, self.commit)


class Place(NamedTuple):
    """Where a `Run` lies among the others of its file."""

    number: int
    """The same for rows whose values are repeats of each other, though each may state a time of its own."""
    order: int
    started_at: datetime | None
    ended_at: datetime | None


def places_of(runs: Sequence[Run], notes: Notes) -> list[Place]:
    """`runs` are in the file's order, which decides between those that share a time."""
    _check_names(runs, notes)
    spans = dict(_spans(runs))
    numbers: dict[tuple[object, ...], int] = {}
    orders: dict[tuple[object, ...], int] = {}
    ties: Counter[tuple[object, ...]] = Counter()
    places = []
    for run in runs:
        start, end = spans.get(run, (None, None))
        when = start or run.measured_at
        key = run.device, when, run.name
        if run.name and key not in orders:
            orders[key] = ties[run.device, when]
            ties[run.device, when] += 1
            if orders[key] and when is None:
                notes.warn("its runs have no measured_at, so they are taken to be in its order, oldest first")
        identity = run.device, run.config, run.origin, run.name, None if run.has_own_name else when
        places.append(Place(numbers.setdefault(identity, len(numbers)), orders.get(key, 0), start, end))
    return places


def _spans(runs: Sequence[Run]) -> Iterator[tuple[Run, tuple[datetime, datetime]]]:
    """Yields the first and last time of each run that has a commit for its only name."""
    by_commit: defaultdict[tuple[str | None, str], list[tuple[datetime, Run]]] = defaultdict(list)
    for run in runs:
        if run.measured_at and run.commit and not run.has_own_name:
            by_commit[run.device, run.commit].append((run.measured_at, run))
    for timed in by_commit.values():
        timed.sort(key=lambda pair: pair[0])
        first = 0
        for last, (time, _) in enumerate(timed):
            if last + 1 == len(timed) or timed[last + 1][0] - time > _LONGEST_PAUSE:
                span = timed[first][0], time
                yield from ((run, span) for _, run in timed[first : last + 1])
                first = last + 1


def _check_names(runs: Sequence[Run], notes: Notes) -> None:
    firsts: dict[tuple[str | None, str | None], Run] = {}
    for run in (run for run in runs if run.has_own_name):
        first = firsts.setdefault((run.device, run.name), run)
        is_apart = first.measured_at and run.measured_at and abs(run.measured_at - first.measured_at) > _LONGEST_RUN
        if is_apart or first.commit != run.commit:
            notes.warn(
                "one of its runs spans several days or commits, and is judged as one by its median; "
                "to tell them apart, give each a name of its own in a column `run`"
            )
