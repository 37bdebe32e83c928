"""Pins the internal tags in defs/events.py, by asking Dagster what the UI would show."""

from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.loader import LoadingContextForTest

from hwassets.definitions import build_definitions
from hwassets.defs.instance import open_instance
from hwassets_tests.ck_files import log
from hwassets_tests.defs.test_assets import FP16, click

BUILT_ON_REQUEST = ("gemm_picker", "gemm_picker_scores", "gemm_shortlist")


def not_fresh(bench):
    graph = build_definitions(bench.root).resolve_asset_graph()
    with open_instance(bench.lab) as instance, partition_loading_context(dynamic_partitions_store=instance):
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        statuses = {
            (node.key.to_user_string(), key): resolver.get_status(node.key, key).value
            for node in graph.asset_nodes
            if node.key.path[0].startswith(("cktile", "gemm", "sources", "devices"))
            for key in (node.partitions_def.get_partition_keys() if node.is_partitioned else [None])
        }
    return {place: status for place, status in statuses.items() if status != "FRESH"}


def test_only_what_rests_on_a_changed_partition_shows_as_stale(bench):
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", log(96))
    bench.cli("materialize")
    unasked = {(name, f"{FP16}|{device}"): "MISSING" for name in BUILT_ON_REQUEST for device in "ab"}
    assert not_fresh(bench) == unasked
    bench.cli("ingest", bench.drop("b/z.log", log(128)))
    assert not_fresh(bench) == unasked | {("gemm_training_set", f"{FP16}|b"): "STALE"}
    assert click(bench, ["gemm_runs", "gemm_training_set"], f"{FP16}|a", f"{FP16}|b").success
    assert not_fresh(bench) == unasked
