"""Results whose clocks disagree with the order in which they came."""

from datetime import UTC, datetime, timedelta

import pytest

import hwassets
from hwassets.lab.storage import entries
from hwassets.results import record
from hwassets_tests.regressions.histories import load, steady

AHEAD = timedelta(hours=3)


class FastClock(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.now(tz) + AHEAD


def record_one(bench, value):
    with hwassets.record(bench.root, device="gpu", origin="synthetic") as run:
        run.add("b0", value, "s")


@pytest.mark.parametrize("fast", [[record], [record, entries]], ids=["the runner's", "the lab's too"])
def test_a_result_behind_one_whose_clock_ran_ahead_never_passes(bench, monkeypatch, fast):
    load(bench, steady(10, 1))
    with monkeypatch.context() as patch:
        for module in fast:
            patch.setattr(module, "datetime", FastClock)
        record_one(bench, 1)
    bench.cli("check")
    with pytest.warns(UserWarning, match="is not judged"):
        record_one(bench, 3)
    ahead = bench.value("SELECT max_by(source_id, measured_at) FROM measurements")
    assert f"since {ahead} came before it" in bench.cli("check", status=1).out
    bench.cli("relabel", ahead, "--measured-at", "2026-02-01")
    said = bench.cli("check", status=1).out
    assert ("no_run_regressed" in said, "clocks_agree" in said) == (True, False)


def test_local_times_in_order_and_an_old_result_that_comes_late_are_no_fault(bench):
    local = datetime.now(UTC).replace(tzinfo=None) + timedelta(hours=9)
    for number, time in enumerate((local, local, local - timedelta(days=30))):
        bench.ingest(bench.drop(f"rig/{number}.csv", f"benchmark,value,unit,measured_at\nfft,1.00{number},s,{time}\n"))
    assert "clocks_agree" not in bench.cli("check").out
