import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.gemm.rows.kernel_names import Kernel, parse_kernel_name

T, F, D = "compv3_cshuffle_intrawave", "True_False_False_True", "256x128x64_2x4x1_32x16x8"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (f"gemm_universal_fp8_rcr_{T}_{F}_{D}", {"op_type": "gemm_universal", "dtype": "fp8", "layout": "rcr"}),
        (f"benchmark_gemm_preshuffle_bf8_rrr_{T}_{F}_{D}", {"kernel_name": f"gemm_preshuffle_bf8_rrr_{T}_{F}_{D}"}),
        (f"gemm_multi_d_fp16_rcrr_{T}_{F}_{D}", {"op_type": "gemm_multi_d", "layout": "rcrr"}),
        (f"gemm_multi_abd_fp16_rcrr_{T}_{F}_{D}", {"op_type": "gemm_multi_abd"}),
        (f"grouped_gemm_bf16_crr_{T}_{F}_{D}", {"op_type": "grouped_gemm"}),
        (f"grouped_gemm_rowcolquant_fp8_ccr_{T}_{F}_{D}", {"op_type": "grouped_gemm_rowcolquant"}),
        (f"gemm_fp16_rcr_{T}_{F}_reduction_{D}", {"op_type": "gemm_streamk"}),
        (f"gemm_fp16_rcr_{T}_False_{F}_{D}", {"sparse": False}),
        (f"gemm_fp16_rcr_{T}_True_{F}_{D}", {"sparse": True}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_vec8_4_2", {"op_type": None, "vec_a": 8, "vec_b": 4, "vec_c": 2}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_vec8_4_2_preshuffle_permuteN", {"op_type": "gemm_preshuffle", "vec_c": 2}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_streamk_tree", {"op_type": "gemm_streamk"}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_grouped", {"op_type": "grouped_gemm"}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_batched", {"op_type": "batched_gemm"}),
        (f"gemm_fp16_rcr_{T}_{F}_{D}_multid_MultiDAdd_d2", {"op_type": "gemm_multi_d_multidadd_d2"}),
        (
            f"gemm_fp16_rcr_{T}_{F}_{D}_multiabd_a2_b1_d2_Add_PassThrough_Relu",
            {"op_type": "gemm_multi_abd_a2_b1_d2_add_passthrough_relu"},
        ),
        (f"fp64_rcr_{T}_{F}_{D}", {"dtype": "fp64"}),
        (f"fp16_rcr_{T}_{D}_nopers_splitk4", {"pad_m": None, "pad_n": None, "persistent": False, "split_k": 4}),
        (f"gemm_bquant_fp8_rcr_{T}_{F}_False_gsn128_{D}", {"op_type": "gemm_bquant_gsn128", "persistent": None}),
        (f"gemm_aquant_fp8_rcr_{T}_{F}_{D}", {"persistent": None}),
        (
            f"gemm_fp16_rcr_comp_async_eight_waves_tdm_other_{F}_{D}",
            {"pipeline": "comp_async_eight_waves", "epilogue": "tdm", "scheduler": "other"},
        ),
        (f"gemm_fp16_rcr_comp_tdm_pc_s2l4_cshuffle_intrawave_{F}_{D}", {"pipeline": "comp_tdm_pc_s2l4"}),
    ],
)
def test_each_family(name, expected):
    usual = {"pipeline": "compv3", "epilogue": "cshuffle", "scheduler": "intrawave"}
    usual |= {"pad_m": True, "pad_n": False, "persistent": True, "tile_m": 256, "tile_k": 64, "warp_n": 4}
    expected = usual | {"warp_tile_n": 16, "warp_tile_k": 8, "known": True} | expected
    assert {key: getattr(parse_kernel_name(name), key) for key in expected} == expected


def test_a_header_name_has_no_tile():
    found = parse_kernel_name(f"gemm_multi_d_{T}_false_true_false")
    assert (found.op_type, found.pad_n, found.persistent, found.tile_m) == ("gemm_multi_d", True, None, None)


@pytest.mark.parametrize(
    "name",
    [
        f"gemm_fp16_rcr_{T}_{F}_{D}_vec8_4",
        f"gemm_fp16_rcr_{T}_{F}_{D}_novel",
        f"gemm_universal_fp16_rcr_{T}_True_{F}_{D}",
        f"gemm_universal_fp16_rcr_{T}_True_False_{D}",
        f"gemm_universal_fp16_rcr_{T}_{F}_256x128_2x4x1_32x16x8",
        "a8w8_blockscale_cktile_32x128x128_1x4x1_16x16x64_intrawave_0x1x0_2",
    ],
)
def test_a_name_that_fits_only_in_part_says_nothing(name):
    assert parse_kernel_name(name) == Kernel(name)


@given(
    st.from_regex(r"[a-e][a-e0-9]{0,5}(_[a-e0-9]{1,5}){0,3}", fullmatch=True),
    st.tuples(*[st.booleans()] * 4),
    st.tuples(*[st.integers(1, 4096)] * 9),
)
def test_any_pipeline_and_sizes_come_back(pipeline, flags, sizes):
    dims = "{}x{}x{}_{}x{}x{}_{}x{}x{}".format(*sizes)
    found = parse_kernel_name(
        f"gemm_universal_fp16_rcr_{pipeline}_default_interwave_{'_'.join(map(str, flags))}_{dims}"
    )
    assert found[7:] == (pipeline, "default", "interwave", *flags, *sizes, 0, 0, 0)
