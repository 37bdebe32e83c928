"""Puts runs in the order of their commits. docs/commit-order.md has the rules; this knows no lab.

A run's *place* is a time. For nearly every run it is the time at which it was measured. A run is *late* if a later
commit was measured before it. It then takes a place just before that, unless its commit had a result already: then it
is a *control*, and has no place in history.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from hwassets.base.errors import BadRecord
from hwassets.base.values import parse_time
from hwassets.lab.storage.commits import CommitGraph, Position

IN_ORDER, FILLS_A_GAP = "in order", "fills a gap"
CONTROL, NOT_ON_MAIN, DRAFT = "control", "not on main", "draft"
"""The roles of runs that are not in history."""

SHORTEST_HASH = 6

_NEVER = datetime.max  # noqa: DTZ901
_JUST_BEFORE = timedelta(microseconds=1)
_NUMBERED = re.compile(r"([A-Za-z_-]*)(\d{1,18}(?:\.\d{1,18})*)")
_HASH = re.compile(rf"[0-9a-f]{{{SHORTEST_HASH},}}")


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
    is_dirty: bool = False
    is_checked_out_off_main: bool = False


class Place(NamedTuple):
    role: str
    ordered_by: str
    placed_at: datetime | None = None
    """Set for a run that fills a gap."""

    @property
    def is_of_main(self) -> bool:
        """Whether it measured main's code as it was committed. A control did."""
        return self.role not in (NOT_ON_MAIN, DRAFT)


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


class _History(NamedTuple):
    """What tells apart the runs that have an order among themselves."""

    project: int
    repository: str
    fork: int
    """What a force-push dropped has no order against what replaced it, so there the clock decides."""


def places_of(runs: Iterable[Run], suites: Mapping[int, Collection[int]], graph: CommitGraph) -> dict[int, Place]:
    """Takes one device's runs, and what each of their suites measures. Returns their places, by key."""
    runs = sorted(runs, key=lambda run: (run.first_at, run.arrival, run.key))
    names = _full_names({run.commit for run in runs}, graph)
    runs = [run._replace(commit=names[run.commit]) for run in runs]
    projects = _projects(runs, suites)
    places = dict(_outside_history(runs, projects, graph))
    histories = _histories([run for run in runs if run.key not in places], projects, graph)
    for key, history in histories.items():
        end = _replaced_at(key, histories) if key.fork else _NEVER
        commits = _in_order(history, end)
        for commit, ends_at in zip(commits, [*(later.starts_at for later in commits[1:]), end], strict=True):
            places.update(_places_in(commit, ends_at, suites))
    return places


def _full_names(names: set[str], graph: CommitGraph) -> dict[str, str]:
    """Without git, a short hash still means the one longer hash that starts with it."""
    full = {name: graph.names.get(name, name) for name in names}
    hashes = sorted({commit for commit in full.values() if is_hash(commit)})
    for index, short in enumerate(hashes):
        longer = hashes[index : bisect_left(hashes, f"{short}g")]
        if short in full and all(longer[-1].startswith(other) for other in longer):
            full[short] = graph.names.get(short, longer[-1])
    return full


def _outside_history(runs: list[Run], projects: dict[int, int], graph: CommitGraph) -> Iterator[tuple[int, Place]]:
    """A run of changed files, or on another branch, is a draft once its project has had a run that was none."""
    with_clean_runs: set[int] = set()
    tips = {line.head for line in graph.lines}
    for run in runs:
        project, position = projects[run.suites[0]], graph.positions.get(run.commit)
        base = None if position else graph.merge_base(run.commit)
        # The label is believed of a commit ahead of the clone's main, which may not have been fetched.
        is_off_main = base and not (run.says_main and base in tips)
        if is_off_main or (position and run.commit in graph.joined and _was_overtaken(run, runs, projects, graph)):
            yield run.key, Place(NOT_ON_MAIN, "git")
        elif not (run.is_dirty or (run.is_checked_out_off_main and not position and not run.says_main)):
            with_clean_runs.add(project)
        elif project in with_clean_runs:
            yield run.key, Place(DRAFT, "git" if position else "first seen")


def _was_overtaken(run: Run, runs: list[Run], projects: dict[int, int], graph: CommitGraph) -> bool:
    """Whether main was measured after this run and before its commit reached main. Those nights are no controls."""
    position = graph.positions[run.commit]
    return any(
        run.first_at < other.first_at < graph.joined[run.commit]
        and projects[other.suites[0]] == projects[run.suites[0]]
        and graph.positions.get(other.commit, position) < position
        for other in runs
    )


def _histories(runs: list[Run], projects: dict[int, int], graph: CommitGraph) -> dict[_History, list[_Commit]]:
    """Returns each history's commits, in the order of their first runs."""
    known = {run.commit: graph.repository_of(position) for run in runs if (position := graph.positions.get(run.commit))}
    # A commit that git does not know is taken to be of the repository that its project used last.
    usual = {projects[run.suites[0]]: known[run.commit] for run in runs if run.commit in known}
    histories: defaultdict[_History, dict[str, _Commit]] = defaultdict(dict)
    for run in runs:
        project, name, position = projects[run.suites[0]], run.commit, graph.positions.get(run.commit)
        repository = known.get(name, usual.get(project, ""))
        history = histories[_History(project, repository, position.fork if position else 0)]
        if name not in history:
            history[name] = _Commit([], position, time_of(run, graph), number_of(name), run.first_at)
        history[name].runs.append(run)
    return {key: list(history.values()) for key, history in histories.items()}


def _replaced_at(dropped: _History, histories: dict[_History, list[_Commit]]) -> datetime:
    """Returns when a commit that took the place of these dropped ones was first measured."""
    own = histories[dropped]
    oldest, since = min(commit.position.index for commit in own if commit.position), own[0].runs[0].first_at
    others = (
        commit for key, history in histories.items() if key[:2] == dropped[:2] and key != dropped for commit in history
    )
    starts = (commit.runs[0].first_at for commit in others if commit.position and commit.position.index >= oldest)
    return min((start for start in starts if start > since), default=_NEVER)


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


def _in_order(commits: list[_Commit], end: datetime) -> list[_Commit]:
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

    ordered = sorted(commits, key=lambda commit: commit.starts_at)
    _pull_back(ordered, next_start=end)  # commits that start at one time keep the order of their arrival
    return ordered


def _pull_back(ordered: Sequence[_Commit], only_ordered_by: str | None = None, next_start: datetime = _NEVER) -> None:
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
        elif not _measured(run.suites, suites) <= _measured(earlier_suites, suites):
            place = Place(FILLS_A_GAP, commit.ordered_by, commit.starts_at)
        else:
            place = Place(CONTROL, commit.ordered_by)
        earlier_suites.update(run.suites if place.role != CONTROL else ())
        yield run.key, place


def _measured(chosen: Iterable[int], suites: Mapping[int, Collection[int]]) -> set[int]:
    return set().union(*(suites[suite] for suite in chosen))


def time_of(run: Run, graph: CommitGraph) -> datetime | None:
    """Returns the time of its commit, as git or else its label says."""
    if run.commit in graph.commits:
        return graph.commits[run.commit].time
    with suppress(BadRecord):
        return parse_time(run.commit_time, "commit_time") if run.commit_time else None
    return None


def is_hash(name: str) -> bool:
    return _HASH.fullmatch(name) is not None


def number_of(name: str) -> tuple[str, list[int]] | None:
    """Takes r1234 or v2.10.1 apart. A short hash, such as 1234567 or c123456, is no number."""
    found = None if is_hash(name) else _NUMBERED.fullmatch(name)
    return (found[1], [int(part) for part in found[2].split(".")]) if found else None


def starting_alike(name: str, hashes: Iterable[str]) -> list[str]:
    """Returns those that are a shorter or a longer form of the same hash."""
    return [
        other
        for other in hashes
        if min(len(name), len(other)) >= SHORTEST_HASH and (other.startswith(name) or name.startswith(other))
    ]
