"""Runs as the UI launches them, and what they leave in Dagster."""

import asyncio

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.loader import LoadingContextForTest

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


def settle(bench):
    """Does what the sensor would until it is idle, with the runs that it asks for."""
    definitions = build_definitions(bench.root)
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        while isinstance(tick := definitions.resolve_sensor_def("inbox")(context), dg.RunRequest):
            definitions.resolve_job_def("ingest").execute_in_process(
                tick.run_config, instance=instance, raise_on_error=False
            )
    assert tick.skip_message == "Nothing is new."


def statuses(bench, prefixes):
    """Asks Dagster what the UI would show of each partition: FRESH, STALE or MISSING."""
    graph = build_definitions(bench.root).resolve_asset_graph()
    with open_instance(bench.lab) as instance, partition_loading_context(dynamic_partitions_store=instance):
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        return {
            (node.key.to_user_string(), key): resolver.get_status(node.key, key).value
            for node in graph.asset_nodes
            if node.key.path[0].startswith(tuple(prefixes))
            for key in (node.partitions_def.get_partition_keys() if node.is_partitioned else [None])
        }


def check_statuses(bench):
    """Returns SUCCEEDED or FAILED for each check of which the UI shows a result."""
    keys = list(build_definitions(bench.root).resolve_asset_graph().asset_check_keys)
    with open_instance(bench.lab) as instance:
        records, loader = (
            instance.event_log_storage.get_latest_asset_check_execution_by_key(keys),
            LoadingContextForTest(instance),
        )

        async def shown():
            return {
                key.name: record.status.value
                for key, record in records.items()
                if record.status.value != "PLANNED" and await record.targets_latest_materialization(loader)
            }

        return asyncio.run(shown())
