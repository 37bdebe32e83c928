"""aiter's tuned tables. The rows are made up, under kernel names of the real forms."""

import csv

import pytest

from hwassets.base.errors import Refusal
from hwassets_tests.gemm.ck_files import column, read

CK, CKTILE = "a8w8_blockscale_1x128x128_v1", "a8w8_blockscale_cktile_64x128x128"
FP8_ASM = "_ZN5aiter42fp8gemm_bf16_blockscale_BpreShuffle_64x128E"
FP4_ASM = "_ZN5aiter41f4gemm_bf16_per1x32Fp4_BpreShuffle_32x128E"


def table(*rows):
    """Each row is M, µs and a kernel, and perhaps its printed TFLOPS. N and K are 1,000."""
    lines = [
        f"gfx950,256,{m},1000,1000,0,{us},{name},{printed[0] if printed else f'{2 * m / us:.2f}'},0"
        for m, us, name, *printed in rows
    ]
    return "\n".join(["gfx,cu_num,M,N,K,splitK,us,kernelName,tflops,bw", *lines, ""])


@pytest.mark.parametrize(
    ("file", "kernels", "config"),
    [
        ("x.csv", [CKTILE, FP8_ASM, "triton"], "aiter_a8w8_blockscale_bpreshuffle"),
        ("a4w4_blockscale_tuned_gemm.csv", [CKTILE, CK], "aiter_a8w8_blockscale"),
        ("x.csv", [FP4_ASM], "aiter_a4w4_blockscale"),
        ("m_a8w8_blockscale_bpreshuffle_tuned_gemm.csv", [CKTILE], "aiter_a8w8_blockscale_bpreshuffle"),
        ("a8w8_tuned_gemm.csv", ["triton"], "aiter_a8w8_rowwise"),
    ],
)
def test_a_table_has_one_operation(bench, file, kernels, config):
    [outcome] = bench.ingest(bench.drop(file, table(*((1 + m, 5, name) for m, name in enumerate(kernels)))))
    assert (bench.rows("SELECT DISTINCT config FROM gemm_runs"), outcome.warnings) == ([(config,)], [])


def test_tables_that_name_no_one_operation_are_kept_apart(bench):
    bench.drop("a/tuned.csv", table((8, 5, CKTILE)))
    bench.drop("a/more/tuned.csv", table((8, 6, CKTILE)))
    bench.drop("a/joined.csv", table((8, 7, CK), (16, 3, CK), (8, 4, FP4_ASM)))
    assert all("do not name one operation" in outcome.warnings[0] for outcome in bench.ingest())
    assert bench.value("SELECT count(*) FROM gemm_best WHERE m = 8") == 4


def test_the_time_is_the_measurement_and_the_rates_follow_from_it(tmp_path):
    rows, _ = read(tmp_path, table((500, 10, CK, 1000), (600, 12.5, CK, 0), (700, 1, CK, 0), (10**8, 2, CK, 0)))
    assert column(rows, "is_valid", "time_ms", "measured_tflops") == [
        *((True, 0.01, 1000), (True, 0.0125, None), (False, None, None), (False, None, None))
    ]
    assert column(rows[:2], "refined_tflops") == pytest.approx([100, 96])
    assert [row["caveat"] is not None for row in rows[:2]] == [True, False]


def test_a_new_winner_replaces_the_old_one_even_if_it_is_slower(bench):
    for day, (run, us, name) in enumerate([("old", 10, CK), ("new", 40, CKTILE)], 1):
        path = bench.drop(f"{run}.csv", table((8, 5, CK), (16, us, name)))
        bench.cli("ingest", path, "--run", run, "--measured-at", f"2026-01-0{day}")
    assert bench.rows("SELECT m, time_ms FROM gemm_best ORDER BY 1") == [(8, 0.005), (16, 0.04)]
    pairs = csv.DictReader(bench.cli("compare", "old", "new", "--format", "csv").out.splitlines())
    assert sorted(float(pair["b_better_by"]) for pair in pairs) == [0.25, 1]


def test_a_tuners_list_of_all_candidates_is_ranked_like_a_sweep(bench):
    bench.ingest(bench.drop("profile.csv", table((8, 5, CK), (16, 7, CK), (8, 9, CKTILE))))
    assert bench.rows("SELECT m, time_ms, n_kernels FROM gemm_best ORDER BY 1") == [(8, 0.005, 2), (16, 0.007, 1)]


def test_a_rate_beyond_the_named_gpu_is_no_best_result(bench):
    bench.ingest(bench.drop("x.csv", table((4000, 20, CK), (9000, 10, CK)).replace("gfx950,256", "gfx942,80")))
    assert "faster than 80 compute units" in bench.value("SELECT caveat FROM gemm_runs WHERE m = 9000")
    assert bench.rows("SELECT m FROM gemm_best") == [(4000,)]


def test_the_rates_can_show_that_the_time_has_a_decimal_comma(tmp_path):
    text = f'M,N,K,us,kernelName,tflops\n512,512,512,"10,125",{CK},"26,51"\n'
    assert column(read(tmp_path, text)[0], "time_ms") == [0.010125]
    with pytest.raises(Refusal, match="no other figure shows"):
        read(tmp_path, text.replace("tflops", "unread"))


def test_a_row_without_a_time_gets_the_one_that_its_rate_gives(tmp_path):
    assert column(read(tmp_path, table((500, "", CK, 100)))[0], "time_ms") == [0.01]
