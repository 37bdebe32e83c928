import base64
import itertools
import os
import random

import dagster as dg
import pandas as pd
import pytest

from hwassets.definitions import build_definitions
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.instance.opening import open_instance
from hwassets.defs.instance.run_claims import OUR_RUN, claim_run, fail_dead_runs
from hwassets.defs.names import Names
from hwassets.gemm import training_set
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage import provenance
from hwassets_tests.gemm.ck_files import FP16, log, record, rocminfo
from hwassets_tests.support.dagster_runs import click, latest, settle, statuses

GRID = DynamicPartitions(PartitionScheme("grid", is_grid=True), Names())


def test_the_definitions_load_and_every_asset_is_described(tmp_path):
    definitions = build_definitions(tmp_path / "no lab yet")
    dg.Definitions.validate_loadable(definitions)
    graph = definitions.resolve_asset_graph()
    assert all(node.description for node in graph.asset_nodes)
    assert {key.to_user_string() for key in graph.get(dg.AssetKey("gemm_best")).parent_keys} == {
        *("gemm_latest", "gemm_peaks", "sources")
    }
    assert definitions.resolve_sensor_def("inbox").default_status == dg.DefaultSensorStatus.RUNNING
    assert not (tmp_path / "no lab yet").exists()


def test_an_ingest_is_one_run_with_metadata_and_checks(bench):
    bench.drop("GPU 0|a,[b]/x.log", log(64, 128, ms=0.001))
    bench.drop("GPU 0|a,[b]/rocminfo.txt", rocminfo())
    bench.drop("b/junk", "junk")
    assert "results_are_below_peak" in bench.cli("ingest", status=1).err
    with open_instance(bench.lab) as instance:
        assert not instance.telemetry_enabled
        [run] = instance.get_runs()
        [key] = [pair.partition("|")[2] for pair in instance.get_dynamic_partitions("cktile_cell")]
        metadata = latest(instance, "gemm_runs", f"{FP16}|{key}").metadata
        events = instance.all_logs(run.run_id, of_type=dg.DagsterEventType.ASSET_CHECK_EVALUATION)
        for _ in range(2):
            definitions = build_definitions(bench.root)
            tick = definitions.resolve_sensor_def("inbox")(dg.build_sensor_context(instance, definitions=definitions))
            assert tick.skip_message == "Nothing is new."
        [drawn] = instance.fetch_observations(dg.AssetKey("gemm_runs"), limit=5).records
    assert key.startswith("GPU-0-a-b-")
    assert (metadata["dagster/row_count"].value, len(metadata["preview"].records)) == (2, 2)
    assert "tile_m" in [column.name for column in metadata["dagster/column_schema"].schema.columns]
    assert base64.b64decode(drawn.asset_observation.metadata["roofline"].value.partition(",")[2][:-1])[:4] == b"\x89PNG"
    checks = [event.dagster_event.event_specific_data for event in events]
    assert {check.check_name for check in checks if not check.passed} == {"files_are_read", "results_are_below_peak"}
    assert {check.check_name for check in checks} >= {"architectures_agree", "results_are_usable"}
    assert bench.rows("SELECT device, dagster_run_id FROM materializations") == [("GPU 0|a,[b]", run.run_id)]
    assert click(bench, ["gemm_training_set"], f"{FP16}|{key}").success
    assert [path.name for path in (bench.root / "exports/gemm_training_set").iterdir()] == [key]


def test_a_backfill_builds_each_partition_and_the_asset_names_the_empty_ones(bench):
    bench.drop("a/x.log", log(64, 96))
    bench.drop("b/y.log", record(96, printed=("0.00", "0.00", "0.00")))
    bench.cli("ingest")
    assert click(bench, ["gemm_runs", "gemm_training_set"], f"{FP16}|a", f"{FP16}|b").success
    built = "SELECT partition, n_rows FROM materializations WHERE asset = 'gemm_training_set' ORDER BY 1"
    assert bench.rows(built) == [(f"{FP16}|a", 2), (f"{FP16}|b", 0)]
    with open_instance(bench.lab) as instance:
        metadata = latest(instance, "gemm_training_set").metadata
    assert (metadata["dagster/row_count"].value, metadata["partitions with no rows"].value) == (2, f"b / {FP16}")


def test_one_partitions_failure_spares_the_others_and_a_failed_publish_fails_the_run(bench, monkeypatch):
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", log(64, 96))
    write = training_set.write_training_set

    def fussy(results, profile, path):
        if profile["device"] == "a":
            raise OSError(28, "No space left on device")
        return write(results, profile, path)

    monkeypatch.setattr(training_set, "write_training_set", fussy)
    assert f"a / {FP16}: [Errno 28] No space left" in bench.cli("materialize", status=1).err
    assert bench.rows("SELECT device FROM materializations WHERE asset = 'gemm_training_set'") == [("b",)]
    monkeypatch.undo()
    monkeypatch.setattr("hwassets.lab.warehouse.publish._show_master", lambda *_: 1 / 0)
    assert not click(bench, ["gemm_training_set"], f"{FP16}|a").success


def test_materialize_skips_what_is_up_to_date_and_says_why_it_builds_the_rest(bench, monkeypatch):
    bench.drop("a/x.log", log(64))
    bench.drop("b/y.log", log(96))

    def reasons(*arguments):
        printed = bench.cli("materialize", "--verbose", *arguments).out
        return [line for line in printed.splitlines() if line.startswith("building")]

    def line(device, reason):
        return f"building gemm_training_set [{device} / {FP16}]: {reason}"

    assert reasons() == [line(device, "it has not been built") for device in "ab"]
    os.utime(bench.root / "inbox/a/x.log")
    assert reasons() == []
    bench.drop("b/y.log", log(96, 128))
    assert reasons() == [line("b", f"gemm_runs [b / {FP16}] changed")]
    monkeypatch.setattr(
        provenance, "_version", lambda name: "99" if name == "duckdb" else provenance.metadata.version(name)
    )
    [reason] = reasons("gemm_training_set", "--device", "a")
    assert reason.endswith("to 99")
    monkeypatch.undo()
    monkeypatch.setattr(training_set, "VERSION", 0)
    assert reasons("--device", "b") == [line("b", "its code changed")]
    assert reasons("gemm_training_set", "--device", "b", "--force") == [line("b", "it was asked for")]
    bench.configure("regressions.main_branches = ['trunk']")
    assert reasons("--device", "b") == [line("b", "the setting main_branches changed")]
    assert "the assets are" in bench.cli("materialize", "gem_runs", status=2).err
    assert "it has a, b" in bench.cli("materialize", "--device", "c", status=2).err


def test_the_training_set_is_what_train_py_needs(bench):
    small = (512, 512, 512)
    os.utime(bench.drop("a/old.log", record(64, small, ms=0.002)), (1, 1))
    invalid = record(96, printed=("0.00", "0.00", "0.00"))
    bench.drop("a/new.log", record(64, small, ms=0.004) + invalid + record(name="gemm_universal_novel"))
    bench.drop("a/rocminfo.txt", rocminfo())
    bench.drop("a/unknown.log", "Implementation: gemm_universal\n" + record(name="novel"))
    assert "leaves out 1 row whose" in bench.cli("materialize").out
    [path] = (bench.root / "exports/gemm_training_set/a").iterdir()
    frame = pd.read_parquet(path)
    assert frame[["tile_m", "measured_tflops", "arch", "hw_num_cus", "vec_a"]].to_numpy().tolist() == [
        [64, 67.11, "gfx942", 304, 0]
    ]
    assert frame["latency_ms"].tolist() == pytest.approx([0.004], rel=1e-4)
    assert not frame.isna().any().any()
    assert not any(isinstance(dtype, pd.CategoricalDtype) for dtype in frame.dtypes)
    assert "dropped gemm_training_set" in bench.cli("forget", "new.log").out
    assert not path.exists()


def test_a_build_fails_while_its_own_input_fails_a_check(bench):
    bench.configure("devices.a.peak_tflops.fp16 = 1")
    bench.drop("a/x.log", log(64, ms=0.001))
    bench.drop("b/y.log", log(96))
    for _ in range(2):
        assert "results_are_below_peak" in bench.cli("materialize", "gemm_training_set", status=1).err
    bench.cli("materialize", "gemm_training_set", "--device", "b")


def test_a_mistyped_device_leaves_the_grid(bench):
    bench.cli("ingest", bench.drop("x.log", log(64)), "--device", "typo")
    bench.cli("relabel", "x.log", "--device", "right")
    with open_instance(bench.lab) as instance:
        assert instance.get_dynamic_partitions("cktile_cell") == [f"{FP16}|right"]


def test_a_labs_own_mart_is_an_asset_and_a_broken_one_fails_alone(bench):
    marts = bench.root / "sql/marts"
    (marts / "mine.sql").write_bytes(
        "-- It's mine.\r\n-- top: The best.\r\nSELECT max(m) AS top FROM gemm_best;".encode("utf-16")
    )
    (marts / "broken.sql").write_text("SELECT nothing FROM gemm_runs")
    (marts / "sneaky.sql").write_text("SELECT 1; DROP TABLE gemm_runs")
    (marts / "gemm_runs.sql").write_text("SELECT 1")
    (marts / "hen.sql").write_text("FROM egg")
    (marts / "egg.sql").write_text("FROM hen")
    assert "broken.sql" in bench.cli("ingest", bench.drop("a/x.log", log(64))).err
    assert (bench.value("FROM mine"), bench.value("SELECT count(*) FROM gemm_runs")) == (1024, 1)
    with open_instance(bench.lab) as instance:
        assert latest(instance, "mine").metadata["dagster/row_count"].value == 1
        instance.wipe_assets([dg.AssetKey("mine")])
    assert bench.cli("status").out.count(".sql: ") == 5
    settle(bench)
    assert statuses(bench, ["mine"]) == {("mine", None): "FRESH"}


def test_the_sensor_asks_for_one_run_and_backs_off_if_it_fails(bench):
    definitions = build_definitions(bench.root)
    sensor, job = definitions.resolve_sensor_def("inbox"), definitions.resolve_job_def("ingest")
    bench.drop("a/x.log", log(64))
    bench.ingest()  # committed and published, as if its run had died before telling Dagster
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance, definitions=definitions)
        request = sensor(context)
        assert "tried again" in sensor(context).skip_message
        assert job.execute_in_process(request.run_config, instance=instance).success
        assert instance.get_materialized_partitions(dg.AssetKey("gemm_runs")) == {f"{FP16}|a"}
        assert sensor(context).skip_message == "Nothing is new."
        bench.drop("a/y.log", log(96))
        assert isinstance(sensor(context), dg.RunRequest)
        bench.configure("[sensr]")
        with pytest.raises(dg.Failure, match="did you mean 'sensor'"):
            sensor(context)


def test_a_run_whose_process_died_is_marked_failed(bench):
    with open_instance(bench.lab) as instance:
        alive, dead = (instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED)) for _ in range(2))
        claim_run(instance, alive.run_id)
        [(tag, owner)] = instance.get_run_by_id(alive.run_id).tags.items()
        instance.add_run_tags(dead.run_id, {tag: owner.replace(alive.run_id, dead.run_id) + "9"})
        fail_dead_runs(instance)
        assert [instance.get_run_by_id(run.run_id).is_failure for run in (alive, dead)] == [False, True]


def test_a_run_that_is_not_ours_is_never_failed(bench, monkeypatch):
    monkeypatch.setattr("hwassets.defs.instance.run_claims._UNCLAIMED_SECONDS", -1)
    with open_instance(bench.lab) as instance:
        runs = [
            instance.add_run(dg.DagsterRun("ingest", status=dg.DagsterRunStatus.STARTED, tags=tags))
            for tags in ({}, OUR_RUN)
        ]
        fail_dead_runs(instance)
        assert [instance.get_run_by_id(run.run_id).is_failure for run in runs] == [False, True]


def test_ranges_cover_exactly_the_wanted_partitions():
    grid = list(itertools.starmap(Partition, itertools.product("cab", "zxwy")))
    with dg.DagsterInstance.ephemeral() as instance:
        for name, keys in GRID.keys(grid).items():
            instance.add_dynamic_partitions(name, sorted(keys))
        assert len(GRID.ranges(instance, grid)) == 1
        for seed in range(20):
            wanted = random.Random(seed).sample(grid, 1 + seed % 11)
            covered = [
                GRID.partition(key, grid) for ends in GRID.ranges(instance, wanted) for key in _keys_in(instance, ends)
            ]
            assert sorted(covered) == sorted(wanted)


def _keys_in(instance, ends):
    from dagster._core.definitions.partitions.context import partition_loading_context

    with partition_loading_context(dynamic_partitions_store=instance):
        return GRID.definition().get_partition_keys_in_range(dg.PartitionKeyRange(*ends))
