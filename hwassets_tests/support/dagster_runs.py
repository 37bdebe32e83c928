"""Runs as the UI launches them, and what they leave in Dagster."""

import dagster as dg

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance


def latest(instance, asset, partition=None):
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition] if partition else None)
    return instance.fetch_materializations(wanted, limit=1).records[0].asset_materialization


def click(bench, assets, first, last=None, ops=None):
    tags = {"dagster/asset_partition_range_start": first, "dagster/asset_partition_range_end": last}
    job = build_definitions(bench.root).resolve_implicit_global_asset_job_def()
    selection = [dg.AssetKey(name) for name in assets]
    with open_instance(bench.lab) as instance:
        where = {"tags": tags} if last else {"partition_key": first}
        return job.execute_in_process(
            {"ops": ops or {}}, instance=instance, asset_selection=selection, raise_on_error=False, **where
        )
