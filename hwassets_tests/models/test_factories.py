import shutil
import threading

from hwassets.defs.instance.opening import open_instance
from hwassets.host.lock import host_lock
from hwassets_tests.models.factories import TROUBLE
from hwassets_tests.support.dagster_runs import click, latest


def test_the_documented_factory_is_exported_validated_and_plotted(bench, request):
    example = shutil.copy(request.config.rootpath / "docs/examples/tagger.py", bench.root)
    page = (request.config.rootpath / "docs/models.md").read_text()
    bench.configure("[models.factories.tagger]" + page.partition("[models.factories.tagger]")[2].partition("```")[0])
    bench.cli("materialize")
    assert bench.rows("SELECT variant, n_ok, origin FROM onnx_parity WHERE passed AND device = 'cpu' ORDER BY 1") == [
        (variant, 4, "measured") for variant in ("ONNX_MATH_FP16", "ONNX_MATH_FP32", "PT_MATH_FP32")
    ]
    assert bench.value("SELECT n_parameters FROM onnx_models WHERE name LIKE '%fp32'") == 9 * 64 + 65 * 3
    assert bench.value("SELECT count(*) FROM onnx_scaling WHERE device = 'cpu' AND n_events = 4") == 3
    with open_instance(bench.lab) as instance:
        assert "image/png" in latest(instance, "runtime_scaling", "cpu").metadata["runtime_scaling_summary"].value
    assert bench.cli("materialize").out.startswith("0 partitions built")
    with (bench.root / example).open("a") as file:
        file.write("# changed\n")
    assert "onnx_export [tagger]: the setting tagger.py:build changed" in bench.cli("status").out
    assert not click(bench, ["onnx_validation"], "tagger|cpu").success  # its ONNX files are of the older model


def test_wrong_outputs_and_a_lack_of_memory_are_results(bench):
    (bench.root / "trouble.py").write_text(TROUBLE)
    factories = (
        '[models.factories.t]\nfactory = "trouble.py:build"\n[models.factories.u]\nfactory = "trouble.py:nope"\n'
    )
    bench.configure(f'[models]\ndevices = ["cpu"]\nmemory_limit_mib = 500\n{factories}')
    printed = bench.cli("materialize", "onnx_parity", status=1)
    assert "float32_matches_pytorch failed" in printed.err
    assert "has no attribute 'nope'" in printed.err
    rows = "SELECT size, status, mae, n_nonfinite FROM onnx_validation WHERE variant = '{}' ORDER BY size"
    assert bench.rows(rows.format("PT_MATH_FP32"))[3] == (9, "oom", None, None)
    assert bench.rows(rows.format("ONNX_MATH_FP32")) == [
        *((2, "ok", 0, 0), (3, "ok", None, 3), (4, "ok", 1, 0), (9, "ok", None, None))
    ]
    assert bench.value("SELECT passed FROM onnx_parity WHERE variant = 'ONNX_MATH_FP32'") is False


def test_a_measurement_waits_for_other_work_on_the_host():
    order, waiting = [], threading.Event()

    def measure():
        with host_lock(True, lambda _: waiting.set()):
            order.append("measured")

    with host_lock(False), host_lock(False):
        (thread := threading.Thread(target=measure)).start()
        assert waiting.wait(60)
        order.append("worked")
    thread.join()
    assert order == ["worked", "measured"]


LARGE = """
import onnx, torch
from hwassets.models import Subject

def build():  # the exporter writes its weights beside the file, as it does past 2 GB
    plain = torch.onnx.export
    def export(*given, f, **more):
        plain(*given, f=f, **more)
        onnx.save(onnx.load(f), f, save_as_external_data=True, all_tensors_to_one_file=False, size_threshold=0)
    torch.onnx.export = export
    return Subject.of(torch.nn.Linear(4, 3), [{"input": torch.randn(2, 4)}])
"""


def test_an_export_with_external_data_is_stored_and_validated_with_it(bench):
    (bench.root / "large.py").write_text(LARGE)
    bench.configure('models = { devices = ["cpu"], factories.large.factory = "large.py:build" }')
    bench.cli("materialize", "onnx_validation")
    assert bench.rows("SELECT exporter, external_data, n_parameters FROM onnx_models") == [("tracing", True, 15)] * 2
    assert bench.value("SELECT count(*) FROM onnx_parity WHERE passed") == 3
    assert len(list((bench.root / "exports/onnx/large/model_math_fp32").iterdir())) == 3
