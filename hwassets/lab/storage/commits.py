"""The commits of the measured code, as far as the lab has stored them, and where each stands on the main branch."""

from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from hwassets.lab.storage.entries import Commit, GitFacts, Materialized
from hwassets.lab.storage.sources import Source


@dataclass(frozen=True, order=True)
class Position:
    """A commit's place among main's first parents."""

    line: int
    """Another repository is another line, and so is what a shallow clone cannot connect. Older lines come first."""
    index: int
    fork: int = 0
    """Above 0 if a force-push has taken it off main. Those that went together have one number."""


class CommitGraph:
    def __init__(self, *facts: GitFacts) -> None:
        self.commits: dict[str, Commit] = {}
        self.parents: dict[str, list[str]] = {}
        self.names: dict[str, str] = {}
        self.tips: list[str] = []
        self.joined: dict[str, datetime] = {}
        for one in facts:
            self.add(one)

    def add(self, facts: GitFacts) -> None:
        self.commits |= {commit.hash: commit for commit in facts.commits}
        self.parents |= {commit.hash: commit.parents for commit in facts.commits}
        self.names |= facts.names
        self.tips += facts.tips
        self.joined |= facts.joined
        for derived in ("positions", "repositories"):
            self.__dict__.pop(derived, None)

    @property
    def facts(self) -> GitFacts:
        return GitFacts(list(self.commits.values()), self.names, self.tips, self.joined)

    def news_in(self, facts: GitFacts) -> GitFacts | None:
        """Returns what these facts add. A shallow clone removes no parents, and a stale one does not rewind main."""
        commits = [
            commit
            for commit in facts.commits
            if commit.hash not in self.commits or (commit.parents and not self.parents[commit.hash])
        ]
        names = {name: own for name, own in facts.names.items() if name not in self.names}
        deepened = CommitGraph(self.facts, GitFacts(commits)) if commits else self
        tips = [tip for tip in facts.tips if tip not in deepened.positions]
        joined = {commit: time for commit, time in facts.joined.items() if commit not in self.joined}
        return GitFacts(commits, names, tips, joined) if commits or names or tips or joined else None

    def about(self, names: Collection[str]) -> GitFacts:
        """Returns the facts of just the repositories that these names are of."""
        own = {name: self.names[name] for name in names if name in self.names}
        lines = {self.positions[base].line for commit in own.values() if (base := self.merge_base(commit))}
        on_lines = [commit for commit, position in self.positions.items() if position.line in lines]
        kept = {*on_lines, *ancestors(own.values(), self.parents, self.positions)}
        return GitFacts(
            [commit for commit in self.commits.values() if commit.hash in kept],
            own,
            [tip for tip in self.tips if tip in kept],
            {commit: time for commit, time in self.joined.items() if commit in kept},
        )

    @cached_property
    def positions(self) -> dict[str, Position]:
        """Has each commit that is among main's first parents, or once was."""
        lines: list[list[str]] = []
        forks: list[tuple[str, list[str]]] = []
        placed: set[str] = set()
        for tip in reversed(self.tips):
            walked, met = self._first_parents(tip, placed)
            placed.update(walked)
            if met:
                forks.append((met, walked))
            elif walked:
                lines.insert(0, walked)
        lines.sort(key=lambda line: self.commits[line[0]].time)
        found = {
            commit: Position(number, index) for number, line in enumerate(lines) for index, commit in enumerate(line)
        }
        for fork, (met, walked) in enumerate(forks, 1):
            line, start = found[met].line, found[met].index + 1
            found |= {commit: Position(line, index, fork) for index, commit in enumerate(walked, start)}
        return found

    @cached_property
    def repositories(self) -> dict[int, str]:
        """Has the repository of each line. That is its latest commit's, since a folder may be renamed."""
        on_main = sorted((position, commit) for commit, position in self.positions.items() if not position.fork)
        return {position.line: self.commits[commit].repository for position, commit in on_main}

    def merge_base(self, commit: str) -> str | None:
        """Returns the latest of main's first parents that the commit contains, or None if that is not known."""
        off_main = ancestors([commit], self.parents, self.positions)
        reached = [commit, *(parent for other in off_main for parent in self.parents[other])]
        on_main = (other for other in reached if other in self.positions)
        return max(on_main, key=lambda other: self.positions[other].index, default=None)

    def _first_parents(self, commit: str, placed: Container[str]) -> tuple[list[str], str | None]:
        """Returns the commit and its first parents, oldest first, and the one of `placed` that ends them, if any."""
        walked: dict[str, None] = {}
        while commit in self.commits and commit not in placed and commit not in walked:
            walked[commit] = None
            commit = next(iter(self.parents[commit]), "")
        return list(reversed(walked)), commit if commit in placed else None


def ancestors(starts: Iterable[str], parents: Mapping[str, Sequence[str]], ends: Container[str]) -> set[str]:
    """Returns the commits and all their known ancestors, up to but without those in `ends`."""
    found, waiting = set[str](), list(starts)
    while waiting:
        if (commit := waiting.pop()) in parents and commit not in found and commit not in ends:
            found.add(commit)
            waiting += parents[commit]
    return found


def commit_names(sources: Iterable[Source], builds: Iterable[Materialized]) -> set[str]:
    """Returns the values of the label `commit` that these have."""
    of_builds = {built.labels["commit"] for built in builds if "commit" in built.labels}
    return of_builds.union(*(source.commits for source in sources))
