"""Works out from a finding's history how to measure it again: with which suite, and at which commits."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.base.tables import SUITE_CONFIG
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import ChangedSeries, Finding, findings
from hwassets.suites.bisecting import NOISE, Range
from hwassets.suites.suite import Suite

Labels = dict[str, str]

_OLD, _NEW = "old", "new"
_MISDATED_BY = 3
"""In a noisy history, a change may have come so many measured commits before or after the one that it is dated at."""


@dataclass(frozen=True)
class Case:
    """A finding, and the history of its largest change."""

    finding: Finding
    series: ChangedSeries
    suite: Suite
    partition: Partition
    runs: list[tuple[Labels, str | None]]
    """The latest first, each with the level that it is near: old, new or neither."""

    @property
    def good_labels(self) -> Labels:
        """Those of the last good run."""
        good = self.finding.last_good_commit
        return next((labels for labels, level in self.runs if level == _OLD and labels.get("commit") == good), {})

    def range(self) -> Range:
        finding, repository = self.finding, self.suite.repository
        if repository is None:
            return Range([""])
        reached = (labels.get("commit") for labels, level in self.runs if level == _NEW)
        last = next(reached, None) if finding.kind == "drift" else finding.first_commit  # a drift only begins there
        if not (finding.last_good_commit and last):
            raise UsageError(f"the runs of {finding.change_id} name no commit, so there is nothing to bisect")
        good, bad = repository.commit(finding.last_good_commit), repository.commit(last)
        between = repository.between(good, bad)
        fork = map(repository.parent, between[:1])  # it is the good commit, unless a force-push has dropped that
        older = self._furthest(reversed(repository.between(None, good)[:-1]), _OLD)
        newer = self._furthest(repository.between(bad, repository.tip()), _NEW)
        return Range(
            list(dict.fromkeys([good, *filter(None, fork), *between, bad])),
            earlier=[older, *repository.between(older, good)[:-1]] if older else [],
            later=repository.between(bad, newer) if newer else [],
        )

    def _furthest(self, commits: Iterable[str], wanted: str) -> str | None:
        """Returns the last of the first few measured commits that was at that level when it was first measured."""
        levels = {labels.get("commit"): level for labels, level in self.runs}
        measured = [commit for commit in commits if commit in levels][:_MISDATED_BY]
        return next((commit for commit in reversed(measured) if levels[commit] == wanted), None)


def case_of(lab: Lab, database: DuckDBPyConnection, finding: Finding) -> Case:
    """Raises UsageError if the finding cannot be measured again."""
    series = next((one for one in finding.series if one.before is not None and one.after is not None), None)
    if series is None:
        raise UsageError(f"{finding.change_id} is of results that are missing or invalid; only a value can be bisected")
    given = {name: getattr(finding, name) for name in ("domain", "device", "metric", "origin")}
    given |= {name: getattr(series, name) for name in ("config", "subject", "before", "after")}
    rows = database.execute(shipped_sql("suites/assets/case"), given).fetchall()
    runs = [(labels or {}, level) for labels, level in rows]
    latest = next((labels for labels, _ in runs if "suite" in labels and SUITE_CONFIG in labels), None)
    if latest is None:
        raise UsageError(f"no suite has measured {series.subject} on {finding.device}, so it cannot be measured again")
    suite = Suite.called(lab, latest["suite"])
    for partition in suite.partitions(config=latest[SUITE_CONFIG]):
        if lab.state().renames.device(partition.device) == finding.device:
            return Case(finding, series, suite, partition, runs)
    raise UsageError(f"the suite {suite.name} no longer has the device {finding.device}")


def findings_to_bisect(lab: Lab) -> list[Finding]:
    """Returns the failing findings of the suites with `bisect = true` that have no verdict.

    One that was called noise on its first night gets another, if it lasts all the same.
    """
    due = []
    with published(lab) as (database, _):
        for finding in findings(database, only_failing=True):
            last = finding.bisection
            if last is None or (last.cause == NOISE and last.kind != finding.kind):
                with suppress(UsageError):
                    due += [finding] if case_of(lab, database, finding).suite.stated.bisect else []
    return due
