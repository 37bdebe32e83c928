"""Unlike work never shares a config, and like work has the same words in every tool."""

import json

import pytest

from hwassets.gemm.convert import convert
from hwassets.gemm.readers import blas_options
from hwassets.gemm.readers.log_formats import LOG_READERS
from hwassets.gemm.rows.records import Options
from hwassets_tests.gemm import tool_output as out
from hwassets_tests.gemm.ck_files import kernel, record
from hwassets_tests.support.reading import picked, read

BLAS = {"transA": "T", "transB": "N", "m": 1000, "n": 8, "k": 500, "alpha": 1, "beta": 0, "compute_type": "f32_r"}
CUTLASS = {"Provider": "CUTLASS", "OperationKind": "gemm", "Disposition": "passed", "Status": "success"}
CUTLASS |= {"gemm_kind": "universal", "m": 1000, "n": 8, "k": 500, "beta": 0, "accum": "f32"}
SM90 = "cutlass3x_sm90_tensorop_gemm_{}_128x128x64_1x1x1_0_tnn_align8{}"


def table(cells):
    return f"{','.join(cells)}\n{','.join(map(str, cells.values()))}\n"


def blas(a="f16_r", b=None, d=None, library="hipblaslt", us=4, **cells):
    types = {"a_type": a, "b_type": b or a, "c_type": d or a, "d_type": d or a}
    return table(BLAS | types | cells | {f"{library}-Gflops": 8000 * cells.get("batch_count", 1) / us, "us": us})


def cutlass(name="cutlass_tensorop_s16816gemm", a="f16", b=None, d=None, **cells):
    types = {"A": f"{a}:row", "B": f"{b or a}:column", "C": f"{d or a}:column", "D": f"{d or a}:column"}
    return table(CUTLASS | {"Operation": name} | types | cells | {"Runtime": 0.01, "GFLOPs": 801.6})


def tensile(problem):
    return f"GFlops, SizeI, SizeJ, SizeK, SizeL, Cijk_Alik_Bljk_{problem}_MT64x32x16_GSU1\n0, 1000, 8, 1, 500, 400\n"


def tunableop(operation, options=""):
    return f"{operation}_TN,tn_1000_8_500_ld_500_500_1000{options},Default,0.0025\n"


def scaled_mm(rowwise=0, bias="None"):
    return tunableop("ScaledGemmTunableOp_Float8_e4m3fnuz_Float8_e4m3fnuz_BFloat16", f"_rw_{rowwise}_bias_{bias}")


def plain(**cells):
    return table({"kernel": "mine", "m": 8, "n": 1000, "k": 500, "dtype": "fp16", "layout": "rcr", "us": 40} | cells)


def aiter(name="asm", **cells):
    return table({"M": 8, "N": 1000, "K": 500, "us": 4, "kernelName": name} | cells)


def ck_tile(dtype="fp16", name=None, **problem):
    text = record(shape=(8, 1000, 500), dtype=dtype, name=name)
    for key, value in problem.items():
        kept = [line for line in text.splitlines(keepends=True) if f'"{key}"' not in line]
        text = "".join(kept).replace('   "layout_a"', f'   "{key}":"{value}",\n   "layout_a"')
    return text


def ck_example(fields):
    return out.CK_EXAMPLE.replace("StructuredSparsity=off", fields)


def ck_tensors(*names):
    lines = "".join(f"{name}_m_n: dim 2, lengths {{8, 1000}}, strides {{1000, 1}}\n" for name in names[:-1])
    return out.CK_PROFILER.replace("c_m_n", f"{lines}{names[-1]}_m_n")


def family(operation, suffix=""):
    return kernel().replace("gemm_universal", operation) + suffix


SAME_WORK = {
    ("fp16", "plain"): [
        *(blas(), blas(library="rocblas"), blas(alpha=2, beta="0.0"), cutlass(), tensile("HHS_BH_UserArgs")),
        *(tensile("HBH"), tunableop("GemmTunableOp_Half"), plain(bias="no", beta=0, sparsity="dense"), ck_tile()),
        *(out.CK_PROFILER, out.CK_EXAMPLE, aiter(dtype="torch.float16", bias=False)),
        ck_tile(name=family("gemm", "_streamk")),
    ],
    ("fp32", "plain"): [blas("f32_r"), cutlass("cutlass_simt_sgemm", "f32", op_class="simt"), tensile("SB")],
    ("tf32", "plain"): [
        *(blas("f32_r", compute_type="xf32_r"), tensile("S_MX_B"), tensile("SB_MX"), tunableop("GemmTunableOp_tf32")),
        cutlass("cutlass_tensorop_s1688tf32gemm", "f32"),
        "$ rocblas-bench -f gemm -r s --math_mode 1\n" + blas("f32_r", library="rocblas"),
    ],
    ("tf32", "fastf32"): [cutlass("cutlass_tensorop_s1688gemm", "f32"), cutlass("k", "f32", op_class="tensorop")],
    ("fp16", "from_fp32_by_fp32_to_fp32"): [
        *(blas("f32_r", compute_type="f32_f16_r"), cutlass("cutlass_tensorop_s1688f16gemm", "f32")),
        tensile("SS_HSS_BH"),
    ],
    ("fp16", "acc_fp16"): [
        *(blas(library="rocblas", compute_type="f16_r"), cutlass(accum="f16"), tensile("HB"), tensile("H_B")),
        *(ck_tile(dtype_acc="fp16"), plain(acc_dtype="half"), ck_example("Acc_Type = fp16")),
        "rocblas-bench -f gemm -r f16_r\ntransA,transB,M,N,K,rocblas-Gflops,us\nT,N,1000,8,500,2000,4\n",
    ],
    ("fp16", "sparse"): [
        *(cutlass(OperationKind="spgemm"), cutlass(op_class="sptensorop"), cutlass("cutlass3x_sm100_spgemm")),
        *(tensile("HHS_BH_SPA"), plain(sparsity="2:4"), ck_example("StructuredSparsity=on")),
        ck_tile().replace(":false", ":true"),
    ],
    # BLAS's A is the B of a row-major product.
    ("fp16", "by_fp8"): [
        *(blas("f8_r", "f16_r", "f16_r"), cutlass(a="e4m3", b="f16", d="f16"), tensile("F8H_HHS_BH")),
        *(ck_tile(dtype_b="fp8"), plain(dtype_b="fp8"), "ckProfiler gemm_universal 5 1\n" + out.CK_PROFILER),
        plain(layout="rcc", dtype="fp8", dtype_b="fp16"),
    ],
    ("fp16", "from_fp8"): [blas("f16_r", "f8_r"), tensile("HF8_HHS_BH"), ck_tile("fp8", dtype_b="fp16")],
    ("fp8", "from_fp16_by_fp16_to_fp16"): [tensile("HH_F8HS_BH"), "ckProfiler gemm_splitk 6 1\n" + out.CK_PROFILER],
    ("fp8", "to_fp16"): [
        *(blas("f8_r", d="f16_r"), ck_tile("fp8"), tensile("F8NHS_BH"), plain(dtype="fp8", out_dtype="fp16")),
        cutlass(a="f8", d="f16", runtime_input_datatype_a="e4m3", runtime_input_datatype_b="e4m3"),
    ],
    ("fp8", "scaled_to_bf16"): [
        *(blas("f8_r", d="bf16_r", scaleA=1, scaleB=1), scaled_mm(), tensile("F8BS_BH_SAB")),
        ck_tile("fp8", family("gemm_tensor_quant"), dtype_c="bf16"),
    ],
    ("fp8", "scaled_rowwise_to_bf16"): [
        *(blas("f8_r", d="bf16_r", scaleA=2, scaleB=2), scaled_mm(rowwise=1), tensile("F8BS_BH_SABV")),
        aiter("a8w8_rowwise_64x16", q_dtype_w="torch.float8_e4m3fn"),
        *(plain(dtype="fp8", dtype_c="bf16", scaling="rowwise"), plain(dtype="fp8", work="scaled_rowwise_to_bf16")),
    ],
    ("fp16", "preshuffled"): [
        *(blas(swizzle_a=1), tensile("HHS_STA_BH"), ck_tile(name=family("gemm_preshuffle"))),
        *(aiter(dtype="torch.float16", bpreshuffle=True), ck_example("PreshuffleB = true")),
    ],
    ("fp16", "bias"): [
        *(blas(bias_vector=1), tunableop("GemmAndBiasTunableOp_Half"), tensile("HHS_BH_Bias"), plain(bias=1)),
        aiter(dtype="torch.float16", bias=True),
    ],
    ("fp16", "bias_gelu"): [blas(bias_vector=1, activation_type="gelu"), plain(bias="true", activation="GELU")],
    ("fp16", "beta"): [blas(beta=1), blas(library="rocblas", beta=-0.5), cutlass(beta=2), plain(beta=1)],
}

UNLIKE = {
    "hipblaslt": [
        *(blas(), blas(d="f32_r"), blas(b="bf16_r"), blas(b="f3_r"), blas(beta=1), blas(beta=1, c_type="f32_r")),
        *(blas(scaleA=a, scaleB=b) for a, b in ((1, 0), (0, 1), (1, 1), (1, 2), (2, 2), (3, 3), (4, 4), (1001, 1001))),
        *(blas(**{flag: 1}) for flag in ("scaleC", "scaleD", "amaxD", "swizzle_a", "swizzle_b", "bias_vector")),
        *(blas(activation_type=name) for name in ("relu", "gelu", "unheard-of")),
        *(blas(compute_type=name) for name in ("f16_r", "f32_bf16_r", "f32_f8_r", "non-supported compute type")),
    ],
    "rocblas": [
        blas("f32_c", library="rocblas", compute_type="f32_c", transA=a, transB=b) for a, b in ("TT", "CT", "TC", "CC")
    ],
    "cutlass": [
        *(cutlass(), cutlass(accum="f16"), cutlass(beta=1), cutlass(beta=1, C="f32:column"), cutlass(d="f32")),
        *(cutlass(op_class="novel"), cutlass(gemm_kind="unheard_of"), cutlass(A="f16:nk32"), cutlass(A="f16:nk64")),
        *(cutlass(f"cutlass_tensorop_s1688{math}gemm", "f32") for math in ("", "tf32", "f16", "bf16")),
        *(cutlass(name, "cf32") for name in ("simt_cgemm", "tensorop_c1688gemm", "tensorop_c1688tf32gemm")),
        *(cutlass(f"cutlass_tensorop_i88128{math}gemm_b1", "b1") for math in ("xor", "and")),
        *(cutlass(SM90.format("e4m3_e4m3", end), "e4m3") for end in ("", "_warpspecialized_fp8_fastaccum")),
        *(cutlass(SM90.format(f"s4_f16_{mode}", ""), "s4", "f16") for mode in ("cvt", "scl", "sclzr", "scl_shfl")),
        *(
            cutlass(SM90.format(f"{scale}xe2m1_{scale}xe2m1", end), "e2m1", OperationKind="block_scaled_gemm")
            for scale in ("ue8m0", "ue4m3")
            for end in ("_o_vs16", "_o_vs32", "_o_vs32_epiVs32t")
        ),
        *(
            cutlass(SM90.format(f"{a}f32xe4m3_{b}f32xe4m3", ""), "e4m3", OperationKind="blockwise_gemm")
            for a, b in (("1x128", "1x128"), ("1x128", "128x128"), ("128x128", "1x128"), ("128x128", "128x128"))
        ),
    ],
    "tensile": [
        *(tensile(types) for types in ("HHS_BH", "HSS_BH", "HB", "HHS_BHR", "HHS_BHRZ", "HH_F8HS_BH", "HH_F8B8HS_BH")),
        *(tensile(types) for types in ("F4BS_BH", "F6BS_BH", "F4BS_MXAE8B32_MXBE8B32_BH", "Q9S_BH", "Q7S_BH")),
        *(tensile(types) for types in ("I8BH", "4xi8BH", "ZB", "C_Z_B")),
        *(
            tensile(f"HHS_BH_{word}")
            for word in "SPA SPB Bias Bias_BiasSrcB AuxH GradH AmaxD HAS SAB SABV SABB128 SCD SAV SR GG Novel".split()  # noqa: SIM905
        ),
    ],
    "tunableop": [scaled_mm(rowwise, bias) for rowwise in (0, 1) for bias in ("None", "BFloat16", "Float")],
    "ckProfiler": [
        *(out.CK_PROFILER, ck_tensors("e"), ck_tensors("d0", "e"), ck_tensors("d0", "d1", "e")),
        out.CK_PROFILER.replace("DeviceGemm<", "DeviceGemmXdlUniversalBPreshuffle<"),
        *(f"ckProfiler gemm_universal {types} 1\n{out.CK_PROFILER}" for types in (4, 5, 6, 7, 8, 9)),
        *(f"ckProfiler {name} 1 1\n{ck_tensors('d0', 'e')}" for name in ("gemm_add", "gemm_add_relu", "gemm_novel")),
        *(ck_example(f"QuantMode = {mode}") for mode in ("TensorQuant", "RowColQuant", "BQuantGrouped", "Novel")),
        ck_example("AQ_Type = fp8 QuantMode = BQuantGrouped"),
    ],
    "CK Tile": [
        *(ck_tile(), ck_tile(dtype_b="pk_int4_t"), ck_tile(dtype_c="fp32"), ck_tile(dtype_acc="novel")),
        *(ck_tile(name=family("gemm_bquant"), group_size_k=size) for size in (64, 128)),
        *(ck_tile(name=family("gemm_bquant"), group_size_k=64, dtype_bq=dtype) for dtype in ("fp8", "bf8")),
        *(ck_tile(name=family("gemm_abquant").replace("_64x", f"_gsn{size}_64x", 1)) for size in (1, 128)),
        *(ck_tile(name=family("gemm_multi_abd"), cde_elementwise=name) for name in ("MultiDAdd", "MultiDMultiply")),
        *(ck_tile(name=family("gemm", f"_multid_{end}")) for end in ("Add_d1", "Add_d2", "Multiply_d2")),
    ],
    "aiter": [
        aiter(dtype="torch.bfloat16", **cells)
        for cells in ({}, {"bias": True}, {"scaleAB": True}, {"bpreshuffle": True}, {"outdtype": "torch.float32"})
    ],
    "plain table": [
        *(plain(), plain(dtype_b="int4"), plain(out_dtype="fp32"), plain(dtype_acc="fp16"), plain(work="softmax")),
        *(plain(sparse=1), plain(sparsity="1:4"), plain(scaling="true"), plain(scaling="mx"), plain(beta=1)),
        *(plain(bias=1), plain(bias="matrix"), plain(activation="relu")),
    ],
}


@pytest.mark.parametrize(("dtype", "work"), SAME_WORK)
def test_like_work_has_the_same_words_whichever_tool_did_it(tmp_path, dtype, work):
    for text in SAME_WORK[dtype, work]:
        rows, notes = read(tmp_path / "x", text)
        assert (set(picked(rows, "dtype", "work")), notes.problems) == ({(dtype, work)}, []), text


@pytest.mark.parametrize("tool", UNLIKE)
def test_each_field_that_changes_the_work_changes_the_config(tmp_path, tool):
    configs, products = {}, {}
    for text in UNLIKE[tool]:
        row = read(tmp_path / "x", text)[0][0]
        assert configs.setdefault(row["config"], text) == text
        assert products.setdefault((row["dtype"], row["layout"], row["work"]), text) == text
    assert len(configs) == len(UNLIKE[tool])


@pytest.mark.parametrize(
    ("text", "config"),
    [
        (cutlass(op_class="sptensorop", d="f32"), "cutlass_gemm_sparse_to_fp32-fp16-rcr"),
        (blas("f8_r", d="bf16_r", scaleA=3, scaleB=3), "hipblaslt_gemm_scaled_a3_b3_to_bf16-fp8-rcr"),
        (blas(bias_vector=1, activation_type="relu"), "hipblaslt_gemm_bias_relu-fp16-rcr"),
        (ck_tile("fp8"), "gemm_universal-fp8-rcr"),
        (ck_tile("fp8", dtype_c="bf16"), "gemm_universal_to_bf16-fp8-rcr"),
        (ck_tile(dtype_b="pk_int4_t").replace(":false", ":true"), "gemm_universal_sparse_by_int4-fp16-rcr"),
        (aiter("a8w8_rowwise_64x16", q_dtype_w="torch.int8"), "aiter_a8w8_rowwise-int8"),
    ],
)
def test_a_config_names_its_work_and_keeps_it_through_parquet(tmp_path, text, config):
    rows, _ = read(tmp_path / "x", text)
    convert(tmp_path / "x", tmp_path / "x.parquet")
    again, _ = read(tmp_path / "x.parquet")
    assert rows[0]["config"] == config
    assert picked(again, "config", "work") == picked(rows, "config", "work")


def test_bytes_are_those_of_the_types_in_memory(tmp_path):
    [row], _ = read(tmp_path / "x", blas("f32_r", compute_type="f32_f16_r"))
    assert row["bytes_moved"] == 4 * (8 * 500 + 500 * 1000 + 8 * 1000)


def test_a_winner_of_other_work_is_no_repeat_of_the_result_above(tmp_path):
    rows, _ = read(tmp_path / "x", f"{blas(scaleA=1, scaleB=1)}Winner: \n{blas(scaleA=2, scaleB=2)}")
    assert picked(rows, "work") == [("scaled",), ("scaled_rowwise",)]


@pytest.mark.parametrize(
    ("text", "is_valid", "is_doubted"),
    [
        (blas("f32_r", library="rocblas", norm_error_1=3e-7), True, False),
        (blas("f32_r", library="rocblas", norm_error_1=0.002), True, True),
        (blas("f32_r", compute_type="xf32_r", norm_error=0.002), True, False),
        (blas("bf16_r", d="f32_r", norm_error=0.02), True, False),
        (blas("bf16_r", batch_count=100, norm_error=0.9), True, False),
        (blas("f32_r", library="rocblas", norm_error_1=0.8), False, False),
        (blas(library="rocblas", norm_error_1=0, norm_error_2="-nan"), False, False),
        (blas(norm_error="inf"), False, False),
        (blas(atol="failed"), False, False),
        (blas(alpha=0), False, False),
        (cutlass(Status="error_internal"), False, False),
        (out.CUTLASS_BLOCK.replace("     Disposition", "Status: Error Internal\n Disposition"), False, False),
    ],
)
def test_a_reported_failure_is_an_invalid_row_and_a_loose_output_a_caveat(tmp_path, text, is_valid, is_doubted):
    [row], _ = read(tmp_path / "x", text)
    assert (row["is_valid"], row["caveat"] is not None) == (is_valid, is_doubted)


def test_libraries_and_peaks_meet_only_like_work(bench):
    bench.configure("devices.gpu.peak_tflops = { fp32 = 1, fp16 = 5 }")
    narrowed = blas("f32_r", compute_type="f32_f16_r")
    bench.drop("gpu/lt.txt", blas(us=4) + blas(us=8, bias_vector=1) + blas("f32_r", us=10) + narrowed)
    bench.drop("gpu/hgemm.txt", blas(library="rocblas", compute_type="f16_r", us=1))
    bench.drop("gpu/torch.csv", tunableop("GemmAndBiasTunableOp_Half"))
    bench.drop("gpu/sparse.csv", tensile("HHS_BH_SPA").replace(" 400", " 9000"))
    bench.drop("gpu/mine.csv", plain())
    bench.ingest()
    assert picked(bench.sql("compare_libraries"), "work", "library", "tflops", "percent_of_best") == [
        ("bias", "pytorch", 3.2, 100),
        ("bias", "hipblaslt", 1, 31.3),
        ("plain", "hipblaslt", 2, 100),
        ("plain", "custom", 0.2, 10),
    ]
    shares = dict(bench.rows("SELECT config, round(peak_fraction, 2) FROM gemm_best"))
    assert shares["hipblaslt_gemm-fp32-rcr"] == 0.8
    assert shares["hipblaslt_gemm_from_fp32_by_fp32_to_fp32-fp16-rcr"] == 0.4
    assert shares["rocblas_gemm_acc_fp16-fp16-rcr"] is shares["tensile_gemm_sparse-fp16-rcr"] is None
    checks = json.loads(bench.cli("check", "--format", "json").out)["checks"]
    assert ("results_are_below_peak", "passed") in picked(checks, "name", "status")


def test_results_that_a_new_reader_moves_to_another_config_leave_nothing_behind(bench):
    reader = LOG_READERS[0]
    with pytest.MonkeyPatch.context() as earlier_release:
        earlier_release.setitem(vars(reader), "version", reader.version - 1)
        earlier_release.setattr(blas_options, "options_of", lambda *_: Options())
        for night in range(5):
            bench.ingest(bench.drop(f"gpu/{night}.txt", f"night {night}\n{blas(beta=1)}"))
        bench.cli("materialize", "gemm_shortlist")
    assert bench.rows("SELECT config FROM gemm_shortlist") == [("hipblaslt_gemm-fp16-rcr",)]
    bench.cli("ingest")
    assert bench.rows("SELECT config, count(*) FROM gemm_runs GROUP BY 1") == [("hipblaslt_gemm_beta-fp16-rcr", 5)]
    assert bench.rows("FROM gemm_shortlist") == []
    assert bench.rows("SELECT config, is_gone FROM series_verdicts") == [("hipblaslt_gemm_beta-fp16-rcr", False)]
