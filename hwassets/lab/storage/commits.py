"""The commits of the measured code, as far as the lab has stored them, and where each stands on the main branch."""

import copy
from collections import ChainMap
from collections.abc import Callable, Collection, Container, Iterable, Mapping, MutableMapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from hwassets.lab.storage.entries import Commit, GitFacts, Materialized
from hwassets.lab.storage.shelves import Shelves
from hwassets.lab.storage.sources import Source


@dataclass(frozen=True, order=True)
class Position:
    """A commit's place among main's first parents."""

    line: int
    """Another repository is another line, and so is what a shallow clone cannot connect. Older lines come first."""
    index: int
    fork: int = 0
    """Above 0 if a force-push has taken it off main. Those that went together have one number."""


class Line(NamedTuple):
    head: str
    below: str
    """The first parent of its oldest commit, which the lab has not stored; empty if there is none."""
    repository: str
    """That of its latest commit, since a folder may be renamed."""


class Growth(NamedTuple):
    """What some facts have added, if no commit that had a position has another now."""

    commits: set[str]
    """Those that are new, or new on main."""
    names: set[str]


@dataclass
class _Outline:
    lines: list[Line] = field(default_factory=list)
    n_tips: int = 0
    loose_ends: set[str] = field(default_factory=set)
    is_stale: bool = False
    """Whether the lines and the positions must be worked out anew."""


class CommitGraph:
    """While main only moves on, it adds to the positions. After anything else, it works them all out again."""

    def __init__(self, *facts: GitFacts, shelves: Shelves | None = None) -> None:
        shelves = shelves or Shelves()
        self.commits: MutableMapping[str, Commit] = shelves.shelf("commits", str, Commit)
        self.stored_names = shelves.shelf("names", str, str)
        self.names: MutableMapping[str, str] = self.stored_names
        """The hash behind each value of the label `commit`."""
        self.named: MutableMapping[str, bool] = shelves.shelf("named", str, bool)
        """Has the hashes among the values of `names`."""
        self.joined: MutableMapping[str, datetime] = shelves.shelf("joined", str, datetime)
        self._tips: MutableMapping[int, str] = shelves.shelf("tips", int, str)
        self._positions: MutableMapping[str, Position] = shelves.shelf("positions", str, Position)
        self._outline = shelves.whole("outline", _Outline, _Outline())
        self.unstored: list[GitFacts] = []
        """What `with_facts` has added."""
        for one in facts:
            self.add(one)

    @property
    def positions(self) -> Mapping[str, Position]:
        """Has each commit that is among main's first parents, or once was."""
        self.settle()
        return self._positions

    @property
    def lines(self) -> list[Line]:
        self.settle()
        return self._outline.lines

    @property
    def loose_ends(self) -> set[str]:
        """The commits that were stored with no parents, as a shallow clone shows them."""
        return self._outline.loose_ends

    @property
    def last_tip(self) -> str | None:
        return self._tips.get(self._outline.n_tips - 1)

    def repository_of(self, position: Position) -> str:
        return self.lines[position.line].repository

    def parents_of(self, commit: str) -> list[str] | None:
        return self.commits[commit].parents if commit in self.commits else None

    def add(self, facts: GitFacts) -> Growth | None:
        """Returns None if it may have moved commits."""
        outline, hashes = self._outline, {commit.hash for commit in facts.commits}
        is_deeper = any(commit in self.commits for commit in hashes) or any(
            one.below in hashes for one in outline.lines
        )
        outline.is_stale |= is_deeper
        for commit in facts.commits:
            self.commits[commit.hash] = commit
            (outline.loose_ends.discard if commit.parents else outline.loose_ends.add)(commit.hash)
        for name, own in facts.names.items():
            self.names[name], self.named[own] = own, True
        for joiner, time in facts.joined.items():
            self.joined[joiner] = time
        for tip in facts.tips:
            self._tips[outline.n_tips] = tip
            outline.n_tips += 1
            hashes.update(() if outline.is_stale else self._move_on(tip))
        return None if outline.is_stale else Growth(hashes.union(facts.joined), set(facts.names))

    def with_facts(self, facts: GitFacts) -> "CommitGraph":
        """Returns a graph that has these too, and leaves this one as it is."""
        self.settle()
        other = copy.copy(self)
        for name in ("commits", "names", "named", "joined", "_tips", "_positions"):
            setattr(other, name, ChainMap({}, getattr(self, name)))
        other._outline = replace(self._outline, lines=list(self.lines), loose_ends=set(self.loose_ends))
        other.unstored = [*self.unstored, facts]
        other.add(facts)
        return other

    def news_in(self, facts: GitFacts) -> GitFacts | None:
        """Returns what these facts add. A shallow clone removes no parents, and a stale one does not rewind main."""
        commits = [
            commit
            for commit in facts.commits
            if commit.hash not in self.commits or (commit.parents and commit.hash in self.loose_ends)
        ]
        names = {name: own for name, own in facts.names.items() if name not in self.names}
        deepened = self.with_facts(GitFacts(commits))
        tips = [tip for tip in facts.tips if tip not in deepened.positions]
        joined = {commit: time for commit, time in facts.joined.items() if commit not in self.joined}
        return GitFacts(commits, names, tips, joined) if commits or names or tips or joined else None

    def about(self, names: Collection[str]) -> GitFacts:
        """Returns the facts of just the repositories that these names are of."""
        own = {name: self.names[name] for name in names if name in self.names}
        lines = {self.positions[base].line for commit in own.values() if (base := self.merge_base(commit))}
        on_lines = [commit for commit, position in self.positions.items() if position.line in lines]
        kept = {*on_lines, *ancestors(own.values(), self.parents_of, self.positions)}
        return GitFacts(
            [commit for commit in self.commits.values() if commit.hash in kept],
            own,
            [tip for tip in self._tips.values() if tip in kept],
            {commit: time for commit, time in self.joined.items() if commit in kept},
        )

    def merge_base(self, commit: str) -> str | None:
        """Returns the latest of main's first parents that the commit contains, or None if that is not known."""
        off_main = ancestors([commit], self.parents_of, self.positions)
        reached = [commit, *(parent for other in off_main for parent in self.commits[other].parents)]
        on_main = (other for other in reached if other in self.positions)
        return max(on_main, key=lambda other: self.positions[other].index, default=None)

    def first_parents(self, commit: str, placed: Container[str]) -> tuple[list[str], str | None]:
        """Returns the commit and its first parents, oldest first, and the one of `placed` that ends them, if any."""
        walked: dict[str, None] = {}
        while commit in self.commits and commit not in placed and commit not in walked:
            walked[commit] = None
            commit = _first_parent(self.commits[commit])
        return list(reversed(walked)), commit if commit in placed else None

    def settle(self) -> None:
        """Works out the lines and all positions, if that is due."""
        if not self._outline.is_stale:
            return
        lines, forks = self._lines_and_forks()
        found = {
            commit: Position(number, index) for number, line in enumerate(lines) for index, commit in enumerate(line)
        }
        for fork, (met, walked) in enumerate(forks, 1):
            line, start = found[met].line, found[met].index + 1
            found |= {commit: Position(line, index, fork) for index, commit in enumerate(walked, start)}
        for commit, position in found.items() - self._positions.items():
            self._positions[commit] = position
        self._outline.lines = [
            Line(own[-1], _first_parent(self.commits[own[0]]), self.commits[own[-1]].repository) for own in lines
        ]
        self._outline.is_stale = False

    def _lines_and_forks(self) -> tuple[list[list[str]], list[tuple[str, list[str]]]]:
        """Returns the commits of each line, and those of each fork after the commit that it leaves from."""
        lines: list[list[str]] = []
        forks: list[tuple[str, list[str]]] = []
        placed: set[str] = set()
        arrival = {commit: number for number, commit in enumerate(self.commits)}
        for tip in reversed(list(self._tips.values())):
            walked, met = self.first_parents(tip, placed)
            placed.update(walked)
            if walked and met:
                forks.append((met, walked))
            elif walked:
                lines.append(walked)
        return sorted(lines, key=lambda line: (self.commits[line[0]].time, arrival[line[0]])), forks

    def _move_on(self, tip: str) -> list[str]:
        """Adds the tip to the line whose head it follows, and returns the commits that this places."""
        lines, (walked, met) = self._outline.lines, self.first_parents(tip, self._positions)
        start = self._positions[met] if met and walked else None
        if not start or (lines[start.line].head, lines[start.line].repository) != (met, self.commits[tip].repository):
            self._outline.is_stale = True
            return []
        for index, commit in enumerate(walked, start.index + 1):
            self._positions[commit] = Position(start.line, index)
        lines[start.line] = lines[start.line]._replace(head=tip)
        return walked


def _first_parent(commit: Commit) -> str:
    return next(iter(commit.parents), "")


def ancestors(starts: Iterable[str], parents_of: Callable[[str], list[str] | None], ends: Container[str]) -> set[str]:
    """Returns the commits and all their known ancestors, up to but without those in `ends`."""
    found, waiting = set[str](), list(starts)
    while waiting:
        commit = waiting.pop()
        if commit not in found and commit not in ends and (parents := parents_of(commit)) is not None:
            found.add(commit)
            waiting += parents
    return found


def merged(facts: list[GitFacts]) -> GitFacts:
    """Returns what adding them all in turn would."""
    return GitFacts(
        list({commit.hash: commit for one in facts for commit in one.commits}.values()),
        {name: commit for one in facts for name, commit in one.names.items()},
        [tip for one in facts for tip in one.tips],
        {commit: time for one in facts for commit, time in one.joined.items()},
    )


def commit_names(sources: Iterable[Source], builds: Iterable[Materialized]) -> set[str]:
    """Returns the values of the label `commit` that these have."""
    of_builds = {built.labels["commit"] for built in builds if "commit" in built.labels}
    return of_builds.union(*(source.commits for source in sources))
