"""A finding is the series that changed together, or that fail one run."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import msgspec
from duckdb import DuckDBPyConnection

from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.querying.queries import rows_of

RUN_LABELS = ("commit", "branch", "commit_time", "started_at")
"""The labels that say which run it is, and nothing of its environment."""


@dataclass(frozen=True)
class ChangedSeries:
    config: str
    subject: str
    scope: str
    unit: str
    before: float | None
    after: float | None
    """None if the series is missing or invalid."""
    worse_by: float | None
    now_worse_by: float | None
    """What is left of it, if a later change undid a part."""
    cause: str

    @property
    def size_now(self) -> float | None:
        return self.worse_by if self.now_worse_by is None else self.now_worse_by

    @property
    def kernel(self) -> str:
        """The subject without its shape; empty if it has none."""
        return self.subject.replace(self.scope, "")


@dataclass(frozen=True)
class Bisection:
    """The latest verdict of `hwassets bisect` on a finding."""

    cause: str
    """code, environment, noise or unknown."""
    commit: str | None
    verdict: str
    """The same in words."""
    kind: str
    """That of the finding at the time."""


@dataclass(frozen=True)
class Finding:
    change_id: str
    domain: str
    device: str
    metric: str
    origin: str
    kind: str
    """step or drift; or `run`, for what fails a latest run and has not lasted yet."""
    state: str
    fails: bool
    reason: str | None
    first_at: datetime
    first_run: str
    first_commit: str | None
    last_good_run: str | None
    last_good_commit: str | None
    changed_labels: dict[str, str] | None
    same_labels: dict[str, str] | None
    n_series: int
    """How many series of this metric are judged on the device."""
    series: list[ChangedSeries]
    """The largest change first."""
    caveat: str | None = None
    """The caveat of its first run's build, if it was measured here; or that the run was throttled."""
    n_commits: int | None = None
    """How many commits follow the last good one, up to the first bad one, if a repository says so."""
    first_subject: str | None = None
    fixed_at: datetime | None = None
    fixed_run: str | None = None
    fixed_commit: str | None = None
    fixed_subject: str | None = None
    bisection: Bisection | None = None

    def largest(self, count: int) -> list[ChangedSeries]:
        """Returns the largest changes, with each kernel once before any comes twice."""
        seen, turns = Counter[str](), []
        for series in self.series:
            turns.append(seen[series.kernel])
            seen[series.kernel] += 1
        chosen = sorted(range(len(turns)), key=turns.__getitem__)[:count]
        return [self.series[place] for place in sorted(chosen)]


def findings(database: DuckDBPyConnection, device: str | None = None, only_failing: bool = False) -> list[Finding]:
    """Returns those that fail first, and then the latest first."""
    given = {"device": device, "only_failing": only_failing}
    suspects, found = (shipped_sql(f"regressions/assets/{name}") for name in ("suspects", "findings"))
    rows = rows_of(database.execute(f"WITH suspects AS ({suspects}) FROM ({found})", given))
    return msgspec.convert(list(rows), list[Finding])
