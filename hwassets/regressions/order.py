"""Puts runs in the order of their commits. docs/regression-method.md has the rules; this knows no lab.

A run's *place* is a time. For nearly every run it is the time at which it was measured. A run is *late* if a later
commit was measured before it. It then takes a place just before that, unless its commit had a result already: then it
is a *control*, and has no place in history.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from hwassets.base.errors import BadRecord
from hwassets.base.values import parse_time
from hwassets.lab.storage.commits import CommitGraph, Position

IN_ORDER, FILLS_A_GAP, CONTROL, NOT_ON_MAIN = "in order", "fills a gap", "control", "not on main"

_JUST_BEFORE = timedelta(microseconds=1)
_NUMBERED = re.compile(r"([A-Za-z_-]*)(\d{1,18}(?:\.\d{1,18})*)")
_HASH = re.compile(r"[0-9a-f]{6,}")


class Run(NamedTuple):
    key: int
    commit: str
    """Its label `commit`."""
    first_at: datetime
    last_at: datetime
    arrival: int
    suites: Sequence[int]
    """A *suite* is a set of things that were measured together. Each file of the run has one."""
    commit_time: str | None = None
    says_main: bool = False
    """Whether its label `branch` names a main branch."""


class Place(NamedTuple):
    role: str
    ordered_by: str
    placed_at: datetime | None = None
    """Set for a run that fills a gap."""


@dataclass
class _Commit:
    runs: list[Run]
    """The first one first."""
    position: Position | None
    time: datetime | None
    number: tuple[str, list[int]] | None
    starts_at: datetime

    @property
    def ordered_by(self) -> str:
        return "git" if self.position else "commit time" if self.time else "number" if self.number else "first seen"


def places_of(runs: Iterable[Run], suites: Mapping[int, Collection[int]], graph: CommitGraph) -> dict[int, Place]:
    """Takes one device's runs, and what each of their suites measures. Returns their places, by key."""
    runs = sorted(runs, key=lambda run: (run.first_at, run.arrival, run.key))
    projects = _projects(runs, suites)
    places: dict[int, Place] = {}
    histories: defaultdict[tuple[int, bool], dict[str, _Commit]] = defaultdict(dict)
    for run in runs:
        name = graph.names.get(run.commit, run.commit)
        position = graph.positions.get(name)
        if not position and not run.says_main and graph.merge_base(name):
            places[run.key] = Place(NOT_ON_MAIN, "git")
            continue
        # What a force-push dropped has no order against what replaced it, so the clock decides.
        history = histories[projects[run.suites[0]], bool(position and position.is_dropped)]
        if name not in history:
            time = graph.commits[name].time if name in graph.commits else _stated_time(run)
            history[name] = _Commit([], position, time, _number(name), run.first_at)
        history[name].runs.append(run)
    for history in histories.values():
        commits = _in_order(list(history.values()))
        for commit, ends_at in zip(commits, [*(later.starts_at for later in commits[1:]), datetime.max], strict=True):  # noqa: DTZ901
            places.update(_places_in(commit, ends_at, suites))
    return places


def _projects(runs: Iterable[Run], suites: Mapping[int, Collection[int]]) -> dict[int, int]:
    """Gives suites that share anything one number. One device may serve several projects, each with its own commits."""
    joined: dict[int, int] = {}

    def root(suite: int) -> int:
        while (above := joined.setdefault(suite, suite)) != suite:
            joined[suite] = joined[above]  # shortens the way for the next call
            suite = above
        return suite

    first_suite_with: dict[int, int] = {}
    links = {(run.suites[0], suite) for run in runs for suite in run.suites}
    for suite in {suite for _, suite in links}:
        links |= {(first_suite_with.setdefault(measured, suite), suite) for measured in suites[suite]}
    for one, other in links:
        joined[root(one)] = root(other)
    return {suite: root(suite) for suite in list(joined)}


def _in_order(commits: list[_Commit]) -> list[_Commit]:
    """Takes commits in the order of their first runs. Moves each start to before those of all later commits."""
    on_main: list[Any] = [commit for commit in commits if commit.position]
    _pull_back(sorted(on_main, key=lambda commit: commit.position), "git")

    timed: list[Any] = [commit for commit in commits if commit.time]
    _pull_back(sorted(timed, key=lambda commit: commit.time), "commit time")

    numbered: defaultdict[str, list[_Commit]] = defaultdict(list)
    for commit in commits:
        if commit.number:
            numbered[commit.number[0]].append(commit)
    for alike in numbered.values():
        _pull_back(sorted(alike, key=lambda commit: commit.number or ()), "number")

    commits.sort(key=lambda commit: commit.starts_at)
    _pull_back(commits)  # commits that start at one time keep the order of their arrival
    return commits


def _pull_back(ordered: Sequence[_Commit], only_ordered_by: str | None = None) -> None:
    next_start = datetime.max  # noqa: DTZ901
    for commit in reversed(ordered):
        if only_ordered_by in (None, commit.ordered_by):
            commit.starts_at = min(commit.starts_at, next_start - _JUST_BEFORE)
        next_start = min(next_start, commit.starts_at)


def _places_in(
    commit: _Commit, ends_at: datetime, suites: Mapping[int, Collection[int]]
) -> Iterator[tuple[int, Place]]:
    """`ends_at` is the start of the next commit."""
    earlier_suites: set[int] = set()
    for run in commit.runs:
        if run.last_at < ends_at:
            place = Place(IN_ORDER, commit.ordered_by)
        elif run.first_at < ends_at:
            place = Place(FILLS_A_GAP, commit.ordered_by, run.first_at)
        elif _measured(run.suites, suites).isdisjoint(_measured(earlier_suites, suites)):
            place = Place(FILLS_A_GAP, commit.ordered_by, commit.starts_at)
        else:
            place = Place(CONTROL, commit.ordered_by)
        earlier_suites.update(run.suites if place.role != CONTROL else ())
        yield run.key, place


def _measured(chosen: Iterable[int], suites: Mapping[int, Collection[int]]) -> set[int]:
    return set().union(*(suites[suite] for suite in chosen))


def _stated_time(run: Run) -> datetime | None:
    with suppress(BadRecord):
        return parse_time(run.commit_time, "commit_time") if run.commit_time else None
    return None


def _number(name: str) -> tuple[str, list[int]] | None:
    """Takes r1234 or v2.10.1 apart. A short hash, such as 1234567 or c123456, is no number."""
    found = None if _HASH.fullmatch(name) else _NUMBERED.fullmatch(name)
    return (found[1], [int(part) for part in found[2].split(".")]) if found else None
