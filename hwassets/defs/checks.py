"""Asset checks. Each is a file in sql/checks/ that selects what is wrong, so no rows means a pass."""

from collections.abc import Collection, Iterator

import dagster as dg
from duckdb import DuckDBPyConnection

from hwassets.defs.metadata import rows_value
from hwassets.lab.checks import Check, all_checks

_LISTED_ROWS = 50


def check_specs(asset: str) -> list[dg.AssetCheckSpec]:
    return [dg.AssetCheckSpec(check.name, asset=asset, description=check.description) for check in _of(asset)]


def check_results(
    database: DuckDBPyConnection, asset: str, planned: Collection[dg.AssetCheckKey] = ()
) -> Iterator[dg.AssetCheckResult | dg.AssetCheckEvaluation]:
    """A result for each check that this step was to run, and a plain event for each other.

    A check with nothing to judge gives neither, so that Dagster shows it as skipped and not as passed.
    """
    for check in _of(asset):
        finding = check.finding(database)
        if finding or check.has_subject(database):
            is_planned = dg.AssetCheckKey(dg.AssetKey(asset), check.name) in planned
            yield (dg.AssetCheckResult if is_planned else dg.AssetCheckEvaluation)(
                asset_key=dg.AssetKey(asset),
                check_name=check.name,
                passed=finding is None,
                severity=dg.AssetCheckSeverity.ERROR if check.is_error else dg.AssetCheckSeverity.WARN,
                description=finding,
                metadata={"failing": rows_value(database.execute(check.sql), _LISTED_ROWS)} if finding else {},
            )


def _of(asset: str) -> list[Check]:
    return [check for check in all_checks() if check.asset == asset]
