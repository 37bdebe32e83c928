from collections import defaultdict

import pytest

from hwassets_tests.models.summary_files import summary
from hwassets_tests.support.samples import SAMPLES


def test_the_fastest_is_the_fastest_that_passed_on_the_most_events(bench):
    variants = {
        "PT_MATH_FP32": [(10, 0.010, 0), (20, 0.040, 0)],
        "ONNX_MATH_FP32": [(10, 0.001, 0.37), (20, 0.002, 1e-7)],
        "ONNX_MATH_FP16": [(10, 0.001, 1e-3), (20, None, None)],
        "PT_FLASH_FP16": [(10, 0.004, 1e-3), (20, 0.006, 1e-3)],
    }
    for device in ("cuda", "cpu"):
        bench.drop(f"node/onnx_validation/{device}/standard/summary.json", summary(device, **variants))
        bench.drop(f"node/onnx_validation/{device}/plots/x.png", "a plot")
    assert "float32_matches_pytorch failed" in bench.cli("ingest").err
    assert bench.rows(
        "SELECT device, variant, passed, is_fastest, mean_runtime_ms, n_oom FROM onnx_parity ORDER BY ALL"
    ) == [
        ("cpu", "ONNX_MATH_FP16", True, False, 1, 1),
        ("cpu", "ONNX_MATH_FP32", False, False, 1.5, 0),
        ("cpu", "PT_FLASH_FP16", None, False, None, 0),
        ("cpu", "PT_MATH_FP32", True, True, 25, 0),
        ("cuda", "ONNX_MATH_FP16", True, False, 1, 1),
        ("cuda", "ONNX_MATH_FP32", False, False, 1.5, 0),
        ("cuda", "PT_FLASH_FP16", True, True, 5, 0),
        ("cuda", "PT_MATH_FP32", True, False, 25, 0),
    ]
    assert bench.rows("SELECT DISTINCT config, hardware, train_loss FROM onnx_validation ORDER BY ALL") == [
        ("standard", "Some CPU", 2.5),
        ("standard", "Some GPU", 2.5),
    ]
    fit = "SELECT ms_per_element, intercept_ms, exponent FROM onnx_scaling WHERE device = 'cpu' AND variant LIKE 'PT%'"
    assert bench.rows(fit) == [pytest.approx((3, -20, 2))]


def test_the_first_layout_has_no_errors_so_nothing_passes(bench):
    bench.drop("a100/linear/summary.json", summary(None, ONNX_MATH_FP32=[(10, 0.5, None), (20, "fast", None)]))
    [outcome] = bench.ingest()
    assert str(outcome.problems[0]) == "entry 1 of ONNX_MATH_FP32: runtime is 'fast', not a number"
    assert bench.rows("SELECT device, config, passed, is_fastest, mean_runtime_ms FROM onnx_parity") == [
        ("a100", "linear", None, False, 500)
    ]


@pytest.mark.samples
def test_the_fit_gives_the_known_exponents_of_real_gpu_timings(bench):
    batches = defaultdict(list)
    for path in (SAMPLES / "mlpf/real/gpu_timing_2023").iterdir():
        for batch, size, seconds in map(str.split, path.read_text().splitlines()):
            batches[f"batch{batch}"].append((int(size), float(seconds), 0))
    bench.drop("gpu/gnn/summary.json", summary(**batches))
    bench.ingest()
    exponents = dict(bench.rows("SELECT variant, exponent FROM onnx_scaling"))
    assert (exponents["batch1"], exponents["batch16"]) == pytest.approx((0.499, 1.005), abs=1e-3)


def test_an_event_with_no_time_or_no_error_keeps_its_variant_from_passing(bench):
    good = (10, 0.5, 1e-7)
    bench.drop("x.json", summary(ONNX_MATH_FP32=[good, (20, 0, 5)], ONNX_MATH_FP16=[good, (20, 0.5, None)]))
    bench.ingest()
    assert bench.rows("SELECT passed FROM onnx_parity ORDER BY variant") == [(None,), (False,)]
