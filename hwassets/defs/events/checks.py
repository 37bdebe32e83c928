"""Attaches each SQL check to an asset, and turns its findings into Dagster's results."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

import dagster as dg
import duckdb

from hwassets.defs import internals
from hwassets.defs.events.metadata import table_value
from hwassets.defs.names import ACCEPT_JOB, SOURCES, Names
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import Check, Result
from hwassets.lab.warehouse.marts import relations_read
from hwassets.output import markdown
from hwassets.output.short_names import shortened
from hwassets.regressions.check_outcome import failure_text, findings_behind
from hwassets.regressions.findings import Finding
from hwassets.regressions.names import lab_short_names
from hwassets.regressions.sentences import sentence

AS_TEXT = "in full"
"""The metadata that has a failure and its advice as plain text."""
_LISTED_FINDINGS = 10

Outcomes = dict[dg.AssetCheckKey, dict[str, Any] | None]
"""The arguments of each check's AssetCheckResult. One with nothing to judge has None, and must show as skipped."""


class AssetChecks:
    def __init__(self, checks: list[Check], holders: Mapping[str, str], names: Names) -> None:
        """`holders` gives the asset for each name that a check's header can use: an asset's, a table's or a mart's."""
        self._names = names
        self.by_asset: dict[str, list[Check]] = {}
        for check in checks:
            stated = check.file.fields.get("asset", "")
            wanted = [stated] if stated in holders else relations_read(check.file.text)
            if check.is_named:
                self.by_asset.setdefault(next((holders[n] for n in wanted if n in holders), SOURCES), []).append(check)

    def specs(self, asset: str) -> list[dg.AssetCheckSpec]:
        return [
            dg.AssetCheckSpec(check.name, asset=self._names.key(asset), description=check.file.description or None)
            for check in self.by_asset.get(asset, ())
        ]

    def evaluate(self, lab: Lab, database: duckdb.DuckDBPyConnection, assets: Iterable[str]) -> Outcomes:
        outcomes: Outcomes = {}
        for asset in assets:
            for check in self.by_asset.get(asset, ()):
                key, result = dg.AssetCheckKey(self._names.key(asset), check.name), check.evaluate(lab, database)
                severity = dg.AssetCheckSeverity.ERROR if check.is_error else dg.AssetCheckSeverity.WARN
                about = self._failure(database, check, result) if result.finding else {}
                common = {"asset_key": key.asset_key, "check_name": key.name, "passed": not about, "severity": severity}
                outcomes[key] = common | about if result.has_subject else None
        return outcomes

    def _failure(self, database: duckdb.DuckDBPyConnection, check: Check, result: Result) -> dict[str, Any]:
        """Returns the description, which the UI reads as Markdown, and the metadata."""
        values = (value for row in result.rows for value in row.values())
        names = lab_short_names(database, values) if result.rows else {}
        found = findings_behind(database, check, result.rows)
        if found:
            lines = [self._finding_line(one, names) for one in found[:_LISTED_FINDINGS]]
            more = len(found) - len(lines)
        else:
            lines = [f"- {markdown.text(shortened(line, names))}" for line in result.worst or [result.finding or ""]]
            more = result.n_rows - len(result.worst)
        if more > 0:
            listed = "all" if result.n_rows == len(result.rows) else f"the first {len(result.rows):,} rows"
            lines.append(f"- and {more:,} more; the table below has {listed}")
        advice = [f"\n{line}" for line in re.split(r"(?<=\.) ", check.advice) if line]
        metadata = {"failing": table_value(_with_short_names(result.rows, names))} if result.rows else {}
        said = dg.MetadataValue.text(failure_text(check, result, found))
        return {"description": "\n".join(lines + advice), "metadata": metadata | {AS_TEXT: said}}

    def _finding_line(self, finding: Finding, names: Mapping[str, str]) -> str:
        """It ends in a link to the launchpad of the job `accept`, filled in but for the reason."""
        job = self._names.scoped(ACCEPT_JOB)
        config = f'ops:\n  {job}:\n    config:\n      id: "{finding.change_id}"\n      reason: ""\n'
        link = f"[Accept it](/guess/{job}/playground/setup?config={quote(config)})"
        return f"- `{finding.change_id}` {markdown.text(shortened(sentence(finding), names))}. {link}"


def results_in_a_run(
    instance: dg.DagsterInstance, outcomes: Outcomes, planned: Collection[dg.AssetCheckKey]
) -> Iterator[Any]:
    """Yields a result for each check that the step was to run, and a plain event for each other."""
    _skip(instance, [key for key, result in outcomes.items() if result is None and key not in planned])
    for key, result in outcomes.items():
        if result:
            yield dg.AssetCheckResult(**result) if key in planned else internals.unplanned_check_result(**result)


def results_that_differ(instance: dg.DagsterInstance, outcomes: Outcomes) -> Iterator[dg.AssetCheckEvaluation]:
    """Yields an event for each check that Dagster shows wrongly, as it does after a run that failed.

    It shows no result that is older than the latest event of the check's asset.
    """
    _skip(instance, [key for key, result in outcomes.items() if result is None])
    shown = internals.shown_checks(instance, list(outcomes))
    entries = [record.asset_entry for record in instance.get_asset_records([key.asset_key for key in outcomes])]
    latest = {entry.asset_key: entry.last_materialization_record for entry in entries}
    for key, result in outcomes.items():
        (status, at), event = shown.get(key, ("skipped", 0)), latest.get(key.asset_key)
        is_right = (
            result and status == ("passed" if result["passed"] else "failed") and not (event and at < event.timestamp)
        )
        if result and not is_right and status != "running":
            yield internals.unplanned_check_result(event, **result)


def _skip(instance: dg.DagsterInstance, keys: list[dg.AssetCheckKey]) -> None:
    for key, shown in internals.shown_checks(instance, keys).items():
        if shown.status not in ("skipped", "running"):
            internals.skip_check(instance, key)


def _with_short_names(rows: list[dict[str, Any]], names: Mapping[str, str]) -> list[dict[str, Any]]:
    """A column that has a long name comes again at the end, in full."""
    long = [name for name in rows[0] if any(shortened(text := str(row[name]), names) != text for row in rows)]
    return [
        row
        | {name: row[name] and shortened(str(row[name]), names) for name in long}
        | {f"full {name}": row[name] for name in long}
        for row in rows
    ]
