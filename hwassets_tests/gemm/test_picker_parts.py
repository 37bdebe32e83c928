import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.errors import Unavailable
from hwassets.base.parameters import spelled, unspelled
from hwassets.gemm.picker import scores
from hwassets.gemm.picker.kernels import Kernel, describe, encode
from hwassets.gemm.picker.pairs import pairs_file
from hwassets.gemm.picker.picks import Ranker, Result
from hwassets.gemm.picker.shapes import Shape
from hwassets.gemm.picker.shortlist import shortlist
from hwassets.gemm.picker.size_rules import learn_rules, stated_rules
from hwassets.gemm.picker.training import train_picker
from hwassets_tests.gemm.toy_sweeps import sweep_of
from hwassets_tests.support.samples import SAMPLES


def ck_tile(pads, suffix="", split_k=1):
    name = f"gemm_universal_fp16_rcr_compv3_cshuffle_intrawave_{pads}_False_256x128x32_2x2x1_32x32x16{suffix}"
    return Kernel(name, split_k)


def classic(widths="8x4", version="v1", split_k=1):
    name = f"DeviceGemmXdlUniversal<MNKPadding, RCR> BlkTile: 64x32x16, VmemReadVec: {widths}, "
    return Kernel(
        f"{name}BlkGemmPipelineVersion: {version}, BlkGemmPipelinePrefetchStages: 2", split_k, None, 64, 32, 16
    )


UNPADDED = ck_tile("False_False_False")


@pytest.mark.parametrize(
    ("kernel", "multiples"),
    [
        (UNPADDED, [256, 128, 32]),
        (ck_tile("True_False_False", split_k=4), [1, 128, 128]),
        (ck_tile("True_True_True"), [1, 1, 1]),
        (ck_tile("True_True_True", "_vec4_8_2"), [1, 2, 8]),
        (Kernel("mine", 1, "pad_m=0 padn=no pad_k=true", 64, 32, 16), [64, 32, 1]),
        (Kernel("cutlass_tensorop_s1688gemm_f16_128x128_32x2_tn_align4", 1, None, 128, 128, 32), [1, 4, 4]),
        (Kernel("DeviceGemmXdlUniversal<Default, RCR> BlkTile: 64x32x16", 1, None, 64, 32, 16), [64, 32, 16]),
        (Kernel("DeviceGemmXdlUniversal<MKPadding, RCR> BlkTile: 64x32x16", 1, None, 64, 32, 16), [1, 32, 1]),
        (Kernel("Cijk_Alik_Bljk_HHS_BH_MT64x32x16_AF0EM8_AF1EM2_ASEM32", 1, None, 64, 32, 16), [8, 8, 32]),
        (Kernel("DeviceGemm_Xdl_CShuffle<Default, 64, 32, 64, 32>"), [256, 256, 256]),
        (Kernel("GemmXdlSplitKCShuffle_MNPadding_RRR_B256"), [1, 1, 256]),
        (classic(), [1, 1, 8]),
        (Kernel("GemmXdlSplitKCShuffle_MNKPadding_RCR_B256_Vec2x4x8_64x32x4x8"), [1, 8, 4]),
        (Kernel("DeviceGemm_Xdl_CShuffle<MNKPadding, 64, 32, 64, 32, 8, 8, 32, 32, 1, 2, 4, 2, 1, 1>"), [1, 1, 4]),
        (Kernel("huge", 10**12, "pad_m=N pad_n=Y pad_k=N", 8, 8, 10**12), [8, 1, 2**40]),
        (Kernel("says_nothing", 1, None, 64, 32, 16), [1, 1, 1]),
    ],
)
def test_a_kernels_description_gives_the_multiples_that_it_needs(kernel, multiples):
    assert stated_rules([kernel], "fp16", "rcr").required.tolist() == [multiples]


def test_results_lift_ck_tiles_rule_only_along_a_size_that_it_does_not_check():
    results = [((16, 64, 48), UNPADDED, 1), ((48, 128, 64), UNPADDED, 1)]
    assert learn_rules(sweep_of(results)).required.tolist() == [[16, 128, 32]]
    assert learn_rules(sweep_of(results, "ccr")).required.tolist() == [[256, 128, 32]]


def test_a_kernel_that_fails_only_where_its_tile_does_not_divide_counts_as_unpadded():
    kernel = Kernel("mine", 1, None, 64, 64, 64)
    rules = learn_rules(sweep_of([((64, 100, 64), kernel, 1), ((100, 70, 64), kernel, None)]))
    assert rules.required.tolist() == [[64, 1, 1]]
    assert rules.proven.tolist() == [[64, 4, 64]]


def test_a_kernel_with_no_tile_is_not_banned_by_one_failure():
    rules = learn_rules(sweep_of([((512, 512, 512), "vendor", 1), ((10**5, 10**5, 10**5), "vendor", None)]))
    assert rules.required.tolist() == [[1, 1, 1]]


def test_a_candidates_name_means_the_kernels_that_ran_under_it():
    split, other = Kernel("split", 4, "pad_k=0", 64, 64, 64), Kernel("other", 1, None, 32, 32, 32)
    results = [((64 * i, 64, 256), kernel, kernel.tile_m) for i in range(1, 13) for kernel in (split, other)]
    picker, fits, odd = train_picker(sweep_of(results), 4, 0), Shape(64, 128, 512), Shape(64, 128, 64)
    late, dead = other._replace(name="late"), other._replace(name="dead")
    live = {fits: {late: Result(7, "measured"), dead: Result(None, "measured")}}
    listed = [Kernel("split", 0, "pad_k=false"), *(Kernel(name, 0) for name in ("other", "late", "dead", "typo"))]
    ranker = Ranker(picker, "measured", live, [(shape, kernel) for shape in (fits, odd) for kernel in listed])
    picks = ranker.rank(fits, 9)
    assert [(pick["kernel_name"], pick["split_k"], pick["basis"]) for pick in picks] == [
        ("late", 1, "measured"),
        ("split", 4, "predicted"),
        ("other", 1, "predicted"),
        ("typo", 1, "predicted"),
    ]
    assert "does not know it" in picks[-1]["caveat"]
    assert "split" not in [pick["kernel_name"] for pick in ranker.rank(odd, 9)]


def test_a_shortlist_gives_no_shape_a_kernel_that_failed_on_it():
    results = [((64, 64, 64), "fast", 9), ((128, 64, 64), "fast", None), ((1024, 64, 64), "slow", 1)]
    [row] = shortlist(sweep_of(results), 2, {Shape(128, 64, 64): 1}).shapes
    assert (row["kernel_name"], row["nearest_shape"]) == ("slow", "1024x64x64")
    with pytest.raises(Unavailable, match="no kernel can run any"):
        shortlist(sweep_of(results[:2]), 2, {Shape(128, 64, 64): 1})


def test_k_is_not_split_into_more_parts_than_it_has_steps():
    rules = stated_rules([ck_tile("True_True_True", split_k=4)], "fp16", "rcr")
    assert [rules.allows(Shape(8, 8, k))[0] for k in (96, 104)] == [False, True]


def test_a_width_that_classic_ck_does_not_name_is_a_doubt():
    assert stated_rules([classic("2x2")], "fp16", "rcr").proven.tolist() == [[1, 8, 2]]
    assert learn_rules(sweep_of([((64, 66, 64), classic("2x2"), 1)])).proven.tolist() == [[1, 2, 2]]


def test_a_pipelined_kernel_needs_more_steps_of_k_than_it_prefetches_unless_it_ran_with_fewer():
    rules = stated_rules([classic(), classic(version="v3"), classic(version="v3", split_k=2)], "fp16", "rcr")
    assert [rules.allows(Shape(8, 8, k)).sum() for k in (32, 40, 64, 72)] == [1, 2, 2, 3]
    assert learn_rules(sweep_of([((8, 8, 16), classic(version="v3"), 1)])).least_k.tolist() == [16]


@pytest.mark.parametrize(
    ("dtype", "sizes", "is_allowed"),
    [
        ("fp16", (2**15, 2**15 - 128, 64), True),
        ("fp16", (2**15, 2**15, 64), False),
        ("fp16", (2**20, 128, 2**10), False),
        ("fp16", (256, 2**10, 2**20), False),
        ("fp8", (2**20, 128, 2**10), True),
        ("fp8", (2**15, 2**15, 64), False),
        ("fp16", (2**39, 2**39, 64), False),
    ],
)
def test_ck_takes_no_matrix_of_2_gib(dtype, sizes, is_allowed):
    rules = stated_rules([UNPADDED, classic(), Kernel("mine")], dtype, "rcr")
    assert rules.allows(Shape(*sizes)).tolist() == [is_allowed, is_allowed, True]


def test_a_result_with_a_large_matrix_lifts_that_limit_and_a_refusal_names_it():
    kernels = UNPADDED, ck_tile("True_True_True")
    results = [((256 * i, 128, 64), kernel, 1 + j) for i in range(1, 13) for j, kernel in enumerate(kernels)]
    large = Shape(2**16, 2**16, 64)
    ranker = Ranker(train_picker(sweep_of(results), 4, 0), "measured", {})
    assert ranker.rank(large, 1) == []
    assert "at most 1,073,741,823" in ranker.why_none(large)
    rules = learn_rules(sweep_of([*results, ((2**15, 2**15, 64), UNPADDED, 1)]))
    assert rules.allows(large).tolist() == [True, False]


def test_pairs_of_a_batched_gemm_begin_with_the_batch():
    batched = UNPADDED.name.replace("gemm_universal", "gemm") + "_batched"
    picks = [
        {"m": 8, "n": 16, "k": 32, "batch_count": batch, "split_k": 1, "kernel_name": name}
        for batch, name in ((None, "a"), (4, "b"), (4, "a"), (2, "c"), (None, batched))
    ]
    assert json.loads(pairs_file(picks, pytest.fail)) == {
        "8x16x32": ["a"],
        "4x8x16x32": ["b", "a"],
        "2x8x16x32": ["c"],
        "1x8x16x32": [batched],
    }


@pytest.fixture(scope="module")
def unpadded_ranker():
    kernels = [Kernel(f"t{tile}", 1, "pad_m=false pad_n=false pad_k=false", tile, tile, 2) for tile in (2, 3, 8)]
    results = [((24 * i, 24, 24), kernel, kernel.tile_m) for i in range(1, 13) for kernel in kernels]
    return Ranker(train_picker(sweep_of(results), 4, 0), "measured", {})


@given(st.tuples(*[st.integers(1, 50)] * 3))
def test_exactly_the_unpadded_tiles_that_divide_a_shape_are_picked(unpadded_ranker, sizes):
    m, n, k = sizes
    expected = {f"t{tile}" for tile in (2, 3, 8) if m % tile == n % tile == k % 2 == 0}
    assert {pick["kernel_name"] for pick in unpadded_ranker.rank(Shape(*sizes), 9)} == expected
    assert expected or unpadded_ranker.why_none(Shape(*sizes)).endswith("t2, needs multiples of 2x2x2")


def test_a_name_gives_traits_only_where_nothing_else_tells_kernels_apart():
    tiles = (1, None, 64, 64, 32)
    names, traits = describe(
        [Kernel("Cijk_MT64x64_WG16_4_PGR1", *tiles), Kernel("Cijk_MT64x64_WG16_8_PGR1_sk", *tiles)]
    )
    assert names[6:] == ["name:WG.1", "name:word=sk"]
    assert traits[:, 6:].tolist() == [[4, 0], [8, 1]]
    names, _ = describe([Kernel("k1", 1, "mode=a num_warps=4"), Kernel("k2", 1, 'mode="b c" num_warps=8')])
    assert names[5:] == ["warps", "mode=a", "mode=b c"]
    np.testing.assert_equal(encode([Kernel("k3", 2, 'mode="b c" num_warps=2')], names)[0, 3:], [2, math.nan, 2, 0, 1])


@given(st.dictionaries(st.text("ab_", min_size=1), st.text('a1 ="', min_size=1)))
def test_parameters_are_read_back_as_they_were_spelled(parameters):
    assert dict(unspelled(spelled(tuple(parameters.items())))) == parameters


@pytest.mark.samples
def test_the_baselines_and_the_shortlist_give_the_reference_figures_of_the_h100_sweep(monkeypatch):
    """The figures were computed apart from this code. The model is cut to a few trees, which still beat both."""
    monkeypatch.setattr("hwassets.gemm.picker.model._TREES", 30)
    rows, kernels = (pd.read_csv(SAMPLES / f"gemm/sweeps/h100_triton_mm{part}.csv.gz") for part in ("", ".kernels"))
    rows = rows.query("status == 'ok' and batch == 1 and dtype == 'fp16' and layout == 'rcr'").merge(kernels.dropna())
    sweep = sweep_of(
        ((r.m, r.n, r.k), Kernel(r.name, 1, None, int(r.tile_m), int(r.tile_n), int(r.tile_k)), r.tflops)
        for r in rows.itertuples()
    )
    picker, fixed, nearest = scores.held_out_scores(sweep, 132, 0).methods
    for method, expected in ((fixed, (89.13, 75.9, 14.6, 92.10, 96.28)), (nearest, (95.42, 83.4, 21.7, 97.98, 98.72))):
        found = [100 * method[f"{name}_efficiency"] for name in ("mean", "p10", "min", "top3", "top5")]
        assert found == pytest.approx(expected, abs=0.05)
    assert picker["mean_efficiency"] > 0.97
    listed = shortlist(sweep, 8).kernels
    found = [[100 * listed[i][name] for name in ("coverage", "held_out_coverage", "held_out_p10")] for i in (0, 3, 7)]
    np.testing.assert_allclose(found, [[73.9, 73.9, 0], [93.2, 93.2, 83.9], [97.5, 97.5, 94.0]], atol=0.05)
