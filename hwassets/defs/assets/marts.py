"""The assets that are views or summaries: `devices`, and one for each mart."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.metadata import schema_metadata, table_metadata
from hwassets.defs.names import SHIPPED_MARTS, SOURCES
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import DEVICES, devices_table
from hwassets.lab.warehouse.marts import Mart


def devices_asset(deployment: Deployment) -> dg.AssetsDefinition:
    table = devices_table(deployment.catalog)
    spec = deployment.spec(
        DEVICES, "lab", [SOURCES], description=table.description, kinds={"duckdb"}, metadata=table_metadata(table)
    )
    return _views_asset(deployment, DEVICES, [spec])


def mart_assets(deployment: Deployment) -> list[dg.AssetsDefinition]:
    # A step is slow to start, so the shipped marts share one. Any other has its own, so that it fails alone.
    marts = deployment.marts.marts.values()
    groups = {SHIPPED_MARTS: [mart for mart in marts if mart.file.shipped]}
    groups |= {mart.name: [mart] for mart in marts if not mart.file.shipped}
    return [_views_asset(deployment, name, [_spec(deployment, one) for one in own]) for name, own in groups.items()]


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


def _views_asset(deployment: Deployment, name: str, specs: list[dg.AssetSpec]) -> dg.AssetsDefinition:
    @deployment.step(name, specs)
    def views(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        yield from deployment.end_step(context, lab, reporter, {spec.key.path[-1]: {} for spec in specs})

    return views
