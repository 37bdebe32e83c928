"""Asks Dagster which partitions the UI would show as Unsynced or Missing."""

from collections import Counter

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.instance.opening import open_instance
from hwassets_tests.gemm.ck_files import FP8, FP16, log
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.support.dagster_runs import click, latest, settle, statuses

BUILT_ON_REQUEST = ("gemm_picker", "gemm_picker_scores", "gemm_shortlist")


def not_fresh(bench, prefixes=("cktile", "gemm", "sources", "devices")):
    return {place: status for place, status in statuses(bench, prefixes).items() if status != "FRESH"}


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
    settle(bench)
    with open_instance(bench.lab) as instance:
        return instance.event_log_storage.get_maximum_record_id()


def test_a_second_model_leaves_the_first_in_sync_and_a_setting_marks_what_it_affects(bench):
    def unsynced():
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
        assert (
            latest(instance, "pim_compiled", "first|arch-a").metadata["out of date"].value
            == "the setting stages changed"
        )
    assert idle_tick(bench) == idle_tick(bench)

    bench.configure('pim.architectures = ["arch-a"]')
    bench.cli("ingest", bench.drop("second.onnx", dense((2, 300)).SerializeToString()))
    assert unsynced() == {("pim_compiled", "second|arch-a"), ("pim_estimates", "second|arch-a")}


def test_only_the_pairs_that_have_results_are_partitions_and_a_picker_is_missing_until_it_is_built(bench):
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", log(64, dtype="fp8"))
    bench.cli("ingest")
    settle(bench)
    pairs = (f"{FP16}|a", f"{FP8}|b")
    assert statuses(bench, ["gemm_runs"]) == {("gemm_runs", key): "FRESH" for key in pairs}
    assert set(statuses(bench, ["gemm_picker"]).values()) == {"MISSING"}


def test_a_wiped_asset_is_shown_again_without_a_build_and_so_is_what_lies_below(bench):
    bench.drop("a/x.log", log(64))
    bench.cli("materialize")
    before = statuses(bench, ["cktile", "gemm"])
    with open_instance(bench.lab) as instance:
        instance.wipe_assets(list(map(dg.AssetKey, ("cktile_logs", "gemm_training_set", "gemm_latest"))))
    assert statuses(bench, ["cktile", "gemm"]) != before
    assert "0 partitions built" in bench.cli("materialize", "gemm_training_set").out
    assert statuses(bench, ["cktile", "gemm"]) == before


def test_a_partition_whose_build_failed_stays_failed_though_it_is_out_of_date(bench, monkeypatch):
    bench.drop("a/x.log", log(64))
    bench.cli("materialize")
    bench.configure("regressions.main_branches = ['trunk']")
    monkeypatch.setattr("hwassets.gemm.training_set.write_training_set", lambda *_: 1 / 0)
    assert not click(bench, ["gemm_training_set"], f"{FP16}|a").success
    settle(bench)
    with open_instance(bench.lab) as instance:
        assert set(internals.failed_or_running(instance, dg.AssetKey("gemm_training_set"))) == {f"{FP16}|a"}


def test_a_roofline_is_drawn_again_when_its_roof_changes(bench):
    def roofline():
        settle(bench)
        with open_instance(bench.lab) as instance:
            return latest(instance, "gemm_runs", f"{FP16}|a").metadata["roofline"].value

    bench.drop("a/x.log", log(64))
    pictures = []
    for bandwidth in (1000, 5000, 1000):
        bench.configure(f"devices.a = {{ memory_bandwidth_gb_s = {bandwidth}, peak_tflops.fp16 = 900 }}")
        pictures.append(roofline())
    assert pictures[0] == pictures[2] != pictures[1]


def test_the_sensor_draws_every_plot_that_a_large_ingest_left_to_it(bench, monkeypatch):
    monkeypatch.setattr("hwassets.defs.events.partition_events.DETAILED_PARTITIONS", 1)
    for number in range(12):
        bench.drop(f"gpu{number}/x.log", log(32 + number))
    bench.cli("ingest")
    idle_tick(bench)
    with open_instance(bench.lab) as instance:
        [drawn] = instance.fetch_observations(dg.AssetKey("gemm_runs"), limit=20).records
    assert "roofline" in drawn.asset_observation.metadata


def test_an_ingest_of_many_devices_logs_some_and_the_sensor_the_rest(bench, monkeypatch):
    def unsynced():
        return not_fresh(bench, ("benchmark", "measurements", "series_verdicts"))

    monkeypatch.setattr("hwassets.defs.events.idle_updates._SECONDS", 600)
    monkeypatch.setattr("hwassets.defs.events.step_end.MOST_IN_A_RUN", 3)
    bench.drop("hosts.csv", "device,benchmark,value,unit\n" + "".join(f"host{n},fft,1,ms\n" for n in range(8)))
    assert "5 more partitions of benchmark_results" in "".join(bench.cli("ingest"))
    assert Counter(unsynced().values()) == {"MISSING": 5}
    bench.drop("one.csv", "device,benchmark,value,unit\nhost0,fft,2,ms\n")
    bench.cli("ingest")
    with open_instance(bench.lab) as instance:
        assert latest(instance, "benchmark_results", "default|host0").metadata["dagster/partition_row_count"].value == 2
    assert set(unsynced().values()) == {"MISSING"}
    idle_tick(bench)
    assert unsynced() == {}
