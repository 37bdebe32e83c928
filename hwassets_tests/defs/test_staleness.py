"""Pins the internal tags in defs/events/partition_events.py, by asking Dagster what the UI would show."""

from collections import Counter

import dagster as dg
from dagster._core.definitions.data_version import CachingStaleStatusResolver
from dagster._core.definitions.partitions.context import partition_loading_context
from dagster._core.loader import LoadingContextForTest

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets_tests.gemm.ck_files import FP16, kernel, log, record
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.support.dagster_runs import click, latest

BUILT_ON_REQUEST = ("gemm_picker", "gemm_picker_scores", "gemm_shortlist")


def not_fresh(bench, prefixes=("cktile", "gemm", "sources", "devices")):
    graph = build_definitions(bench.root).resolve_asset_graph()
    with open_instance(bench.lab) as instance, partition_loading_context(dynamic_partitions_store=instance):
        resolver = CachingStaleStatusResolver(instance, graph, LoadingContextForTest(instance))
        statuses = {
            (node.key.to_user_string(), key): resolver.get_status(node.key, key).value
            for node in graph.asset_nodes
            if node.key.path[0].startswith(prefixes)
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


def idle_tick(bench):
    definitions = build_definitions(bench.root)
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        assert definitions.resolve_sensor_def("inbox")(context).skip_message == "Nothing is new."
        return instance.event_log_storage.get_maximum_record_id()


def test_a_second_model_leaves_the_first_in_sync_and_a_setting_marks_what_it_affects(bench):
    def unsynced():
        idle_tick(bench)
        return {place for place, status in not_fresh(bench, ("pim", "onnx", "toolchain")).items() if status == "STALE"}

    bench.configure('pim.architectures = ["arch-a"]')
    bench.drop("first.onnx", dense().SerializeToString())
    bench.cli("materialize", "pim_estimates", "toolchain_fit")
    bench.cli("ingest", bench.drop("second.onnx", dense((1, 300)).SerializeToString()))
    bench.cli("materialize", "pim_estimates")
    assert unsynced() == set()

    bench.configure('pim = { architectures = ["arch-a"], stages = 2 }')
    bench.cli("ingest")
    assert unsynced() == {(a, f"{m}|arch-a") for a in ("pim_compiled", "pim_estimates") for m in ("first", "second")}
    with open_instance(bench.lab) as instance:
        assert latest(instance, "pim_compiled").metadata["out of date"].value == "the setting stages changed"
    assert idle_tick(bench) == idle_tick(bench)

    bench.configure('pim.architectures = ["arch-a"]')
    bench.cli("ingest", bench.drop("second.onnx", dense((2, 300)).SerializeToString()))
    assert unsynced() == {("pim_compiled", "second|arch-a"), ("pim_estimates", "second|arch-a")}


def test_a_pair_that_no_file_has_is_not_missing_until_one_comes(bench):
    fp8 = record(name=kernel(64).replace("fp16", "fp8")).replace('"fp16"', '"fp8"', 2)
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", fp8)
    bench.cli("materialize")
    idle_tick(bench)
    pairs = {(name, key) for name in BUILT_ON_REQUEST for key in (f"{FP16}|a", f"{FP16.replace('16', '8')}|b")}
    assert not_fresh(bench) == dict.fromkeys(pairs, "MISSING")
    assert bench.value("SELECT count(*) FROM materializations WHERE asset = 'gemm_runs'") == 2
    bench.cli("ingest", bench.drop("b/z.log", log(96)))
    assert not_fresh(bench)["gemm_training_set", f"{FP16}|b"] == "STALE"


def test_the_sensor_draws_every_plot_that_a_large_ingest_left_to_it(bench, monkeypatch):
    monkeypatch.setattr("hwassets.defs.inbox.sources.DETAILED_PARTITIONS", 1)
    for number in range(12):
        bench.drop(f"gpu{number}/x.log", log(32 + number))
    bench.cli("ingest")
    idle_tick(bench)
    with open_instance(bench.lab) as instance:
        [drawn] = instance.fetch_observations(dg.AssetKey("gemm_runs"), limit=20).records
    assert "roofline" in drawn.asset_observation.metadata


def test_an_ingest_of_hundreds_of_devices_logs_a_hundred_and_the_sensor_the_rest(bench, monkeypatch):
    def unsynced():
        return not_fresh(bench, ("benchmark", "measurements", "series_verdicts"))

    monkeypatch.setattr("hwassets.defs.events.idle_updates._SECONDS", 600)
    bench.drop("hosts.csv", "device,benchmark,value,unit\n" + "".join(f"host{n},fft,1,ms\n" for n in range(205)))
    assert "105 more partitions of benchmark_results" in "".join(bench.cli("ingest"))
    assert Counter(unsynced().values()) == {"MISSING": 105}
    bench.drop("one.csv", "device,benchmark,value,unit\nhost0,fft,2,ms\n")
    bench.cli("ingest")
    with open_instance(bench.lab) as instance:
        assert latest(instance, "benchmark_results", "default|host0").metadata["dagster/partition_row_count"].value == 2
    assert Counter(unsynced().values()) == {"MISSING": 105}
    idle_tick(bench)
    assert unsynced() == {}
