import numpy as np

from hwassets.definitions import build_definitions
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


def test_one_job_exports_and_validates_one_config_and_fails_with_its_cause(bench):
    (bench.root / "trouble.py").write_text(TROUBLE.replace("(2, 3, 4, 9)", "(2,)"))
    factories = 'factories = { t.factory = "trouble.py:build", u.factory = "trouble.py:absent" }'
    bench.configure(f'models = {{ devices = ["cpu"], {factories} }}')
    launch(bench, "train_and_validate", "t")
    assert {("onnx_export", "t"), ("onnx_validation", "t"), ("runtime_scaling", None)} <= set(bench.rows(BUILT))
    assert {config for _, config in bench.rows(BUILT)} == {"t", None}
    failed = launch(bench, "train_and_validate", "u")
    assert "absent" in failed.failure_data_for_node("train_and_validate_assets").user_failure_data.description


def test_every_preview_names_columns_that_exist(bench):
    with published(bench.lab) as (database, _):
        assert [preview_rows(database, name) for name in _choices()] == [[]] * len(_choices())
