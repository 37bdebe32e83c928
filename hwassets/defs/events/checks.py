"""Attaches each SQL check to an asset, and turns its findings into Dagster's results."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs.events.metadata import table_value
from hwassets.defs.internals import unplanned_check_result
from hwassets.defs.names import SOURCES, Names
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import Check, Result
from hwassets.lab.warehouse.marts import relations_read
from hwassets.output import markdown
from hwassets.output.short_names import shortened
from hwassets.regressions.names import lab_short_names

AS_TEXT = "in full"
"""The metadata that has a failure and its advice as plain text."""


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

    def results(
        self, lab: Lab, database: duckdb.DuckDBPyConnection, asset: str, planned: Collection[dg.AssetCheckKey]
    ) -> Iterator[Any]:
        """Yields a result for each of the asset's checks that this step was to run, and a plain event for each other.

        A check with nothing to judge gives neither, so that Dagster shows it as skipped and not as passed.
        """
        key = self._names.key(asset)
        for check in self.by_asset.get(asset, ()):
            result = check.evaluate(lab, database)
            if result.has_subject:
                yield (dg.AssetCheckResult if dg.AssetCheckKey(key, check.name) in planned else unplanned_check_result)(
                    asset_key=key,
                    check_name=check.name,
                    passed=result.finding is None,
                    severity=dg.AssetCheckSeverity.ERROR if check.is_error else dg.AssetCheckSeverity.WARN,
                    **_failure(database, check, result) if result.finding else {},
                )


def _failure(database: duckdb.DuckDBPyConnection, check: Check, result: Result) -> dict[str, Any]:
    """Returns the description, which the UI reads as Markdown, and the metadata."""
    names = lab_short_names(database, (value for row in result.rows for value in row.values())) if result.rows else {}
    lines = [f"- {markdown.text(shortened(line, names))}" for line in result.worst or [result.finding or ""]]
    if (more := result.n_rows - len(result.worst)) > 0:
        listed = "all" if result.n_rows == len(result.rows) else f"the first {len(result.rows):,}"
        lines.append(f"- and {more:,} more; the table below has {listed}")
    advice = [f"\n{line}" for line in re.split(r"(?<=\.) ", check.advice) if line]
    metadata = {"failing": table_value(_with_short_names(result.rows, names))} if result.rows else {}
    said = f"{result.finding}. {check.advice}".removesuffix(". ")
    return {"description": "\n".join(lines + advice), "metadata": metadata | {AS_TEXT: dg.MetadataValue.text(said)}}


def _with_short_names(rows: list[dict[str, Any]], names: Mapping[str, str]) -> list[dict[str, Any]]:
    """A column that has a long name comes again at the end, in full."""
    long = [name for name in rows[0] if any(shortened(text := str(row[name]), names) != text for row in rows)]
    return [
        row
        | {name: row[name] and shortened(str(row[name]), names) for name in long}
        | {f"full {name}": row[name] for name in long}
        for row in rows
    ]
