import json

import pytest

from hwassets_tests.gemm.ck_files import kernel, log, record, rocminfo
from hwassets_tests.gemm.tool_output import CUTLASS

BIG, SMALL = (4000, 5000, 5000), (1000, 1000, 1000)  # 200 and 2 GFLOP


def test_the_latest_result_wins_even_if_slower_or_invalid(bench):
    new = bench.drop("gpu/new.log", record(64, BIG, 0.8) + record(96, BIG, printed=("0.00", "inf", "inf")))
    old = bench.drop("gpu/old.log", record(64, BIG, 0.2) + record(96, BIG, 0.1) + record(128, BIG, 0.5))
    bench.cli("ingest", new, "--measured-at", "2026-02-01")
    bench.cli("ingest", old, "--measured-at", "2026-01-01")
    assert bench.rows("SELECT kernel_name, measured_tflops, n_kernels FROM gemm_best") == [(kernel(128), 400.0, 2)]


@pytest.mark.parametrize("labels", [{}, {"commit": "3fa9c1"}])
def test_a_limit_holds_on_the_history(bench, labels):
    bench.ingest(bench.drop("gpu/a.log", log(*range(16, 46))), labels=labels)
    assert len(bench.rows("FROM gemm_history LIMIT 10")) == 10


def test_the_share_of_peak_needs_the_devices_own_figures(bench):
    for index, device in enumerate(("profiled", "stated", "node-gfx942", "mi300x")):
        bench.drop(f"{device}/a.log", record(64 + index, BIG, 0.4))
    bench.drop("profiled/rocminfo.txt", rocminfo())
    bench.configure("[devices.stated]\npeak_tflops = { fp16 = 1000 }")
    bench.ingest()
    assert bench.rows(
        "SELECT device, arch, round(peak_tflops, 1), round(peak_fraction, 4) FROM gemm_best ORDER BY 1"
    ) == [
        ("mi300x", None, None, None),
        ("node-gfx942", "gfx942", None, None),
        ("profiled", "gfx942", 1307.4, 0.3824),
        ("stated", None, 1000.0, 0.5),
    ]


@pytest.mark.parametrize(
    ("profile", "fp16", "fp8", "bandwidth"),
    [
        (("gfx90a", "", 110, 1700), 191.5, None, None),
        (("gfx942", "AMD Instinct MI325X", 304, 2100), 1307.4, 2614.9, 6000),
        (("gfx950", "AMD Instinct MI355X", 256, 2400), 2516.6, 5033.2, 8000),
        (("gfx950", "AMD Instinct MI350X", 128, 2200), 1153.4, 2306.9, None),
    ],
)
def test_peaks_equal_the_published_ones(bench, profile, fp16, fp8, bandwidth):
    bench.ingest(bench.drop("gpu/rocminfo.txt", rocminfo(*profile)))
    peaks = dict(bench.rows("SELECT dtype, round(peak_tflops, 1) FROM gemm_peaks"))
    assert (peaks["fp16"], peaks.get("fp8")) == (fp16, fp8)
    assert bench.value("SELECT max(memory_bandwidth_gb_s) FROM gemm_peaks") == bandwidth


def test_ranking_by_hand(bench):
    # 64 scores 1 and 0.5, 96 scores 0.8 and 1, and 128 ran only the shape where it ties for the best.
    times = [(64, BIG, 0.4), (64, SMALL, 0.02), (96, BIG, 0.5), (96, SMALL, 0.01), (128, BIG, 0.4)]
    bench.ingest(bench.drop("gpu/a.log", "".join(record(*case) for case in times)))
    assert bench.rows("""
        SELECT kernel_name, round(mean_efficiency, 4), round(p10_efficiency, 4), coverage, n_wins
        FROM gemm_kernel_ranking ORDER BY rank
    """) == [(kernel(96), 0.9, 0.82, 1.0, 1), (kernel(64), 0.75, 0.55, 1.0, 1), (kernel(128), 1.0, 1.0, 0.5, 1)]


def test_a_profile_that_arrives_later_gives_earlier_rows_their_arch(bench):
    bench.ingest(bench.drop("gpu/a.log", log(64)))
    assert bench.value("SELECT arch FROM gemm_runs") is None
    bench.ingest(bench.drop("gpu/rocminfo.txt", rocminfo()))
    assert bench.value("SELECT arch FROM gemm_runs") == "gfx942"


def test_operations_and_batches_are_never_ranked_against_each_other(bench):
    traits, dims = "fp16_rcr_compv3_cshuffle_intrawave_False_False_False", "64x64x32_4x1x1_16x16x16"
    operations = ["gemm_rowcolquant", "gemm_tensor_quant", "grouped_gemm_tensorquant", "mx_gemm", "novel_gemm"]
    text = "".join(record(shape=SMALL, name=f"{op}_{traits}_True_{dims}") for op in operations)
    for batch in (2, 16):
        one = record(
            shape=SMALL, name=f"batched_gemm_{traits}_{dims}", printed=("0.10", f"{20 * batch}.00", f"{60 * batch}.00")
        )
        text += one.replace('   "dtype_a"', f'   "batch_count":{batch},\n   "dtype_a"')
    bench.ingest(bench.drop("gpu/a.log", text))
    assert bench.rows("SELECT op_type, batch_count, persistent, caveat FROM gemm_best ORDER BY ALL") == [
        *(("batched_gemm", batch, None, None) for batch in (2, 16)),
        *((op, None, op != "novel_gemm" or None, None) for op in operations),
    ]
    batched = "SELECT refined_tflops, bytes_moved FROM gemm_runs WHERE batch_count = 16"
    assert bench.rows(batched) == [(320, 16 * 3 * 2 * 10**6)]
    assert bench.value("SELECT count(DISTINCT subject) FROM measurements") == 7


def test_a_kernel_that_is_missing_from_the_latest_sweeps_is_not_recommended(bench):
    best = "SELECT kernel_name FROM gemm_best UNION SELECT kernel_name FROM gemm_kernel_ranking WHERE rank = 1"
    for night in range(11):
        text = f"night {night}\n{record(64, BIG, 0.8)}{record(32, BIG, 0.9)}{record(96, BIG, 0.4) * (night < 3)}"
        bench.ingest(bench.drop(f"gpu/{night:02}.log", text))
        assert bench.rows(best) == [(kernel(96 if night < 5 else 64),)]


@pytest.mark.parametrize(("settings", "units"), [("", 104), ('devices.gpu.arch = "gfx1036"', 2)])
def test_a_device_gets_the_profile_of_its_arch_or_else_the_discrete_gpus(bench, settings, units):
    bench.configure(settings)
    bench.drop("gpu/rocminfo.txt", rocminfo("gfx1036", "Radeon Graphics", 2) + rocminfo("gfx90a", "MI210", 104, 1700))
    assert bench.ingest()[0].warnings == []
    assert bench.value("SELECT hw_num_cus FROM devices WHERE device = 'gpu'") == units


def test_rocminfo_runs_without_the_override_and_its_old_labels_are_read(bench, monkeypatch):
    old = rocminfo("gfx900$HSA_OVERRIDE_GFX_VERSION", clock=1500).replace("Freq. (MHz):   ", "Frequency (MHz):")
    (bench.root / "rocminfo.sh").write_text(f"cat <<END\n{old}END\n")
    bench.configure(f'tools.rocminfo = ["sh", "{bench.root}/rocminfo.sh"]')
    monkeypatch.setenv("HSA_OVERRIDE_GFX_VERSION", "9.0.6")
    bench.cli("ingest", "--capture-hw", "--device", "gpu")
    assert bench.rows("SELECT arch, hw_max_clock_mhz FROM devices") == [("gfx900", 1500)]


def test_a_sparse_product_with_another_output_type_is_not_set_against_the_dense_peak(bench):
    bench.configure("devices.gpu.peak_tflops.fp16 = 1000")
    bench.drop("gpu/x.csv", CUTLASS.replace(",gemm,", ",spgemm,").replace("f16:column,0", "f32:column,0"))
    bench.ingest()
    assert bench.rows("SELECT op_type, peak_tflops FROM gemm_best") == [("cutlass_gemm_sparse_to_fp32", None)]


def test_a_rooflines_bar_is_the_noise_of_the_best_kernel_though_another_shares_its_line(bench):
    for night in range(8):
        times = {64: 1 + night / 2000, 96: 2 + night % 3 / 2}
        records = (json.loads(record(tile, BIG, ms)) for tile, ms in times.items())
        bench.ingest(bench.drop(f"gpu/{night}.json", json.dumps(list(records))))
    spreads = dict(bench.rows("SELECT contains(subject, '_64x'), spread FROM series_verdicts"))
    assert [row["spread"] for row in bench.sql("roofline_points")] == [spreads[True]]
    assert spreads[True] < spreads[False]
