"""A quick part of hwassets_tests/faults.py."""

from collections import Counter

import pytest

from hwassets_tests import faults


def test_kills_and_damage_lose_and_double_nothing(bench):
    faults.kills(bench, 6, counts := Counter(), pause_s=0.25)
    faults.damage(bench, counts)
    assert counts["reads"] > 0


def test_a_full_disk_is_a_clear_error_and_the_next_ingest_completes(tmp_path):
    stopped = faults.full_disk(tmp_path, [0, 3000])
    if stopped is None:
        pytest.skip("this user cannot mount a small disk")
    assert stopped == 2
