"""Finds the commit of main that a pull request is judged against."""

from collections.abc import Collection
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.lab.lab import Lab
from hwassets.lab.storage.commits import CommitGraph
from hwassets.regressions.order import starting_alike
from hwassets.regressions.repositories import clones, with_commits


@dataclass(frozen=True)
class Base:
    commit: str
    own_names: list[str]
    """The values of the label `commit` that mean it."""
    earlier_names: list[str]
    """Those of the commits before it, as far as git says."""


def merge_base(lab: Lab, commits: Collection[str]) -> Base | None:
    """Takes the commits of the results to judge. Returns None if there is none, or the lab has no repository."""
    stored = lab.state().graph
    if not commits or not (stored.last_tip or clones(lab)):
        return None
    if len(commits) > 1:
        raise UsageError("the results are of several commits; judge one at a time, or name the base with --against")
    [name] = commits
    graph = with_commits(lab, stored, [name])
    if not (base := graph.merge_base(graph.names.get(name, name))):
        raise UsageError(
            f"no clone in regressions.repositories connects the commit {name} with main, so its base is not known; "
            "fetch it there with its history, or name the base with --against COMMIT"
        )
    return _on_main(graph, base)


def named_base(lab: Lab, database: DuckDBPyConnection, name: str) -> Base:
    graph = with_commits(lab, lab.state().graph, [name])
    labels = [label for (label,) in database.execute("SELECT DISTINCT commit FROM run_places").fetchall() if label]
    fitting = [name] if name in labels else starting_alike(name, labels)
    stored = starting_alike(name, graph.commits)
    commit = graph.names.get(name, stored[0] if len(stored) == 1 else "")
    if commit in graph.positions:
        return _on_main(graph, commit)
    if graph.merge_base(commit):
        raise UsageError(f"{name} is not among main's first parents; `hwassets compare` sets any two side by side")
    if len(fitting) != 1:
        fault = "fits several" if fitting else "is neither"
        raise UsageError(
            f"--against takes a main branch, or a commit of one; {name!r} {fault}. "
            "`hwassets compare` sets any two side by side"
        )
    return Base(fitting[0], fitting, [])


def _on_main(graph: CommitGraph, base: str) -> Base:
    position = graph.positions[base]
    earlier = [
        name
        for name, commit in graph.names.items()
        if (other := graph.positions.get(commit))
        and not other.fork
        and other < position
        and graph.repository_of(other) == graph.repository_of(position)
    ]
    return Base(base, [name for name, commit in graph.names.items() if commit == base], earlier)
