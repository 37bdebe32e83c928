"""The assets that are views or summaries: `devices`, and one for each mart."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.mart_events import StepEnd
from hwassets.defs.events.metadata import contents_metadata, schema_metadata, table_metadata
from hwassets.defs.names import SHIPPED_MARTS, SOURCES
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import DEVICES, devices_table
from hwassets.lab.warehouse.marts import Mart
from hwassets.lab.warehouse.publish import published


def devices_asset(deployment: Deployment) -> dg.AssetsDefinition:
    table, marts = devices_table(deployment.catalog), deployment.marts
    spec = deployment.spec(
        DEVICES, "lab", [SOURCES], description=table.description, kinds={"duckdb"}, metadata=table_metadata(table)
    )

    @deployment.step(DEVICES, [spec])
    def devices(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        has_marts = not internals.assets_in_run(context).isdisjoint(map(deployment.names.key, marts.deps))
        with published(lab) as (database, _):
            if context.selected_asset_keys:
                yield dg.MaterializeResult(asset_key=spec.key, metadata=contents_metadata(database, DEVICES))
            if context.selected_asset_check_keys or not has_marts:
                yield from StepEnd(marts, context, lab, reporter, is_last=not has_marts).events()

    return devices


def mart_assets(deployment: Deployment) -> list[dg.AssetsDefinition]:
    # A step is slow to start, so the shipped marts share one. Any other has its own, so that it fails alone.
    groups = {SHIPPED_MARTS: [mart for mart in deployment.marts.marts if mart.file.shipped]}
    groups |= {mart.name: [mart] for mart in deployment.marts.marts if not mart.file.shipped}
    return [_marts_asset(deployment, name, group) for name, group in groups.items()]


def _spec(deployment: Deployment, mart: Mart) -> dg.AssetSpec:
    columns = [(column.name, column.type, column.comment) for column in mart.columns]
    return deployment.spec(
        mart.name,
        "marts",
        sorted(deployment.marts.deps[mart.name]),
        description=mart.file.description or None,
        code_version=mart.code_version,
        kinds={"duckdb", "sql"},
        metadata=schema_metadata(mart.name, columns) | {"sql": dg.MetadataValue.text(mart.file.text)},
    )


def _marts_asset(deployment: Deployment, name: str, own: list[Mart]) -> dg.AssetsDefinition:
    @deployment.step(name, [_spec(deployment, mart) for mart in own])
    def marts(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        yield from StepEnd(deployment.marts, context, lab, reporter, own).events()

    return marts
