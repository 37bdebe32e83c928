import numpy as np

from hwassets.definitions import build_definitions
from hwassets.defs import internals
from hwassets.defs.events.previews import _choices, preview_rows
from hwassets.defs.instance.opening import open_instance
from hwassets.lab.warehouse.publish import published
from hwassets_tests.models.factories import TROUBLE
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.support.dagster_runs import latest

BUILT = "SELECT DISTINCT asset, config FROM materializations WHERE asset <> 'onnx_models'"


def launch(bench, job, partition):
    bench.cli("ingest")
    with open_instance(bench.lab) as instance:
        definition = build_definitions(bench.root).resolve_job_def(job)
        return definition.execute_in_process(instance=instance, partition_key=partition, raise_on_error=False)


def test_one_job_takes_one_model_to_every_target_and_the_preview_shows_each_kind(bench):
    bench.configure('models = { devices = ["cpu"], benchmark_seconds = 0.02 }\ntoolchain.calibration.net = "x.npz"')
    np.savez(bench.root / "x.npz", x=np.random.default_rng(0).normal(size=(8, 300)).astype(np.float32))
    bench.drop("net.onnx", dense((1, 300)).SerializeToString())
    bench.drop("other.onnx", dense((2, 300)).SerializeToString())
    assert launch(bench, "model_to_every_target", "net").success
    built = bench.rows(BUILT)
    assert {config.partition("-")[0] for _, config in built} == {"net"}
    assert {asset for asset, _ in built} == {
        *("onnx_benchmarks", "onnx_profile", "pim_compiled", "pim_estimates", "pim_simulations"),
        *("toolchain_fit", "quantisation_previews"),
    }
    with open_instance(bench.lab) as instance:
        preview = latest(instance, "model_targets").metadata["preview"]
    rows = [record.data for record in preview.records]
    assert [(row["model"], row["target"]) for row in rows[:3]] == [("net", "cpu"), ("net", "arch-a"), ("net", "kdp520")]
    assert preview.schema.columns[2].name == "latency_ms"


def failures(result):
    return {
        event.step_key: event.step_failure_data.user_failure_data.description
        for event in result.get_step_failure_events()
    }


def test_a_job_fails_while_a_check_fails_on_its_own_config_and_shows_each_step(bench):
    (bench.root / "trouble.py").write_text(TROUBLE.replace("(2, 3, 4, 9)", "(2, 4)"))
    (bench.root / "sound.py").write_text(TROUBLE.replace("(2, 3, 4, 9)", "(2,)").replace("== 2", "> 0"))
    factories = '{ t.factory = "trouble.py:build", s.factory = "sound.py:build", u.factory = "sound.py:absent" }'
    bench.configure(f'models = {{ devices = ["cpu"], factories = {factories} }}')
    for _launch in ("that builds", "that has nothing to build"):
        [(step, cause)] = failures(launch(bench, "train_and_validate", "t")).items()
        assert "marts_and_checks" in step
        assert "the check float32_matches_pytorch failed" in cause
    assert "float32_matches_pytorch" in bench.cli("materialize", "onnx_validation", "--config", "t", status=1).err
    assert {config for _, config in bench.rows(BUILT)} == {"t", None}

    sound = launch(bench, "train_and_validate", "s")
    outputs = {
        event.step_key: event.step_output_data.metadata for event in sound.all_events if event.is_successful_output
    }
    [(step, export)] = [pair for pair in outputs.items() if "onnx_export" in pair[0]]
    [built] = export["built"].records
    assert failures(sound) == {}
    assert export["outcome"].value == f"1 partition built, with {built.data['rows']} rows"
    child = bench.value("SELECT dagster_run_id FROM materializations WHERE asset = 'onnx_export' AND config = 's'")
    assert (step, child) in links(bench, sound.run_id)
    assert links(bench, child) == [(None, sound.run_id)]

    assert "absent" in "".join(failures(launch(bench, "train_and_validate", "u")).values())


def links(bench, run_id):
    with open_instance(bench.lab) as instance:
        events = [event for event in internals.events_of(instance, run_id) if event.is_engine_event]
    return [(e.step_key, link.run_id) for e in events if (link := e.engine_event_data.metadata.get("run"))]


def test_every_preview_names_columns_that_exist(bench):
    with published(bench.lab) as (database, _):
        assert [preview_rows(database, name) for name in _choices()] == [[]] * len(_choices())
