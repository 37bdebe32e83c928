"""The assets that are views or summaries: `devices`, and one for each mart."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.defs.checks import check_specs
from hwassets.defs.mart_events import MartEvents
from hwassets.defs.metadata import contents_metadata, schema_metadata, table_metadata
from hwassets.defs.steps import Step
from hwassets.lab.devices import DEVICES
from hwassets.lab.lab import Lab
from hwassets.lab.marts import Mart
from hwassets.lab.publish import published

SHIPPED_MARTS = "shipped_marts"


@dg.asset(
    description=DEVICES.description,
    group_name="lab",
    deps=["sources"],
    kinds={"duckdb"},
    metadata=table_metadata(DEVICES),
)
def devices(
    context: dg.AssetExecutionContext, lab: dg.ResourceParam[Lab], marts: dg.ResourceParam[MartEvents]
) -> Iterator[Any]:
    with published(lab) as (database, _):
        metadata = contents_metadata(database, DEVICES.name)
    yield dg.MaterializeResult(metadata=metadata)
    if context.job_def.asset_layer.selected_asset_keys.isdisjoint(map(dg.AssetKey, marts.deps)):
        yield from marts.refresh(context, lab)


def mart_events(marts: list[Mart], steps: list[Step]) -> MartEvents:
    taken = {name for step in steps for name in (step.asset, *step.deps)} | {SHIPPED_MARTS, "report"}
    usable = [mart for mart in marts if mart.named and mart.name not in taken]
    makers = {name: {name} for name in (DEVICES.name, *(mart.name for mart in usable))}
    for step in steps:
        for table in step.tables:
            makers.setdefault(table.name, set()).add(step.asset)
    # Without `sources`, a mart would run first in the ingest job: its other inputs are not part of that job.
    deps = {mart.name: {"sources"}.union(*(makers.get(name, ()) for name in mart.depends_on)) for mart in usable}
    return MartEvents(marts, deps)


def mart_assets(events: MartEvents) -> list[dg.AssetsDefinition]:
    # A step is slow to start, so the shipped marts share one. Each of the lab's own has its own, to fail alone.
    groups = {SHIPPED_MARTS: [mart for mart in events.marts if mart.file.shipped]}
    groups |= {mart.name: [mart] for mart in events.marts if not mart.file.shipped}
    return [_marts_asset(name, group, events.deps) for name, group in groups.items()]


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


def _marts_asset(name: str, own: list[Mart], deps: dict[str, set[str]]) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=name,
        specs=[_spec(mart, deps[mart.name]) for mart in own],
        check_specs=[spec for mart in own for spec in check_specs(mart.name)],
        can_subset=True,
    )
    def asset(
        context: dg.AssetExecutionContext, lab: dg.ResourceParam[Lab], marts: dg.ResourceParam[MartEvents]
    ) -> Iterator[Any]:
        yield from marts.refresh(context, lab, own)

    return asset
