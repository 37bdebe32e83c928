"""Chooses the runs to set side by side, and finds their profiles and telemetry."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.regressions.comparison import Side
from hwassets.regressions.findings import Finding
from hwassets.regressions.histories import History
from hwassets.regressions.order import starting_alike

PROFILE, TELEMETRY = "profile", "telemetry"


@dataclass(frozen=True)
class Run:
    name: str
    """As a user knows it: its own name, or else its file's."""
    device: str
    run_id: str
    source: str
    """If that is itself a profile or a log, it stands for the run's others."""
    labels: dict[str, str] = field(default_factory=dict)

    @property
    def commit(self) -> str | None:
        return self.labels.get("commit")


class Recording(NamedTuple):
    """A profile, or a log of telemetry."""

    what: str
    device: str
    run_id: str
    source: str
    path: str
    labels: dict[str, str]
    origin: str

    @property
    def run(self) -> Run:
        name = self.path if self.run_id == self.source else self.run_id
        return Run(name, self.device, self.run_id, self.source, self.labels)


class Recordings:
    """All that a lab has, the latest first."""

    def __init__(self, database: DuckDBPyConnection) -> None:
        self._all = [Recording(*row) for row in database.execute(shipped_sql("regressions/why/recordings")).fetchall()]

    def nearest(self, what: str, runs: Sequence[Run], others: Sequence[Run]) -> list[Recording]:
        """Returns those of the first of the runs that has any. `others` are the runs of the other side.

        A profile may also be of the same commit and a later day, unless the other side has that commit too.
        """
        own, shared = [one for one in self._all if one.what == what], {run.commit for run in others}
        for run in runs if own else ():
            here = [one for one in own if one.device in (run.device, UNKNOWN_DEVICE)]
            found = [one for one in here if one.source == run.source and one.run_id == run.run_id]
            found = found or [one for one in here if one.run_id in (run.run_id, run.source)]
            if not found and what == PROFILE and run.commit not in shared:
                found = [one for one in here if _is_one_commit(run.commit, one.labels.get("commit"))]
            if found:
                return found
        return []

    def run_called(self, side: Side) -> Run | None:
        """Returns the latest run that a user's name stands for, where there are no results to go by."""
        for one in self._all:
            if side.source == one.source:
                return one.run
            if side.key == "commit" and one.labels.get("commit") == side.value:  # all of the commit's profiles
                return replace(one.run, run_id="" if one.run_id == one.source else one.run_id, source="")
            is_named = side.device == one.device or side.run in (one.run_id, one.source)
            if is_named or one.labels.get(side.key or "") == side.value:
                return replace(one.run, source="")
        return None


def _is_one_commit(one: str | None, other: str | None) -> bool:
    return bool(one and other and (one == other or starting_alike(one, [other])))


def runs_around(finding: Finding, history: History) -> tuple[list[Run], list[Run]]:
    """Returns the runs at the old level and those at the new, the most telling first. Another change ends each."""
    runs = [
        Run(run.name, finding.device, run.name, run.source, dict(run.labels))
        for run in (point.run for point in history.points)
    ]
    first = next((place for place, point in enumerate(history.points) if point.run.at >= finding.first_at), len(runs))
    others = [place for place, its in history.marks if its.change_id != finding.change_id]
    start = max((place for place in others if place < first), default=0)
    # A fix shows as a change of its own only once it has lasted.
    fixes = [place for place, run in enumerate(runs) if run.name == finding.fixed_run]
    end = min((place for place in (*others, *fixes) if place > first), default=len(runs))
    after = runs[first:end]
    return runs[start:first][::-1], after[::-1] if finding.kind == "drift" else after
