"""The assets that are views or summaries: `devices`, and one for each mart."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs.checks import check_results, check_specs
from hwassets.defs.metadata import preview, schema_metadata, table_metadata
from hwassets.defs.steps import Step
from hwassets.lab.devices import DEVICES
from hwassets.lab.lab import Lab
from hwassets.lab.marts import Mart, tables_behind
from hwassets.lab.provenance import worker_name
from hwassets.lab.publish import published
from hwassets.lab.sql_files import identifier

INGEST_JOB = "ingest"
SHIPPED_MARTS = "shipped_marts"
_COUNTED_ROWS = 200_000


@dg.asset(
    description=DEVICES.description,
    group_name="lab",
    deps=["sources"],
    kinds={"duckdb"},
    metadata=table_metadata(DEVICES),
)
def devices(lab: dg.ResourceParam[Lab]) -> dg.MaterializeResult[Any]:
    with published(lab) as (database, _):
        return dg.MaterializeResult(metadata=_contents(database, DEVICES.name))


def mart_assets(marts: list[Mart], steps: list[Step]) -> list[dg.AssetsDefinition]:
    taken = {name for step in steps for name in (step.asset, *step.deps)} | {SHIPPED_MARTS, "report"}
    usable = [mart for mart in marts if mart.named and mart.name not in taken]
    makers = {name: {name} for name in (DEVICES.name, *(mart.name for mart in usable))}
    for step in steps:
        for table in step.tables:
            makers.setdefault(table.name, set()).add(step.asset)
    # Without `sources`, a mart would run first in the ingest job: its other inputs are not part of that job.
    deps = {mart.name: {"sources"}.union(*(makers.get(name, ()) for name in mart.depends_on)) for mart in usable}
    # A step is slow to start, so the shipped marts share one. Each of the lab's own has its own, to fail alone.
    groups = {SHIPPED_MARTS: [mart for mart in usable if mart.file.shipped]}
    groups |= {mart.name: [mart] for mart in usable if not mart.file.shipped}
    tables = tables_behind(marts)
    return [_marts_asset(name, group, deps, tables) for name, group in groups.items()]


def _spec(mart: Mart, deps: set[str]) -> dg.AssetSpec:
    columns = [(column.name, column.type, column.comment) for column in mart.columns]
    return dg.AssetSpec(
        mart.name,
        description=mart.file.description or None,
        group_name="marts",
        deps=sorted(deps),
        code_version=mart.code_version,
        kinds={"duckdb", "sql"},
        metadata=schema_metadata(mart.name, columns) | {"sql": dg.MetadataValue.text(mart.file.text)},
        skippable=True,
    )


def _marts_asset(
    name: str, marts: list[Mart], deps: dict[str, set[str]], tables: dict[str, set[str]]
) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=name,
        specs=[_spec(mart, deps[mart.name]) for mart in marts],
        check_specs=[spec for mart in marts for spec in check_specs(mart.name)],
        can_subset=True,
    )
    def asset(context: dg.AssetExecutionContext, lab: dg.ResourceParam[Lab]) -> Iterator[Any]:
        if worker_name():  # the main host's sensor runs them when it publishes
            return
        results: list[Any] = []
        with published(lab) as (database, _):
            rows = cache(partial(_count, database))
            for mart in marts:
                if dg.AssetKey(mart.name) in context.selected_asset_keys:
                    hurried = context.job_name == INGEST_JOB and sum(map(rows, tables[mart.name])) > _COUNTED_ROWS
                    metadata = _mart_metadata(database, mart, hurried)
                    results.append(dg.MaterializeResult(asset_key=mart.name, metadata=metadata))
                results += check_results(database, mart.name, context.selected_asset_check_keys)
        yield from results

    return asset


def _mart_metadata(database: duckdb.DuckDBPyConnection, mart: Mart, hurried: bool) -> dict[str, Any]:
    if mart.error:
        raise dg.Failure(f"{mart.file.path}: {mart.error}", allow_retries=False)
    if hurried:
        return {"details": "Left out to keep the ingest quick. Materialize this asset to see them."}
    try:
        return _contents(database, mart.name)
    except duckdb.Error as error:
        raise dg.Failure(f"{mart.file.path}: {error}", allow_retries=False) from error


def _count(database: duckdb.DuckDBPyConnection, name: str) -> int:
    return int(database.execute(f"SELECT count(*) FROM {identifier(name)}").fetchall()[0][0])


def _contents(database: duckdb.DuckDBPyConnection, name: str) -> dict[str, Any]:
    count = _count(database, name)
    return {"dagster/row_count": count} | ({"preview": preview(database, name)} if count else {})
