"""Tells how far back new runs reach in a device's history, so that only the runs since then are placed again.

The *recent* runs are all from some time on. They can be placed apart from the *earlier* ones if no earlier run has one
of their commits or a later one, or ends after they begin. What else order.py asks of the earlier runs, such as whether
the project has had a clean one, it can ask of one *sample* of each kind.
"""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from hwassets.base.keys import fingerprint
from hwassets.lab.storage.commits import CommitGraph
from hwassets.regressions import order
from hwassets.regressions.order import Place, Run

MARGIN = timedelta(seconds=1)
"""How long before the recent runs the earlier ones must end. Runs that share a time are placed just before it."""


class Rank(NamedTuple):
    """Where a run's commit stands on one scale, such as git's. Ranks are compared as text."""

    scale: str
    rank: str
    reaches_back: bool = True
    """Whether the run must be placed together with every earlier one that stands at least as high."""
    is_name: bool = False
    """Then it is not those, but the ones whose rank starts with this one, or is its start."""


def ranks_of(run: Run, place: Place, graph: CommitGraph) -> Iterator[Rank]:
    name = graph.names.get(run.commit, run.commit)
    for own in {name, run.commit}:  # a short hash stands for a longer one, whose name only git may know
        yield Rank(f"commit {own[: order.SHORTEST_HASH] if order.is_hash(own) else own}", own, is_name=True)
    if position := graph.positions.get(name):
        yield Rank(f"git {graph.repository_of(position)}", _sortable([position.line, position.index]))
        if position.fork:
            yield Rank("dropped", "")
    ordered_by = place.ordered_by if place.is_of_main else None
    if time := order.time_of(run._replace(commit=name), graph):
        yield Rank("time", time.isoformat(timespec="microseconds"), ordered_by == "commit time")
    if number := order.number_of(name):
        yield Rank(f"number {number[0]}", _sortable(number[1]), ordered_by == "number")


def kind_of(run: Run, place: Place, graph: CommitGraph) -> str:
    """Runs of one kind say the same of their project: what it measures, in which repository, and if it runs clean."""
    flags = run.says_main, run.is_dirty, run.is_checked_out_off_main, place.is_of_main
    return fingerprint(sorted(run.suites), _repository_of(run, graph), flags)


def may_join_histories(recent: Sequence[Run], samples: Sequence[Run], graph: CommitGraph) -> bool:
    """Whether the recent runs may put earlier ones, which had no order among themselves, into one history.

    They do if they tie two projects together, or change the repository that a commit unknown to git is taken to be of.
    """
    known = {frozenset(sample.suites) for sample in samples}
    has_new_suites = any(frozenset(run.suites) not in known for run in recent)
    before, now = ({_repository_of(run, graph) for run in runs} for runs in (samples, recent))
    return bool(samples) and (has_new_suites or (None in before and len((before | now) - {None}) > 1))


def _repository_of(run: Run, graph: CommitGraph) -> str | None:
    position = graph.positions.get(graph.names.get(run.commit, run.commit))
    return graph.repository_of(position) if position else None


def _sortable(numbers: Sequence[int]) -> str:
    return "".join(f"{number:019}" for number in numbers)
