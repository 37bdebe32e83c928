import onnx
import pytest

from hwassets.host.children import ChildFailed, run_child
from hwassets_tests.models.onnx_files import LIGHT, dense, endless

SETTINGS = '[models]\ndevices = ["cpu"]\nbenchmark_seconds = 0.05\n'


def test_the_light_networks_are_catalogued_and_resnet_is_benchmarked(bench):
    bench.configure(SETTINGS)
    paths = sorted(LIGHT.glob("light_*.onnx"))
    bench.ingest(*paths)
    expected = [(path.stem, len(onnx.load(path).graph.node)) for path in paths]
    assert (bench.rows("SELECT name, n_nodes FROM onnx_models ORDER BY 1"), len(paths)) == (expected, 9)
    # As torchvision's tables give them; ResNet's count here has the running statistics too.
    assert bench.rows(
        "SELECT round(n_parameters / 1e6, 1), round(macs / 1e9, 2) FROM onnx_models "
        "WHERE name IN ('light_resnet50', 'light_vgg19') ORDER BY name"
    ) == [(25.6, 4.09), (143.7, 19.63)]
    assert bench.value("SELECT n_nodes FROM onnx_operators WHERE name = 'light_resnet50' AND op_type = 'Conv'") == 53
    for again in ([], ["--remeasure"], []):
        bench.cli("materialize", "onnx_benchmarks", "--config", "light_resnet50", *again)
    sane = "0 < latency_p50_ms AND latency_p50_ms <= latency_p99_ms AND peak_memory_mib > idle_memory_mib + 90"
    assert bench.rows(f"SELECT origin, {sane} FROM onnx_benchmarks") == [("measured", True)] * 2


def test_external_data_is_part_of_the_source_and_must_be_whole_and_inside_its_folder(bench):
    bench.configure(SETTINGS)
    for name in ("whole", "lacking", "cut", "outside"):
        folder = bench.drop(f"{name}/model.onnx", "").parent
        onnx.save(dense((name, 300)), folder / "model.onnx", save_as_external_data=True, location="w.bin")
    (bench.root / "inbox/lacking/w.bin").unlink()
    bench.drop("cut/w.bin", b"\1" * 100)
    climbing = onnx.load(folder / "model.onnx", load_external_data=False)
    climbing.graph.initializer[0].external_data[0].value = "../whole/w.bin"
    bench.drop("outside/model.onnx", climbing.SerializeToString())
    (folder / "w.bin").unlink()
    bench.drop("short.onnx", dense().SerializeToString()[:-500])
    assert [outcome.message for outcome in bench.ingest()] == [
        "its external data 'w.bin' is cut short",
        "its external data 'w.bin' is missing; put it beside the model",
        "its external data '../whole/w.bin' is outside its folder",
        "it is a cut or damaged ONNX model",
        None,
    ]
    assert bench.rows("SELECT name, n_parameters, macs FROM onnx_models") == [("whole.model", 1500, 1500)]
    bench.cli("materialize", "onnx_benchmarks")
    assert bench.value("SELECT inputs FROM onnx_benchmarks") == {"x": "float32[1, 300]"}


def test_a_model_that_hangs_or_fails_fails_alone_and_a_dynamic_axis_is_never_guessed(bench):
    settings = f"{SETTINGS}time_limit_s = 4\n"
    bench.configure(settings)
    broken = dense()
    broken.graph.node[1].op_type = "NoSuchThing"
    for name, model in (("endless", endless()), ("broken", broken), ("long", dense(("batch", "length", 300)))):
        bench.drop(f"{name}.onnx", model.SerializeToString())
    printed = bench.cli("materialize", "onnx_benchmarks", status=1)
    assert "cpu / endless: it was stopped at the time limit of 4 s" in printed.err
    assert "NoSuchThing" in printed.err
    assert "the axis 'length' of x is dynamic" in printed.out
    bench.configure(f"{settings}axes = {{ length = 7, batch = 2 }}\n")
    bench.cli("materialize", "onnx_benchmarks", "--config", "long")
    assert bench.rows("SELECT name, inputs FROM onnx_benchmarks") == [("long", {"x": "float32[2, 7, 300]"})]


def test_a_crash_is_named():
    with pytest.raises(ChildFailed, match="SIGSEGV"):
        list(run_child("ctypes:string_at", (0,), 60))
