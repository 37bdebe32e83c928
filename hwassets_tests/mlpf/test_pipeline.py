import json

import pytest

from hwassets.mlpf.event_sets import write_event_set
from hwassets.mlpf.readers.experiments import architecture_of
from hwassets.mlpf.settings import MlpfSettings
from hwassets.mlpf.training import train
from hwassets_tests.mlpf.experiments import write_experiment
from hwassets_tests.support.dagster_runs import click
from hwassets_tests.support.forks import Command
from hwassets_tests.support.samples import SAMPLES

QUICK = '[mlpf]\nprofile = "quick"\ntoy_elements = 16\nvalidation_events = { cpu = 2 }\n'


def test_training_learns_and_a_resumed_run_ends_on_the_same_losses(tmp_path):
    plan = MlpfSettings(profile="quick", steps=40, toy_elements=32).plan("linear")
    write_event_set(plan.data, tmp_path, tmp_path / "events")
    *_, history = train(plan.architecture, plan.training, tmp_path / "events", tmp_path)
    assert history["40"]["valid"]["Total"] < 0.6 * history["0"]["valid"]["Total"]
    last = tmp_path / "checkpoint-40.pth"
    last.write_bytes(last.read_bytes()[:1000])
    first, *_, again = train(plan.architecture, plan.training, tmp_path / "events", tmp_path)
    assert (first, again) == ("resuming from step 20", history)


def test_a_killed_training_resumes_and_a_changed_config_rebuilds_only_itself(bench):
    settings = f"{QUICK}steps = 150\ncheckpoint_every = 50\n"
    bench.configure(settings)
    arguments = ["materialize", "mlpf_checkpoint", "--config", "linear"]
    with Command(bench, *arguments, "--verbose") as process:
        assert any("step 50 of 150: validation" in line for line in process.stdout)
        process.kill()
    assert "resuming from step" in bench.cli(*arguments, "--verbose").err
    steps = "SELECT list(step ORDER BY step) FROM training_history WHERE split = 'valid' AND metric = 'Total'"
    assert bench.value(steps) == [0, 50, 100, 150]
    assert bench.rows("SELECT step, origin FROM checkpoints ORDER BY 1") == [(n, "synthetic") for n in (50, 100, 150)]
    assert not list(bench.lab.paths.cache.glob("training/*/"))

    bench.configure(f'{settings}[mlpf.configs.standard]\nsteps = 3\n[mlpf.configs.mine]\nlayer = "linear"\n')
    assert bench.cli(*arguments).out == "0 partitions built, 2 up to date\n"
    assert "mlpf_checkpoint [mine]: it has not been built" in bench.cli("status").out
    bench.configure(f"{settings}[mlpf.configs.linear]\nnum_heads = 1\n")
    status = bench.cli("status").out
    assert "mlpf_checkpoint [linear]: the setting num_heads changed" in status
    assert "mlpf_events [linear]" not in status


def test_the_launchpad_overrides_the_settings_and_a_missing_gpu_is_no_cpu(bench):
    bench.configure(QUICK)
    bench.cli("ingest")
    ops = {"mlpf_events": {"config": {"n_train": 7}}, "mlpf_checkpoint": {"config": {"steps": 2}}}
    assert click(bench, list(ops), "linear", ops=ops).success
    assert bench.value("SELECT n_events FROM mlpf_events WHERE split = 'train'") == 7
    assert bench.value("SELECT step FROM checkpoints") == 2
    bench.configure(f'{QUICK}train_device = "cuda:63"\n')
    assert "cuda:63, which this host" in bench.cli("materialize", "mlpf_checkpoint", "--config", "linear", status=1).err


def test_an_imported_experiment_is_validated_without_training(bench):
    bench.configure('[models]\ndevices = ["cpu", "cuda:63"]\n[mlpf.configs.run7]\ntoy_elements = 16\nn_test = 3\n')
    write_experiment(bench.root / "inbox/run7", "standard")
    printed = bench.cli("materialize")
    assert "validation loss" not in printed.err
    assert bench.rows("SELECT kind, status FROM sources") == [("mlpf_experiment", "ok")]
    assert bench.rows("SELECT variant, passed, n_ok, valid_loss, origin FROM onnx_parity ORDER BY 1") == [
        (variant, passed, 3 if passed else 0, 3.5, "synthetic")
        for variant, passed in (
            *(("ONNX_FLASH_FP16", None), ("ONNX_FLASH_FP32_FP16", None), ("ONNX_MATH_FP16", True)),
            *(("ONNX_MATH_FP32", True), ("PT_FLASH_FP16", None), ("PT_MATH_FP16", None), ("PT_MATH_FP32", True)),
        )
    ]
    assert bench.value("SELECT count(runtime_ms) FROM onnx_validation WHERE status <> 'ok' OR device <> 'cpu'") == 0
    assert "no GPU" in bench.value("SELECT DISTINCT note FROM materializations WHERE device = 'cuda:63'")
    assert bench.rows("SELECT verdict, latency_ms > 0 FROM model_candidates WHERE target = 'cpu'") == [("passed", True)]
    assert "inbox/run7" in bench.cli("lineage", "runtime_scaling/cpu").out
    folder = bench.root / "exports/onnx_validation/cpu"
    assert (folder / "plots/runtime_scaling_summary.png").read_bytes().startswith(b"\x89PNG")
    assert len(json.loads((folder / "run7/summary.json").read_text())["scenarios"]["ONNX_MATH_FP32"]) == 3
    bench.ingest(folder / "run7/summary.json", device="elsewhere")
    mae = "SELECT mae FROM onnx_parity WHERE variant = 'ONNX_MATH_FP16' AND origin = 'synthetic'"
    assert [value for (value,) in bench.rows(mae)] == pytest.approx([bench.rows(mae)[0][0]] * 2)


def test_an_experiment_keeps_its_good_files_when_one_is_cut(bench):
    write_experiment(bench.root / "inbox/run")
    whole = (bench.root / "inbox/run/checkpoints/checkpoint-05.pth").read_bytes()
    bench.drop("run/checkpoints/checkpoint-09.pth", whole[:5000])
    [outcome] = bench.ingest()
    assert (outcome.status, "checkpoint-09.pth: it is a cut" in str(outcome.problems[0])) == ("partial", True)
    assert bench.rows("SELECT step, exportable FROM checkpoints") == [(5, True)]
    bench.drop("run/history/step_9.json", '{"train": {"Total": NaN}, "valid": {"Total": 1.5}}')
    bench.ingest()
    totals = "SELECT step, value FROM training_history WHERE metric = 'Total' ORDER BY step, split"
    assert bench.rows(totals) == [(5, 2.5), (5, 3.5), (9, None), (9, 1.5)]


@pytest.mark.samples
def test_upstreams_files_give_their_stated_values(bench, tmp_path):
    bench.ingest(*(path for path in (SAMPLES / "mlpf/oracle").iterdir()), SAMPLES / "mlpf/real/history_2022_tf")
    assert bench.value("SELECT count(*) FROM sources WHERE status <> 'ok'") == 0
    assert bench.rows("SELECT config, n_values, exportable FROM checkpoints ORDER BY 1") == [
        ("7e8a7104-attention", 16993, False),
        ("v3.0.0-attention", 19937, True),
        ("v3.1.0-attention", 20001, True),
        ("v3.1.0-gnn_lsh", 22593, True),
        ("v3.1.0-linear", 20001, True),
    ]
    losses = "SELECT list(value ORDER BY epoch) FROM training_history WHERE split = 'valid' AND metric = 'loss'"
    assert bench.value(losses)[::24] == pytest.approx([3.143779, 2.277396], abs=1e-6)
    assert bench.rows("SELECT config, passed, mae FROM onnx_parity WHERE variant = 'ONNX_MATH_FP32' ORDER BY 1") == [
        ("v3.1.0-attention", True, pytest.approx(9.3e-8, rel=0.01)),
        ("v3.1.0-gnn_lsh", False, pytest.approx(0.37, abs=0.005)),
    ]
    assert bench.value("SELECT count(reported_memory_mib) FROM onnx_validation") == 15
    for name in ("v3.1.0-gnn_lsh", "v3.0.0-attention"):  # the pickle alone says the same
        (tmp_path / "model_kwargs.pkl").write_bytes((SAMPLES / f"mlpf/oracle/{name}/model_kwargs.pkl").read_bytes())
        assert architecture_of(tmp_path) == architecture_of(SAMPLES / "mlpf/oracle" / name)
