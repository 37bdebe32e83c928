"""What fails a run, what is left out of one, and what cannot clear a failure."""

import json
from datetime import UTC, datetime, timedelta

import numpy as np

from hwassets.regressions.search.detection import periods_with_moves
from hwassets.regressions.search.points import ROW
from hwassets_tests.regressions.clones import results
from hwassets_tests.regressions.histories import load, load_devices, steady
from hwassets_tests.regressions.nights import night


def said(bench, *arguments, status=0):
    return " ".join(bench.cli("check", *arguments, status=status).out.split())


def failing(bench):
    return {device for (device,) in bench.rows("SELECT device FROM regression_runs WHERE fails")}


def test_neither_an_old_spike_nor_a_pool_nor_a_second_night_hides_a_slowdown(bench):
    cases = {name: steady(26, 1, 0.02, seed) for seed, name in enumerate(("spike", "quiet spike", "second night"))}
    cases["spike"][[10, -1], 0] *= [2, 1.6]
    cases["quiet spike"][10] *= 2
    cases["second night"] = cases["second night"][:7]
    cases["second night"][-2:] *= 2
    pool = steady(26, 3, 0.01) * np.resize([1, 1.3, 0.8], 26)[:, None]
    cases |= {"pool": pool * np.where(np.arange(26) == 25, [[1.3], [1], [1]], 1).T, "quiet pool": pool}
    cases["young"] = steady(6, 2, 0.02)
    cases["young"][[1, -1], 0] *= [2, 5]
    load_devices(bench, cases)
    assert failing(bench) == {"spike", "second night", "pool", "young"}


def moves_in(values):
    """Returns the first point and the size of each lasting move."""
    rows = np.zeros(len(values), ROW)
    rows["moment"], rows["value"] = np.arange(len(values)), np.log(values)
    rows["at"] = rows["moment"] * 86_400 * 10**6
    found = [found for period in periods_with_moves([rows], 0, False, {}) for found in period.found]
    return [(int(one.rows["moment"][1]), one.after - one.before) for one in found if one.kind != "latest"]


def test_two_bad_runs_make_no_level_wherever_they_lie():
    for first in range(3, 100):
        values = steady(140, 1, 0.01, first)[:, 0]
        values[first : first + 3] *= [5, 5, 1.05]
        assert [move for move in moves_in(values) if abs(move[1]) > 0.2] == [], first


def test_the_second_bad_night_does_not_blame_the_last_good_one():
    for seed in range(150):
        values = steady(13, 1, seed=seed)[:, 0] * ([1] * 10 + [2] * 3)
        assert [first for first, size in moves_in(values[:12]) if size > 0.2] == [], seed
        assert [first for first, size in moves_in(values) if size > 0.2] == [10], seed


def test_nights_on_one_commit_are_runs_and_name_what_changed_from_the_first_on(bench):
    for day in range(8):
        labels = f'"{{""driver"": {550 if day < 7 else 560}}}"'
        rows = [f"{row},c1,2026-01-0{day + 1},{labels}" for row in results(day, gemm=10 if day < 7 else 14).split()[1:]]
        bench.drop(f"rig/{day}.csv", "\n".join(["benchmark,value,unit,commit,measured_at,labels", *rows]))
    bench.ingest(origin="synthetic")
    assert "slower on rig, in c1, driver 550 -> 560, commit unchanged" in said(bench, status=1)


def test_a_rate_and_its_inverse_are_one_series_and_another_unit_is_named(bench):
    values = steady(10, 2)
    load(bench, 100 * values[:8], unit="tokens/s")
    load(bench, values[8:9] * [20, 10], 8, unit="ms/token")
    assert bench.rows("SELECT status, round(baseline, 3) FROM series_verdicts ORDER BY subject") == [
        ("regressed", 0.01),
        ("ok", 0.01),
    ]
    load(bench, values[9:], 9, unit="J")
    assert "b0 (its unit went from s/token to J)" in said(bench, status=1)


def test_a_benchmark_that_vanished_is_named_and_fails_a_strict_check(bench, tmp_path):
    load(bench, steady(8, 2), device="rig")
    (path := tmp_path / "pr.csv").write_text("benchmark,value,unit\nb0,1,s\nrenamed,5,s\n")
    trial = (path, "--device", "rig", "--origin", "synthetic")
    assert "It lacks b1. New in it: renamed" in said(bench, *trial)
    assert "1 series judged, 1 left out, 1 with too little history" in said(bench, *trial, "--strict", status=1)
    said(bench, "--strict")


def test_measuring_a_few_kernels_withdraws_none_and_clears_no_failure(bench):
    sweep = {tile: tile for tile in range(1, 7)}
    for number in range(9):
        night(bench, number, sweep | ({6: 9} if number > 5 else {}), noise=0.003)
    for number in range(9, 22):
        night(bench, number, {4: 4, 100 + number: 3}, noise=0.003)
    bench.ingest()
    best = "SELECT round(time_ms) FROM gemm_best"
    assert (
        bench.value(best),
        bench.rows("SELECT round(worse_by, 1) FROM changes WHERE fails"),
    ) == (1, [(0.5,)])
    del sweep[1]
    bench.ingest(night(bench, 22, sweep, noise=0.003))
    assert (bench.value(best), "1 kernel missing" in said(bench, status=1)) == (1, True)
    bench.ingest(*(night(bench, number, sweep, noise=0.003) for number in (23, 24)))
    assert bench.value(best) == 2


def test_an_old_commit_that_is_measured_again_is_not_the_best_kernels_latest_result(bench):
    for number, (commit, ms) in enumerate([("r1", 1), ("r3", 3), ("r1", 1), ("r2", 2)]):
        bench.ingest(night(bench, number, {1: ms}, noise=0), labels={"commit": commit})
    assert bench.value("SELECT round(time_ms) FROM gemm_best") == 3


def test_a_device_that_has_stopped_reporting_is_a_warning(bench):
    today = datetime.now(UTC).date()
    rows = [
        f"{device},fft,1.00{run},s,{today - timedelta(days=silence + pause * run)}"
        for device, pause, silence in (("stopped", 1, 5), ("nightly", 1, 2), ("weekly", 7, 9))
        for run in range(8)
    ]
    bench.ingest(bench.drop("all.csv", "\n".join(["device,benchmark,value,unit,measured_at", *rows])))
    printed = said(bench, "--strict", status=1)
    assert [device in printed for device in ("stopped has had no result", "nightly", "weekly")] == [True, False, False]


def test_an_asv_benchmark_whose_code_changed_starts_anew_and_a_result_filed_in_the_past_is_named(bench):
    def result(number, day, seconds, version):
        date, columns = 1767225600000 + int(86_400_000 * day), ["result", "params", "version", "started_at"]
        started_at = 1767225600000 + 86_400_000 * number
        fields = {"commit_hash": f"{number:02}{'a' * 38}", "date": date, "params": {"machine": "rig"}}
        results = {"io.time_read": [[seconds + number / 1000], [], version, started_at]}
        bench.drop(f"{number}.json", json.dumps(fields | {"result_columns": columns, "results": results}))

    for number in range(10):
        result(number, number, *((1, "a1") if number < 7 else (10, "b2")))
    bench.ingest(origin="synthetic")
    assert "io.time_read (its code has changed)" in said(bench)
    assert bench.rows("FROM changes") == []
    result(10, 7.5, 20, "b2")
    bench.ingest(origin="synthetic")
    assert "is filed in the past" in said(bench)
