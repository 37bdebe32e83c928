"""Turns one of the lab's assets into Dagster's: one run can build any number of partitions, and publishes once."""

import traceback
from collections.abc import Iterator
from functools import cache
from typing import Any

import dagster as dg
from pydantic import create_model

from hwassets.defs import internals
from hwassets.defs.deployment import Deployment
from hwassets.defs.dynamic_partitions import DynamicPartitions
from hwassets.defs.metadata import table_metadata
from hwassets.defs.names import SOURCES
from hwassets.defs.reporter import Reporter
from hwassets.lab.building.assets import Asset, BuildOptions
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import worker_name
from hwassets.lab.storage.entries import Partition
from hwassets.lab.warehouse.publish import publish
from hwassets.plugins import cause_of


def asset_definitions(deployment: Deployment, asset: Asset) -> list[dg.AssetsDefinition | dg.AssetSpec]:
    """Returns the asset and, if it is imported, the one that stands for its files."""
    names, partitions = deployment.names, DynamicPartitions(asset.scheme, deployment.names).definition()
    spec = deployment.spec(
        asset.name,
        asset.scheme.group,
        [
            dg.AssetDep(names.key(dep), partition_mapping=dg.AllPartitionMapping() if dep in asset.wide_deps else None)
            for dep in asset.deps
        ],
        description=asset.description,
        partitions_def=partitions,
        code_version=asset.code_version,
        kinds={"duckdb"} if asset.tables else {"python"},
        metadata=table_metadata(asset.tables[0]) if asset.tables else {},
    )
    config_class = _launchpad_config(asset.options)

    def materialize(context: dg.AssetExecutionContext) -> Iterator[Any]:
        lab, failures = deployment.lab(context), dict[Partition, str]()
        config = config_class(**internals.config_of(context))
        if context.selected_asset_keys:
            yield from _materialize(deployment, context, lab, asset, config.model_dump(exclude_none=True), failures)
        yield from deployment.marts.refresh(context, lab)
        if failures:
            raise dg.Failure("\n".join(f"{one}: {cause}" for one, cause in failures.items()), allow_retries=False)

    definition = deployment.step(
        asset.name,
        [spec],
        config_schema=internals.literal_schema(config_class),
        # A measurement is bound to its device, so each partition has a run of its own.
        backfill_policy=dg.BackfillPolicy.multi_run(1) if asset.measures else dg.BackfillPolicy.single_run(),
        pool=names.scoped("measurement") if asset.measures else None,
    )(materialize)
    if not (files := asset.files_asset()):
        return [definition]
    description = f"The sources that hold rows of {asset.name} for each partition. The ingest updates it."
    about = {"description": description, "partitions_def": partitions, "kinds": {"file"}}
    return [deployment.spec(files, asset.scheme.group, [SOURCES], **about), definition]


@cache
def _launchpad_config(options: type[BuildOptions]) -> type[dg.Config]:
    fields: dict[str, Any] = {name: (field.annotation, field) for name, field in options.model_fields.items()}
    return create_model(options.__name__, __base__=dg.Config, **fields)


def _materialize(
    deployment: Deployment,
    context: dg.AssetExecutionContext,
    lab: Lab,
    asset: Asset,
    options: dict[str, Any],
    failures: dict[Partition, str],
) -> Iterator[Any]:
    """Builds the run's partitions and yields their events. Adds those that fail to `failures`, with the cause."""

    def log(message: str) -> None:
        context.log.info(message)
        (deployment.reporter.notice if message.startswith("warning: ") else deployment.reporter.working)(message)

    partitions, force = _selected_partitions(deployment, context, lab, asset), options.pop("force")
    own, staleness = asset.for_run(options, log), Staleness(lab, deployment.assets)
    failures |= _blocked(lab, own, partitions, staleness)
    behind = staleness.of_partitions(own, partitions)
    buildable = [partition for partition in partitions if partition not in failures]
    failures |= _build(context, lab, deployment.reporter, own, buildable, force, behind)
    if not worker_name():
        publish(lab)
    key = deployment.names.key(asset.name)
    if not failures and internals.has_dependents_in_run(context, key):
        yield dg.MaterializeResult(asset_key=key)  # lets them start; each partition's own event follows and outranks it
    events = deployment.events(context.instance, lab)
    for partition in partitions:
        if partition not in failures:
            built = lab.state().current[asset.name, partition]
            yield from events.emit_materializations(asset, built, not worker_name(), behind.get(partition))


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


def _blocked(lab: Lab, asset: Asset, partitions: list[Partition], staleness: Staleness) -> dict[Partition, str]:
    """Returns the partitions whose result would be that of older data, each with the cause."""
    inputs = {} if asset.summarises else asset.upstream_builds(lab, partitions)
    causes = {partition: staleness.of_inputs(builds, by_data=True) for partition, builds in inputs.items()}
    return {partition: f"{cause}; materialize that first" for partition, cause in causes.items() if cause}


def _build(
    context: dg.AssetExecutionContext,
    lab: Lab,
    reporter: Reporter,
    asset: Asset,
    partitions: list[Partition],
    force: bool,
    behind: dict[Partition, str],
) -> dict[Partition, str]:
    """Returns the partitions that failed, with the cause. One partition's failure does not stop the others."""
    reasons, failures = asset.stale(lab, partitions), {}
    for partition in partitions:
        reason = reasons.get(partition) or ("it was asked for" if force or asset.measures else None)
        if partition in behind:
            context.log.warning(f"{partition}: its input {behind[partition]}")
            reporter.warning(f"{asset.name} [{partition}]: its input {behind[partition]}")
        if reason is None:
            context.log.info(f"{partition} {'is left as it is' if partition in behind else 'is up to date'}")
            continue
        context.log.info(f"building {partition}: {reason}")
        reporter.building(asset.name, partition, reason)
        try:
            asset.run(lab, partition, force)
        except Exception as error:
            failures[partition] = str(error) if isinstance(error, OSError) else cause_of(error)
            context.log.error(f"{partition} failed: {traceback.format_exc()}")
        else:
            reporter.built(lab.state().current[asset.name, partition])
    return failures
