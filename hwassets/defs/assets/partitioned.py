"""Turns one of the lab's assets into Dagster's: one run can build any number of partitions, and publishes once."""

from collections.abc import Generator, Iterator
from contextlib import nullcontext
from functools import cache
from typing import Any

import dagster as dg
from pydantic import create_model

from hwassets.defs import internals, launchpad
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.events.metadata import table_metadata
from hwassets.defs.names import SOURCES
from hwassets.lab.building.assets import Asset, BuildOptions
from hwassets.lab.building.materializing import materialize
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.provenance import worker_name
from hwassets.lab.warehouse.publish import publish, published


def asset_definitions(deployment: Deployment, asset: Asset) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    """Returns the asset and, if it is imported, the one that stands for its files."""
    names, own = deployment.names, DynamicPartitions(asset.scheme, deployment.names)
    partitions = own.definition()
    above = {
        other.name: DynamicPartitions(other.scheme, names) for other in deployment.assets if other.name in asset.deps
    }
    spec = deployment.spec(
        asset.name,
        asset.scheme.group,
        [dg.AssetDep(names.key(dep), partition_mapping=own.mapping_to(above.get(dep, own))) for dep in asset.deps],
        description=asset.description,
        partitions_def=partitions,
        code_version=asset.code_version,
        kinds={"duckdb"} if asset.tables else {"python"},
        metadata=table_metadata(asset.tables[0]) if asset.tables else {},
    )

    def build_partitions(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        failures: dict[Partition, str] = {}
        if context.selected_asset_keys:
            launchpad.refuse(launchpad.option_faults(lab, asset, values := internals.config_of(context)))
            overrides = asset.options.model_validate(values, context=lab).model_dump(exclude_none=True)
            force = overrides.pop("force")
            failures = yield from _build(deployment, context, lab, asset.configured(overrides, reporter), force)
        yield from deployment.end_step(context, lab, reporter)
        if failures:
            raise dg.Failure("\n".join(f"{one}: {cause}" for one, cause in failures.items()), allow_retries=False)

    definition = deployment.step(
        asset.name,
        [spec],
        config_schema=internals.literal_schema(_launchpad_config(asset.options)),
        # A measurement is bound to its device, so each partition has a run of its own.
        backfill_policy=dg.BackfillPolicy.multi_run(1) if asset.measures else dg.BackfillPolicy.single_run(),
        pool=names.scoped(asset.pool) if asset.measures else None,
    )(build_partitions)
    if not (files := asset.files_asset()):
        return [definition]
    description = f"The sources that hold rows of {asset.name} for each partition. The ingest updates it."
    about = {"description": description, "partitions_def": partitions, "kinds": {"file"}}
    return [deployment.spec(files, asset.scheme.group, [SOURCES], **about), definition]


@cache
def _launchpad_config(options: type[BuildOptions]) -> type[dg.Config]:
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in options.model_fields.items()}
    return create_model(options.__name__, __base__=dg.Config, **fields)


def _build(
    deployment: Deployment, context: dg.AssetExecutionContext, lab: Lab, asset: Asset, force: bool
) -> Generator[Any, None, dict[Partition, str]]:
    """Builds the run's partitions and yields their events. Returns those that failed, with the cause."""
    partitions = _selected_partitions(deployment, context, lab, asset)
    stale = Staleness(lab, deployment.assets).why_stale(asset, partitions)
    failures = materialize(lab, asset, partitions, stale, force)
    is_main_host = not worker_name()
    if is_main_host:
        publish(lab)
    key = deployment.names.key(asset.name)
    if not failures and internals.has_dependents_in_run(context, key):
        yield dg.MaterializeResult(asset_key=key)  # lets them start; each partition's own event follows and outranks it
    # While the warehouse is open, each partition's preview connects at once. Opening it anew takes 60 ms.
    with lab.lock("events"), published(lab) if is_main_host else nullcontext():
        events = deployment.partition_events(context.instance, lab)
        for standing in events.standings.of_partitions(asset, [one for one in partitions if one not in failures]):
            yield from events.of_partition(asset, standing, is_detailed=is_main_host)
    return failures


def _selected_partitions(
    deployment: Deployment, context: dg.AssetExecutionContext, lab: Lab, asset: Asset
) -> list[Partition]:
    """Sorted by config, so that what one config reads is read once."""
    alike = [other for other in deployment.assets if other.scheme.name == asset.scheme.name]
    known = [
        partition for other in alike for partition in (*other.partitions(lab), *lab.state().partitions(other.name))
    ]
    scheme = DynamicPartitions(asset.scheme, deployment.names)
    partitions = [scheme.partition(key, known) for key in context.partition_keys]
    return sorted(partitions, key=lambda partition: (partition.config or "", partition.device or ""))
