import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets_tests.gemm.ck_files import column, read, record


def test_a_kernel_under_five_microseconds_is_valid_and_timed_by_its_finest_figure(tmp_path):
    text = (
        record(shape=(512, 512, 512), ms=0.004) + record(shape=(8, 8, 8), ms=0.003) + record(shape=(1, 1, 64), ms=2.5)
    )
    rows, _ = read(tmp_path, text)
    assert column(rows, "latency_ms", "measured_tflops", "is_valid", "time_from") == [
        (0.0, 67.11, True, "tflops"),
        (0.0, 0.0, True, "bandwidth"),
        (2.5, 0.0, True, "latency"),
    ]
    assert column(rows, "time_ms") == pytest.approx([0.004, 384e-6 / 0.13, 2.5], rel=1e-4)


@pytest.mark.parametrize(
    ("printed", "reason"),
    [
        (("0.00", "inf", "inf"), "inf or nan"),
        (("0.00", "-nan", "nan"), "inf or nan"),
        (("0.00", "0.00", "0.00"), "every figure is zero"),
        (("-1.00", "-1.00", "-1.00"), "negative"),
    ],
)
def test_what_was_not_measured_is_null_with_a_reason(tmp_path, printed, reason):
    [row], notes = read(tmp_path, record(printed=printed))
    assert column([row], "is_valid", "measured_tflops", "latency_ms", "time_ms") == [(False, None, None, None)]
    assert reason in row["invalid_reason"]
    assert "1 of its 1 rows are invalid" in notes.warnings[0]


def test_figures_that_contradict_each_other_rank_by_the_time_with_a_caveat(tmp_path):
    [row], notes = read(tmp_path, record(printed=("0.50", "214.75", "629.15")))
    assert column([row], "time_ms", "measured_tflops", "time_rel_error") == [(0.5, 214.75, None)]
    assert row["refined_tflops"] == pytest.approx(2 * 1024**3 / 0.5e9)
    assert "do not fit" in row["caveat"]
    assert "caveat" in notes.warnings[0]


@given(st.lists(st.tuples(st.tuples(*[st.integers(16, 20_000)] * 3), st.floats(0.001, 50)), min_size=1, max_size=20))
def test_the_true_time_lies_within_the_stated_error(tmp_path_factory, cases):
    rows, _ = read(tmp_path_factory.mktemp("log"), "".join(record(shape=s, ms=ms, dtype="fp8") for s, ms in cases))
    for row, (_, ms) in zip(rows, cases, strict=True):
        assert row["caveat"] is None
        assert abs(row["time_ms"] - ms) <= row["time_rel_error"] * max(ms, row["time_ms"]) * 1.0001
