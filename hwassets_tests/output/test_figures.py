import math

import pytest

from hwassets.output.figures import change, range_of_changes, with_unit


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (0.0012345678, "TFLOPS", "1.235 GFLOPS"),
        (70026600980, "B/s", "70.03 GB/s"),
        (1.2e-8, "s/op", "12 ns/op"),
        (987, "us", "987 µs"),
        (0.001, "s", "1 ms"),
        (5.7e-15, "s", "5.7e-06 ns"),
        (7200.4, "s", "7,200 s"),
        (0.14331, "MiB", "146.7 KiB"),
        (374205673499, "instructions", "374,205,673,499 instructions"),
        (0.99998, "", "0.99998"),
        (0, "ms", "0 ms"),
        (999.99, "us", "1 ms"),
    ],
)
def test_a_figure_has_four_digits_and_a_unit_that_suits_it(value, unit, text):
    assert with_unit(value, unit) == text


def test_a_large_change_is_a_multiple():
    said = [change(size, is_time=True) for size in (0.012, 0.4, 1, 126.69, -0.2, 1 / 1.99 - 1, 0)]
    assert said == [
        *("1.2% slower", "40% slower", "2.0 times as slow", "128 times as slow"),
        *("25% faster", "2.0 times as fast", "the same"),
    ]
    assert (change(math.inf), change(-1), change(-0.75)) == (
        "infinitely worse",
        "infinitely better",
        "4.0 times as good",
    )
    assert range_of_changes(0.08, 0.2, is_time=True) == "8% to 20% slower"
    assert range_of_changes(0.08, 2, is_time=True) == "8% slower to 3.0 times as slow"
