"""What a run from the UI can reach."""

import dagster as dg
import pytest

from hwassets.definitions import build_definitions, defs
from hwassets.defs import internals
from hwassets.defs.instance.opening import open_instance
from hwassets.defs.instance.run_claims import OUR_RUN
from hwassets.defs.launchpad import config_faults, option_faults
from hwassets.mlpf.assets.training import MlpfEvents
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.dagster_runs import click, settle


@pytest.fixture
def private(tmp_path):
    (folder := tmp_path / "watched-not").mkdir()
    (folder / "x.log").write_text(log(32))
    return folder


def test_the_launchpad_reaches_the_inbox_and_watched_folders_and_the_command_line_anywhere(bench, tmp_path, private):
    (watched := tmp_path / "watched").mkdir()
    (watched / "x.log").write_text(log(64))
    bench.configure(f'[[watch]]\npath = "{watched}"\n[[watch]]\npath = "."\n')
    bench.drop("gpu/x.log", log(128))
    (linked := bench.root / "inbox/linked").mkdir()
    (linked / "folder").symlink_to(private)
    bench.lab.paths.ui_token.write_text("secret")
    job = build_definitions(bench.root).resolve_job_def("ingest").get_subset(asset_selection={dg.AssetKey("sources")})

    def failure(*paths):
        config = {"ops": {"sources": {"config": {"paths": list(map(str, paths))}}}}
        with open_instance(bench.lab) as instance:
            # These are the tags that the command line's runs have.
            result = job.execute_in_process(config, instance=instance, tags=OUR_RUN, raise_on_error=False)
        return internals.failure_causes(result.all_events).get("sources")

    for path in (private.as_uri(), "inbox/../../watched-not/x.log", linked / "folder/x.log", linked, ".ui-token"):
        assert "leads out of the inbox and the watched folders" in failure("inbox/gpu", path)
    assert f"{private} leads out" in failure(private)  # and names nothing in it
    assert not bench.lab.state().sources

    assert failure("inbox/gpu", watched) is None
    assert bench.rows("SELECT tile_m FROM gemm_runs ORDER BY 1") == [(64,), (128,)]
    bench.cli("ingest", private)
    assert bench.rows("SELECT tile_m FROM gemm_runs ORDER BY 1") == [(32,), (64,), (128,)]


def test_the_launchpad_chooses_a_data_set_only_among_those_of_the_settings(bench, tmp_path, private):
    (sets := tmp_path / "sets").mkdir()
    (sets / "linked").mkdir()
    (private / "a.parquet").touch()
    (sets / "linked/a.parquet").symlink_to(private / "a.parquet")
    bench.configure(f'[mlpf.configs.standard]\ndataset = "{sets}"\n')

    (sets / "clic").mkdir()
    (sets / "clic/a.parquet").touch()

    def fault(dataset):
        return option_faults(bench.lab, MlpfEvents(), {"dataset": str(dataset)}).get("dataset")

    assert fault(sets / "clic") is None
    assert "holds no ArrayRecord shards" in fault(sets / "clik")
    for outside in (private, tmp_path / "absent", sets / "../watched-not", sets / "linked"):
        assert "as a `dataset` in hwassets" in fault(outside)


@pytest.mark.parametrize(
    ("step", "values", "said"),
    [
        ("onnx_validation", {"events": 0}, "events: Input should be greater than 0"),
        ("mlpf_checkpoint", {"steps": -5}, "steps: Input should be greater than 0"),
        (
            "mlpf_checkpoint",
            {"train_device": "banana"},
            "train_device: write cpu, cuda, or cuda with a number, such as cuda:1",
        ),
        ("mlpf_events", {"detector": "atlas"}, "detector: write one of cms, clic, cld"),
        ("sources", {"paths": ["inbox/typo"]}, "paths: inbox/typo does not exist"),
        ("sources", {"device": "gpu"}, "device: name the files that it is about, under paths"),
        ("sources", {"paths": ["inbox"], "labels": ["a"]}, "labels: it has 'a', which is not of the form KEY=VALUE"),
    ],
)
def test_a_wrong_value_is_refused_in_the_launchpads_words_and_a_run_with_it_does_nothing(
    bench, monkeypatch, step, values, said
):
    monkeypatch.setenv("HWASSETS_LAB", str(bench.root))
    ops = {step: {"config": values}}
    assert list(config_faults({"ops": ops}).values()) == [said]
    partition = {"sources": None, "onnx_validation": "linear|cpu"}.get(step, "linear")
    settle(bench)
    result = click(bench, [step], partition, ops=ops)
    assert internals.failure_causes(result.all_events)[step].endswith(f"nothing was done.\n{said}")
    assert not bench.lab.state().head


def test_the_launchpad_cannot_read_the_servers_environment(bench, monkeypatch):
    monkeypatch.setenv("HWASSETS_LAB", str(bench.root))
    monkeypatch.setenv("PGPASSWORD", "s3cret")
    job, variable = defs().resolve_implicit_global_asset_job_def(), {"env": "PGPASSWORD"}
    for asset, key in (("sources", "device"), ("mlpf_events", "dataset"), ("mlpf_checkpoint", "steps")):
        with pytest.raises(dg.DagsterInvalidConfigError, match=f"Invalid scalar at path root:ops:{asset}:config:{key}"):
            dg.validate_run_config(job, {"ops": {asset: {"config": {key: variable}}}})
    resources = {"io_manager": {"config": {"base_dir": variable}}}
    assert "s3cret" not in str(dg.validate_run_config(job, {"resources": resources}))
