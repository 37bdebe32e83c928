from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hwassets.base.errors import BadRecord
from hwassets.base.values import parse_time, to_time


@given(st.integers(10**12, 10**13 - 1))
def test_epoch_seconds_and_their_fractions_are_times(milliseconds):
    seconds, rest = divmod(milliseconds, 1000)
    time = datetime.fromtimestamp(seconds, UTC).replace(microsecond=rest * 1000, tzinfo=None)
    forms = (milliseconds, float(milliseconds), f"{seconds}.{rest:03}", milliseconds * 1000, str(milliseconds * 10**6))
    assert {to_time(form, "t") for form in forms} == {time}
    assert to_time(seconds, "t") == time.replace(microsecond=0)


def test_a_number_that_looks_like_a_date_is_one_only_with_eight_digits():
    assert to_time(1791112901836, "t").isoformat() == "2026-10-04T11:21:41.836000"
    assert to_time(20260319, "t").isoformat() == "2026-03-19T00:00:00"


@pytest.mark.parametrize("value", [0, 46100, 202603192324, 20260319232400, "20260319.12", -1791112901, "1.79E+12"])
def test_any_other_number_is_no_time(value):
    with pytest.raises(BadRecord, match="not a time"):
        to_time(value, "t")


@pytest.mark.parametrize("value", ["0001-01-01T00:00:00Z", "1026-03-04", "1970-01-01T00:00:00+01:00"])
def test_nothing_was_measured_before_1970_though_a_filter_may_start_there(value):
    with pytest.raises(BadRecord, match="before 1970"):
        to_time(value, "t")
    assert parse_time(value, "t").year < 1970
