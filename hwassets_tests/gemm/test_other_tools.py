"""Other tools' GEMM results. The product in tool_output.py has 8 million FLOPs and 1,024,000 bytes."""

import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.errors import Refusal
from hwassets_tests.gemm import tool_output as out
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.reading import picked, read
from hwassets_tests.support.samples import SAMPLES


@pytest.mark.parametrize(
    ("text", "library", "microseconds", "has_tile", "has_bandwidth"),
    [
        (out.hipblaslt(), "hipblaslt", 2, True, True),
        (out.ROCBLAS, "rocblas", 4, False, False),
        (out.CK_PROFILER, "ck", 5, True, True),
        (out.CK_EXAMPLE, "cktile", 16, False, True),
        (out.CUTLASS, "cutlass", 10, True, True),
        (out.CUTLASS_BLOCK, "cutlass", 10, True, True),
        (out.TUNABLEOP, "rocblas", 2.5, False, False),
        (out.TENSILE, "tensile", 20, True, False),
        (out.PLAIN, "custom", 40, True, False),
    ],
)
def test_one_product_is_one_shape_whichever_tool_ran_it(tmp_path, text, library, microseconds, has_tile, has_bandwidth):
    rows, notes = read(tmp_path / "x", text)
    best = min((row for row in rows if row["is_valid"]), key=lambda row: row["time_ms"])
    assert picked([best], "m", "n", "k", "dtype", "layout", "batch_count", "library", "caveat") == [
        (8, 1000, 500, "fp16", "rcr", None, library, None)
    ]
    assert (best["time_ms"], best["refined_tflops"]) == pytest.approx((microseconds / 1000, 8 / microseconds))
    assert picked([best], "tile_m", "tile_n", "tile_k") == [(16, 128, 64) if has_tile else (None,) * 3]
    assert best["bandwidth_gb_s"] == (pytest.approx(1024 / microseconds, rel=1e-5) if has_bandwidth else None)
    assert not notes.problems


@given(
    st.tuples(*[st.integers(1, 9999)] * 3),
    st.sampled_from([("NN", "rrr"), ("TN", "rcr"), ("NT", "crr"), ("TT", "ccr")]),
)
def test_a_blas_call_is_its_row_major_transpose(tmp_path_factory, shape, layouts):
    (m, n, k), ((a, b), layout) = shape, layouts
    text = f"transA,transB,M,N,K,rocblas-Gflops,us\n{a},{b},{m},{n},{k},{2 * m * n * k / 1e8:g},100000\n"
    [row], _ = read(tmp_path_factory.mktemp("blas") / "x", text)
    assert picked([row], "m", "n", "k", "layout", "time_ms") == [(n, m, k, layout, 100)]
    assert "element type" in row["caveat"]


def test_hipblaslts_winner_repeats_a_solution_and_its_options_are_operations_of_their_own(tmp_path):
    text = out.BANNER + out.hipblaslt(2) + out.hipblaslt(4, "[1]:", 8) + "Winner: \n" + out.hipblaslt(2, "")
    text += out.hipblaslt(5, extra="relu,1") + "Winner: \n" + out.hipblaslt(8, "", extra="none,1")
    rows, _ = read(tmp_path / "x", "".join(f"2026-03-19T10:00:00Z {line}\n" for line in text.splitlines()))
    assert picked(rows, "op_type", "latency_ms", "is_winner", "parameters") == [
        ("hipblaslt_gemm", 0.002, None, [("solution_index", "7")]),
        ("hipblaslt_gemm", 0.004, None, [("solution_index", "8")]),
        ("hipblaslt_gemm_bias_relu", 0.005, True, [("solution_index", "7")]),
        ("hipblaslt_gemm_bias", 0.008, True, [("solution_index", "7")]),
    ]
    assert set(picked(rows, "device", "arch")) == {("AMD Instinct MI300X", "gfx942")}


def test_a_list_without_names_and_a_single_pick_are_watched_as_their_shapes_winner(bench):
    def unnamed(*times):
        return "".join(out.hipblaslt(us, f"[{rank}]:").partition("    --")[0] for rank, us in enumerate(times))

    for night, text in enumerate([unnamed(8, 4, 1), out.hipblaslt(2, index=9), unnamed(5, 4)], 1):
        bench.ingest(bench.drop(f"gpu/{night}.txt", text), measured_at=datetime.fromisoformat(f"2026-03-0{night}"))
    assert bench.rows("SELECT subject, value FROM measurements WHERE is_watched ORDER BY measured_at") == [
        ("winner 8x1000x500", ms) for ms in (0.001, 0.002, 0.004)
    ]
    assert bench.rows("SELECT kernel_name, time_ms FROM gemm_best") == [("choice_1", 0.004)]


@pytest.mark.parametrize(("second_release", "is_winner"), [(100, None), (101, True)])
def test_two_kernels_of_one_release_were_asked_for_and_are_no_picks(tmp_path, second_release, is_winner):
    text = f"hipBLASLt version: 100\n{out.hipblaslt()}hipBLASLt version: {second_release}\n{out.hipblaslt(index=8)}"
    rows, _ = read(tmp_path / "x", text)
    assert [row["is_winner"] for row in rows] == [is_winner] * 2
    assert [dict(row["labels"]) for row in rows] == [{"hipblaslt": "100"}, {"hipblaslt": str(second_release)}]


def test_a_host_with_two_kinds_of_gpu_names_no_device_and_a_cut_time_is_not_believed(tmp_path):
    cut = out.hipblaslt(25).partition("5\n")[0]
    rows, notes = read(tmp_path / "x", f"{out.BANNER}Device ID 1 : x gfx90a\n{out.hipblaslt()}{cut}")
    assert picked(rows, "device", "time_ms") == [(None, 0.002)]
    assert [str(problem) for problem in notes.problems] == ["line 9: the file ends inside this row"]


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 2, 1, 0), (2, 0, 3, 1)])
def test_a_log_of_several_tools_gives_the_results_of_all(tmp_path, order):
    parts = out.hipblaslt(), out.ROCBLAS, out.CK_PROFILER.replace("256,", 20 * "256,"), out.CUTLASS
    rows, notes = read(tmp_path / "x", "".join(parts[index] for index in order))
    assert sorted(row["library"] for row in rows) == ["ck", "ck", "cutlass", "cutlass", "hipblaslt", "rocblas"]
    assert not notes.problems
    _, notes = read(tmp_path / "x", log(64) + parts[order[0]])
    assert "a file of its own" in notes.problems[-1].message


def test_a_complex_product_has_four_times_the_flops(tmp_path):
    [row], _ = read(tmp_path / "x", out.ROCBLAS.replace("f16_r", "f32_c").replace(" 2000,", " 8000,"))
    assert picked([row], "dtype", "refined_tflops", "caveat") == [("complex64", pytest.approx(8), None)]


def test_a_perf_line_gets_only_a_shape_and_type_that_its_figures_fit(tmp_path):
    lines = "Perf: 0.004 ms, 1 TFlops, 9 GB/s, OfTheRunBefore\nPerf: 0.008 ms, 1 TFlops, 65 GB/s, OneByteInputs\n"
    rows, notes = read(tmp_path / "x", f"{lines}{out.BEST} : 0.008 ms, 1 TFlops, 65 GB/s, OneByteInputs\n")
    assert picked(rows, "kernel_name", "m", "dtype", "op_type") == [("OneByteInputs", 8, None, "ck_gemm_to_fp16")]
    assert [problem.line for problem in notes.problems] == [1]
    rows, _ = read(tmp_path / "x", out.CK_PROFILER.replace("DeviceGemm<64, 32>", "Error: Incorrect results!\n"))
    assert [(row["split_k"], "wrong output" in row["caveat"]) for row in rows] == [(2, True), (1, True)]


def test_failures_are_invalid_rows_and_a_printed_result_counts_once(tmp_path):
    rows, _ = read(tmp_path / "x", f"{out.CUTLASS_BLOCK}CSV Results:\n\n{out.CUTLASS}")
    assert picked(rows, "measured_tflops", "invalid_reason") == [
        (0.8016, None),
        (None, "the profiler marks it 'failed'"),
    ]
    rows, _ = read(tmp_path / "x", out.TENSILE)
    assert [row["invalid_reason"] for row in rows] == [None, "Tensile skipped it", "failed verification"]


def test_tensiles_header_may_be_longer_than_a_line_and_its_names_give_the_types(tmp_path):
    names = [f"Cijk_Ailk_Bjlk_F8B8HS_BH_{'X' * 600}_{number}" for number in range(2000)]
    text = f"GFlops, SizeI, SizeJ, SizeK, SizeL, {', '.join(names)}\n0, 10, 20, 3, 30{', 36' * 2000}\n"
    rows, _ = read(tmp_path / "x", text)
    assert picked(rows, "config", "m", "n", "k", "batch_count", "time_ms") == 2000 * [
        ("tensile_gemm_by_fp8_to_fp16-bf8-crr", 20, 10, 30, 3, pytest.approx(0.001))
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (out.ROCBLAS.replace("gemm_ex", "gemv"), "rocblas-bench.*'rocblas_gemv', which is no GEMM"),
        ("transA,M,N,alpha,rocblas-Gflops,us\nN,8,8,1,1,1\n", "rocblas-bench.*no GEMM"),
        (out.hipblaslt().replace("T,N,0", "T,N,1"), "hipblaslt-bench.*grouped"),
        (out.CUTLASS.replace(",gemm,", ",conv2d,"), "CUTLASS.*'conv2d'"),
        ("Perf: 1 ms, 2 TFlops, 3 GB/s, Grouped Gemm\n", "ckProfiler.*grouped"),
        ("Perf: 1 ms, 2 TFlops, 3 GB/s, DeviceConvFwd\n", "ckProfiler.*no line gives an M, N and K"),
        ("GemmTunableOp_Half_TN,tn_8_8_8\n", "TunableOp.*untuned"),
        (out.TENSILE.replace("GFlops,", "GFlopsPerCU,", 1), "Tensile.*per compute unit"),
        (out.TENSILE.replace("8000000", "9000000"), "Tensile.*TotalFlops"),
        (out.PLAIN.replace("time_us", "time"), "no time with its unit"),
        (out.PLAIN.replace("num_warps", "median_ms"), "one figure twice"),
        ("kernel,m,n,tflops\na,1,1,1\n", "no column 'k'"),
    ],
)
def test_what_is_no_gemm_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(Refusal, match=cause):
        read(tmp_path / "x", text)


def test_a_plain_tables_other_columns_tell_its_kernels_apart(bench):
    bench.drop(
        "a100/mine.csv",
        "Kernel;M;N;K;Batch;dtype;Latency (ms);TFLOPS;Num Warps;status\n"
        "t;1000;1000;1000;2;bf16;0,04598;87;4;ok\nt;1000;1000;1000;2;bf16;0,08;;8;ok\nt;1000;1000;1000;2;bf16;;;2;failed\n",
    )
    bench.ingest()
    assert bench.rows(
        "SELECT parameters['num_warps'], refined_tflops, caveat, invalid_reason FROM gemm_latest ORDER BY 1"
    ) == [
        ("2", None, None, "its status is 'failed'"),
        ("4", pytest.approx(4 / 0.04598), None, None),
        ("8", 50, None, None),
    ]
    assert bench.rows("SELECT variant, batch_count, n_kernels FROM gemm_best") == [("num_warps=4", 2, 2)]


def test_a_batched_tables_rate_with_one_decimal_does_not_contradict_its_time(tmp_path):
    rows, _ = read(tmp_path / "x", out.AITER_BATCHED.replace("32.0", "31.7"))
    assert picked(rows[:1], "refined_tflops", "caveat") == [(pytest.approx(128 / 31.7), None)]


def test_a_winner_is_kept_for_each_batch_and_each_set_of_strides(bench):
    bench.drop("gpu/batched.csv", out.AITER_BATCHED)
    bench.drop("gpu/tuned.csv", out.TUNABLEOP + "GemmTunableOp_Half_TN,tn_1000_8_500_ld_512_512_1000,Default,0.004\n")
    bench.ingest()
    assert bench.rows(
        "SELECT op_type, batch_count, variant, refined_tflops, withdrawn FROM gemm_latest ORDER BY ALL"
    ) == [
        ("aiter_a8w8_batched", 4, None, 2, None),
        ("aiter_a8w8_batched", 16, None, 4, None),
        ("tunableop_gemm", None, "ld=512,512,1000", 2, None),
        ("tunableop_gemm", None, None, 3.2, None),
    ]
    assert bench.value("SELECT count(DISTINCT subject) FROM measurements") == 4


def test_the_libraries_stand_side_by_side_and_do_not_make_each_other_missing(bench):
    name = "gemm_universal_fp16_rcr_compv3_cshuffle_intrawave_False_False_False_False_16x128x64_1x4x1_16x16x16"
    for night in range(4):
        sweep = f"kernel,M,N,K,latency_ms,tflops,non_zero\n{name},8,1000,500,0.004,2,{night + 1}\n"
        bench.ingest(bench.drop(f"gpu/{night}.csv", sweep))
    bench.drop("gpu/blas.txt", out.hipblaslt(2) + out.hipblaslt(8, "[1]:", 8))
    bench.drop("gpu/turned.csv", "kernel,m,n,k,dtype,layout,tflops\nt,1000,8,500,fp16,rcc,1\nt,7,7,7,fp16,rcc,1\n")
    bench.drop("other/rocblas.csv", out.ROCBLAS)
    bench.ingest()
    assert picked(bench.sql("compare_libraries"), "shape", "layout", "library", "tflops", "percent_of_best") == [
        ("8x1000x500", "rcr", "hipblaslt", 4, 100),
        ("8x1000x500", "rcr", "cktile", 2, 50),
        ("8x1000x500", "rcr", "custom", 1, 25),
    ]
    assert json.loads(bench.cli("sql", "compare_libraries", "-p", "shape=7x7x7", "--format", "json").out) == []
    assert not bench.value("SELECT bool_or(fails) FROM regression_runs")


REAL = {  # the results, the highest printed TFLOPS, and one result's M, N, K and milliseconds, as published
    "hipblaslt-bench/mi350x_v100200_kernel_info.txt": (3, 1181.0, (4096, 6144, 4096, 0.22135)),
    "hipblaslt-bench/readme_2024_verify_and_clocks.txt": (3, 0.403298, (128, 128, 128, 0.0104)),
    "hipblaslt-bench/docs_offline_tuning_winner.txt": (1, 66.6138, (512, 1024, 1024, 0.0161189)),
    "hipblaslt-bench/docs_three_solutions.txt": (3, 0.906538, (64, 64, 1024, 0.0203655)),
    "rocblas-bench/gfx90a_gemm.csv": (64, 34.6498, (512, 512, 512, 0.0224)),
    "rocblas-bench/five_runs_no_types.txt": (5, 162.675, (8640, 8640, 8640, 32.7052)),
    "rocblas-bench/vega20_docs.txt": (1, 11.9415, (4096, 4096, 4096, 11.5094)),
    "ckprofiler/gemm_splitk_8192_tail.txt": (14, 506.113, (8192, 8192, 8192, 17.0853)),
    "ckprofiler/pr98_grep_perf_cut.txt": (12, 120.705, (7680, 8192, 8192, 8.53975)),
    "ckprofiler/issue2271_mi300x_best_only.txt": (1, 3.70421, (32, 512, 7168, 0.0634091)),
    "ckprofiler/readme_mi100_best_only.txt": (1, 107.977, (3840, 4096, 4096, 1.1933)),
    "ck-examples/tile_universal_and_classic_v3.txt": (2, 615.46, (4096, 4096, 4096, 0.382324)),
    "ck-examples/tile_flatmm_three_lines.txt": (3, 189.181, (5120, 5120, 8192, 2.64023)),
    "ck-examples/classic_streamk_v3.txt": (1, 441.23, (3840, 4096, 4096, 0.292022)),
    "cutlass-profiler/v2_splitk4.gemm.csv": (121, 40.937, (1024, 1024, 4096, 0.618233)),
    "cutlass-profiler/v3_rtx4070_stdout.txt": (4, 26.1365, (2048, 2048, 2048, 0.732805)),
    "cutlass-profiler/v4_best.gemm.csv": (12, 114.605, (4096, 1152, 4096, 1.54898)),
    "cutlass-profiler/turing_www.gemm.csv.gz": (1210, 52.5372, (1024, 1024, 1024, 0.133414)),
    "tensile/vega20_Cijk_Alik_Bljk_HBH_00.csv.gz": (111_000, None, (16384, 2880, 1920, 181193.9328 / 9372)),
    "tunableop/gfx1151_pt2.9.csv": (26, 38.129, (1, 64, 1, 0.0149021)),
    "tunableop/gfx1151_pt2.11_batched.csv": (1234, 7.4886, (1000, 1024, 12544, 77.281)),
    "tunableop/cuda_pt2.11_default_only.csv": (6, 860.73, (256, 256, 256, 0.00779232)),
    "tunableop/gfx90a_pt2.4_blog.csv": (1, 32.853, (512, 1024, 2048, 0.0653662)),
}
NO_GEMM = {
    "rocblas-bench/gfx90a_gemv_not_gemm.csv": "rocblas-bench.*gemv",
    "ck-examples/tile_grouped_gemm_head.log": "CK example.*grouped",
    "cutlass-profiler/conv2d_not_gemm_head.csv": "CUTLASS.*conv2d",
}


@pytest.mark.samples
def test_every_real_file_gives_its_published_values_or_is_refused_by_name():
    folder = SAMPLES / "gemm/tools"
    assert {str(path.relative_to(folder)) for path in folder.glob("*/*")} == {*REAL, *NO_GEMM}
    for name, (count, highest, spot) in REAL.items():
        rows, notes = read(folder / name)
        valid = [row for row in rows if row["is_valid"]]
        assert (len(rows), len(notes.problems)) == (count, 3 if "pr98" in name else 0), name
        assert highest in (
            None,
            pytest.approx(max(row["measured_tflops"] or row["refined_tflops"] for row in valid), rel=2e-5),
        )
        assert pytest.approx(spot, rel=1e-9) in picked(valid[:20], "m", "n", "k", "time_ms"), name
        assert all(row["library"] and (row["caveat"] is None or row["dtype"] is None) for row in rows), name
    for name, cause in NO_GEMM.items():
        with pytest.raises(Refusal, match=cause):
            read(folder / name)
