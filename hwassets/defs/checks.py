"""Attaches each SQL check to an asset, and turns its findings into Dagster's results."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs.internals import unplanned_check_result
from hwassets.defs.metadata import table_value
from hwassets.defs.names import SOURCES, Names
from hwassets.lab.querying.checks import Check
from hwassets.lab.warehouse.marts import relations_read


class AssetChecks:
    def __init__(self, checks: list[Check], holders: Mapping[str, str], names: Names) -> None:
        """`holders` gives the asset for each name that a check's header can use: an asset's, a table's or a mart's."""
        self._names = names
        self.by_asset: dict[str, list[Check]] = {}
        for check in checks:
            wanted = [check.file.fields.get("asset", "")]
            if wanted[0] not in holders:
                [wanted] = relations_read([check.file])
            if check.is_named:
                self.by_asset.setdefault(next((holders[n] for n in wanted if n in holders), SOURCES), []).append(check)

    def specs(self, asset: str) -> list[dg.AssetCheckSpec]:
        return [
            dg.AssetCheckSpec(check.name, asset=self._names.key(asset), description=check.file.description or None)
            for check in self.by_asset.get(asset, ())
        ]

    def results(
        self,
        database: duckdb.DuckDBPyConnection,
        asset: str,
        seconds: float,
        planned: Collection[dg.AssetCheckKey] = (),
    ) -> Iterator[Any]:
        """Yields a result for each of the asset's checks that this step was to run, and a plain event for each other.

        A check with nothing to judge gives neither, so that Dagster shows it as skipped and not as passed.
        """
        key = self._names.key(asset)
        for check in self.by_asset.get(asset, ()):
            result = check.evaluate(database, seconds)
            if result.has_subject:
                yield (dg.AssetCheckResult if dg.AssetCheckKey(key, check.name) in planned else unplanned_check_result)(
                    asset_key=key,
                    check_name=check.name,
                    passed=result.finding is None,
                    severity=dg.AssetCheckSeverity.ERROR if check.is_error else dg.AssetCheckSeverity.WARN,
                    description=result.finding and f"{result.finding}. {check.advice}".removesuffix(". "),
                    metadata={"failing": table_value(result.rows)} if result.rows else {},
                )
