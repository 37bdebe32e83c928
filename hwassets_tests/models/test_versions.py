"""Names stay with their files, and versions share a history."""

import json

import pytest

from hwassets.lab import lab as lab_module
from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import publish
from hwassets.models.assets.benchmarks import OnnxBenchmarks
from hwassets.models.assets.known_models import OnnxModel, onnx_models
from hwassets.models.assets.variants import OnnxVariants
from hwassets.spmv.assets.matrices import imported_matrices
from hwassets_tests.models.onnx_files import dense, layers
from hwassets_tests.spmv.files import SMALL


def paths(named):
    sources = {name: one.owner if isinstance(one, OnnxModel) else one.source for name, one in named.items()}
    return {name: source.added.path.split("/")[1] for name, source in sources.items()}


def test_a_forgotten_files_name_passes_to_no_other(bench):
    for number, folder in enumerate("ABC"):
        bench.drop(f"{folder}/net.onnx", layers(seed=number).SerializeToString())
        bench.drop(f"{folder}/m.mtx", SMALL + "\n" * number)
        bench.ingest()
        if folder == "B":
            forget(bench.lab, "inbox/A/")
    assert paths(onnx_models(bench.lab)) == {"net-2": "B", "net-3": "C"}
    assert paths(imported_matrices(bench.lab)) == {"m-2": "B", "m-3": "C"}
    assert bench.rows("SELECT DISTINCT config FROM onnx_operators ORDER BY 1") == [("net-2",), ("net-3",)]
    bench.ingest(bench.drop("D/net.onnx", layers(seed=0).SerializeToString()))  # the content that had it
    assert paths(onnx_models(bench.lab)) == {"net": "D", "net-2": "B", "net-3": "C"}


def test_a_name_that_an_earlier_release_passed_on_stays_where_it_is(bench, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(lab_module, "__version__", "0.6.0")
        bench.ingest(
            *(bench.drop(f"{f}/net.onnx", dense((n + 1, 300)).SerializeToString()) for n, f in enumerate("AB"))
        )
        forget(bench.lab, "A/net.onnx")
    assert paths(onnx_models(bench.lab)) == {"net": "B"}


def test_labels_reach_the_benchmarks_and_a_slower_version_is_a_regression(bench, monkeypatch):
    """The times are scripted, so that the verdicts do not depend on this machine."""
    times, asset = {"old": 10.0, "new": 20.0}, OnnxBenchmarks()

    def measure(name):
        row = {f"latency_{part}_ms": times[name] for part in ("min", "p50", "p90")}
        row |= {"inputs": {"x": "float32[1, 300]"}, "threads": 1, "caveat": "made-up inputs", "origin": "measured"}
        row["inputs_file"], row["model_source_id"] = None, onnx_models(bench.lab)[name].source_id
        monkeypatch.setattr("hwassets.models.assets.measurements.Measurement.rows", lambda *_: [row | {"name": name}])
        asset.materialize(bench.lab, Partition("cpu", name), force=True)
        publish(bench.lab)

    for name, version, model in (("new", "10", dense((2, 300))), ("old", "9", dense())):
        bench.ingest(bench.drop(f"{name}.onnx", model.SerializeToString()), labels={"version": version})
    relabel(bench.lab, "new.onnx", Assertions(labels={"version_of": "old"}))
    assert [one.config for one in asset.partitions(bench.lab) if one.device == "cpu"] == ["old", "new"]
    measure("old")
    measure("new")
    measure("old")  # it does not become the latest
    [pair] = json.loads(bench.cli("compare", "version=9", "version=10", "--format", "json").out)
    assert (pair["config"], pair["b_better_by"], pair["caveat"]) == ("old", pytest.approx(0.5), "made-up inputs")
    printed = bench.cli("check", status=1)
    assert "20 ms, where the version before took 10 (made-up inputs)" in " ".join(printed.out.split())
    relabel(bench.lab, "new.onnx", Assertions(labels={"slower": "accepted"}))
    bench.cli("check")

    forget(bench.lab, "new.onnx")
    for _ in range(4):
        measure("old")
    bench.ingest(bench.root / "inbox/new.onnx", labels={"version_of": "old"})
    measure("new")
    printed = bench.cli("check", status=1)
    assert "2.0 times as slow" in (said := printed.out + printed.err)
    assert ("(made-up inputs)" in said, "no_version_is_slower" in said) == (True, False)


def test_imported_results_and_labels_follow_a_file_that_gets_another_name(bench):
    bench.configure('[models]\ndevices = ["cpu"]\nbenchmark_seconds = 0.01\nvariants = ["optimised"]\n')
    bench.ingest(bench.drop("A/net.onnx", dense().SerializeToString()))
    bench.ingest(bench.drop("B/net.onnx", dense((2, 300)).SerializeToString()), labels={"version_of": "net"})
    OnnxVariants().materialize(bench.lab, Partition(None, "net:optimised"), force=False)
    for name in ("net", "net-2", "net:optimised"):
        OnnxBenchmarks().materialize(bench.lab, Partition("cpu", name), force=False)
    bench.cli("export", "-o", archive := bench.root / "all.tar")
    (other := bench.beside()).drop("C/net.onnx", dense((3, 300)).SerializeToString())
    other.ingest()
    assert "its net is called net-2 here" in other.cli("import", archive).err
    assert other.rows("SELECT config, batch, labels['version_of'] FROM onnx_benchmarks ORDER BY 1") == [
        ("net-2", 1, None),
        ("net-2:optimised", 1, None),
        ("net-3", 2, "net-2"),
    ]
    assert onnx_models(other.lab)["net-2:optimised"].reference.name == "net-2"
    assert other.rows("SELECT name, reference FROM model_files WHERE variant IS NOT NULL") == [
        ("net-2:optimised", "net-2")
    ]
