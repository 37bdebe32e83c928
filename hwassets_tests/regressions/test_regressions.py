"""Regressions, on synthetic nightly sweeps."""

import json
import os
from datetime import datetime

import pytest

import hwassets
from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets_tests.gemm.ck_files import header, kernel, record
from hwassets_tests.regressions.nights import SHAPE, night, statuses


def test_a_tenth_slower_is_found_95_times_in_100_with_under_one_false_alarm(bench):
    for number in range(21):
        night(bench, number, {tile: 1.1 if number == 20 and tile < 1000 else 1 for tile in range(3000)})
    bench.ingest()
    flagged = [tile for tile, status in statuses(bench).items() if status == "regressed"]
    found = sum(tile < 1000 for tile in flagged)
    assert (found >= 950, len(flagged) - found < 20) == (True, True), (found, len(flagged))


def test_twelve_nights_pass_and_a_thirteenth_with_slower_kernels_fails_and_names_them(bench):
    for number in range(12):
        night(bench, number, dict.fromkeys(range(100, 200), 1))
        bench.ingest()
        assert bench.value("SELECT count(*) FROM regression_runs WHERE fails") == 0
    assert "100 series judged" in bench.cli("check").out
    night(bench, 12, {tile: 1.15 if tile % 10 == 0 else 1 for tile in range(100, 200)})
    assert "no_run_regressed failed" in bench.cli("ingest").err
    printed = bench.cli("check", status=1).out
    assert all(kernel(tile) in printed for tile in range(100, 200, 10))
    [worst] = bench.sql("FROM regressions ORDER BY worse_by DESC LIMIT 1")
    assert (worst["baseline"], worst["n_history"]) == (pytest.approx(1, rel=0.02), 12)
    assert bench.value(f"SELECT path FROM sources WHERE source_id = '{worst['source']}'") == "inbox/gpu/12.log"
    assert worst["baseline_source"] not in (None, worst["source"])
    bench.configure("[devices.other]")
    bench.cli("check", "--device", "other")


def test_a_few_outliers_pass_but_not_one_kernel_that_is_slower_on_all_its_shapes(bench):
    sweep = dict.fromkeys(((tile, m) for tile in range(100) for m in range(1, 5)), 1)
    for device, slower in (("chance", [(1, 1), (2, 2), (3, 3), (4, 4)]), ("kernel", [(7, m) for m in range(1, 5)])):
        for number in range(8):
            night(bench, number, sweep | dict.fromkeys(slower if number == 7 else (), 1.09), device, noise=0.01)
    bench.ingest()
    assert bench.rows("SELECT device, n_beyond_noise, fails FROM regression_runs ORDER BY 1") == [
        ("chance", 0, False),
        ("kernel", 4, True),
    ]


def test_each_kind_of_history(bench):
    histories = {
        1: ([1] * 14, "ok"),
        2: ([None] * 9 + [1, 1, 1, 1, 2], "too little history"),
        3: ([1] * 12 + [1.3] * 2, "regressed"),
        4: ([1] * 11 + [1.3] * 3, "ok"),
        5: ([1] * 8 + [0.7] * 5 + [1], "regressed"),
        6: ([1] * 13 + [0.8], "improved"),
        7: ([1] * 13 + [None], "missing"),
        8: ([1] * 8 + [None] * 6, "retired"),
        9: ([1] * 13 + ["invalid"], "invalid"),
        10: ([1, 1.3, 0.8, 1.2, 0.7, 1.1, 0.9] * 2, "ok"),
        11: ([1] * 6 + [9] + [1] * 6 + [1.1], "regressed"),
        12: ([1, None] * 7, "retired"),
    }
    for number in range(14):
        own = {tile: values[number] for tile, (values, _) in histories.items()}
        broken = record(9, SHAPE, printed=("0.00",) * 3) if own[9] == "invalid" else ""
        night(
            bench, number, {tile: ms for tile, ms in own.items() if ms not in (None, "invalid")}, noise=0, extra=broken
        )
    night(bench, 20, {(13, 8): 1})  # another shape: nothing is missing from it
    bench.ingest()
    assert statuses(bench) == {tile: status for tile, (_, status) in histories.items()} | {13: "too little history"}


def test_a_step_in_the_last_printed_digit_is_no_regression(bench):
    for number in range(7):
        ms = 0.02 if number == 6 else 0.01
        night(bench, number, {}, extra=record(1, (1, 1, 1), printed=(f"{ms}", "0.00", "0.00")))
    bench.ingest()
    assert bench.rows("SELECT status, worse_by FROM series_verdicts") == [("ok", 1)]


def test_a_log_that_grows_each_night_is_a_history(bench):
    text = ""
    for number in range(7):
        text += record(1, SHAPE, 2 if number == 6 else 1)
        os.utime(bench.drop("gpu/results.log", text), (0, 86400 * number))
        bench.ingest()
    assert statuses(bench) == {1: "regressed"}


def test_the_kept_table_follows_every_change_as_a_rebuild_would(bench):
    def verdicts():
        return bench.rows("FROM series_verdicts ORDER BY ALL")

    for number in range(8):
        night(bench, number, {(1, 64): 1 + number // 7, (2, 64 + number % 2): 1})
    bench.ingest()
    for change in (
        lambda: relabel(bench.lab, "7.log", Assertions(device="other")),
        lambda: forget(bench.lab, "3.log"),
        lambda: night(bench, -1, {(1, 64): 3}),
    ):
        before = verdicts()
        change()
        bench.ingest()
        patched = verdicts()
        rebuild(bench.lab)
        assert before != patched == verdicts()


def test_compare_takes_devices_runs_and_labels(bench):
    for number, (device, times, commit) in enumerate(
        [("a", {1: 4, 2: 1, 3: 1}, "x"), ("b", {1: 1, 2: 2}, "x"), ("a", {1: 8, 2: 1}, "y")]
    ):
        bench.ingest(night(bench, number, times, device, noise=0), run=f"r{number}", labels={"commit": commit})

    def ratios(a, b):
        return [
            pair["b_better_by"] and round(pair["b_better_by"], 2)
            for pair in json.loads(bench.cli("compare", a, b, "--format", "json").out)
        ]

    assert ratios("a", "b") == [8, 0.5, None]
    assert ratios("r0", "b/1.log") == [4, 0.5, None]
    assert ratios("commit=x", "commit=y") == [0.5, 1, None, None, None]
    assert ["cktile", "time_ms", "(all)", "2", "2.0", "0.5", "8.0", "1", "synthetic"] in map(
        str.split, bench.cli("compare", "a", "b").out.splitlines()
    )
    assert "'c' is no device" in bench.cli("compare", "a", "c", status=2).err
    with hwassets.connect(bench.root) as database:
        assert database.execute("SELECT DISTINCT metric FROM measurements ORDER BY 1").df()["metric"].tolist() == [
            "bandwidth_gb_s",
            "refined_tflops",
            "time_ms",
        ]
        with pytest.raises(Exception, match="read-only"):
            database.execute("DELETE FROM gemm_runs")


def test_each_addition_to_a_log_keeps_what_was_said_of_it(bench):
    text = ""
    for day, run in enumerate(("mon", "tue"), 1):
        text += record(1, SHAPE, day)
        said = {"run": run, "labels": {"commit": run}, "measured_at": datetime.fromisoformat(f"2026-01-0{day}")}
        bench.ingest(bench.drop("gpu/results.log", text), **said)
    kept = "SELECT run_id, labels['commit'], day(measured_at) FROM gemm_runs ORDER BY source_line"
    assert bench.rows(kept) == [("mon", "mon", 1), ("tue", "tue", 2)]
    [pair] = json.loads(bench.cli("compare", "commit=mon", "tue", "--format", "json").out)
    assert pair["b_better_by"] == pytest.approx(0.5, rel=1e-3)
    relabel(bench.lab, "results.log", Assertions(labels={"commit": "all"}))
    bench.ingest()
    assert bench.rows(kept) == [("mon", "all", 1), ("tue", "all", 2)]


def test_a_growing_log_misses_a_crashed_kernel_but_not_one_that_came_in_another_addition(bench):
    text = ""
    for number, tiles in enumerate([(1, 2, 3, 4)] * 4 + [(1,), (2, 3, 4), (1, 3, 4)]):
        if number == 6:
            assert "missing" not in statuses(bench).values()
        text += "".join(record(tile, SHAPE, 1) for tile in tiles)
        os.utime(bench.drop("gpu/results.log", text), (0, 86400 * number))
        bench.ingest()
    assert statuses(bench) == {1: "ok", 2: "missing", 3: "ok", 4: "ok"}


def test_runs_that_fail_in_other_ways(bench):
    sweep, broken = dict.fromkeys(range(100), 1), record(1, SHAPE, printed=("0.00",) * 3)
    for number in range(8):
        last = number == 7
        os.utime(night(bench, number, sweep | {1: 2 if last else 1, 2: 2 if last else 1, 3: 1 + last}, "tied"), (0, 0))
        night(bench, number, sweep | {1: 10 if last else 1}, "tenfold", noise=0)
        night(bench, number, sweep, "then failed", noise=0, extra=broken * last + "a\n")
        night(bench, number, {1: 1, 3: 1} | ({} if number in (5, 7) else {2: 1}), "flaky")
        night(bench, number, {} if last else sweep, "empty", extra=header(SHAPE) * last)
    bench.ingest()
    assert bench.rows("SELECT device FROM regression_runs WHERE NOT fails") == [("empty",)]
    assert (
        "no_shape_went_empty: 4096x4096x4096 has no result on empty"
        in bench.cli("check", "--device=empty", status=1).out
    )
    assert bench.value("SELECT message FROM sources WHERE path = 'inbox/empty/7.log'") == "it holds no results"


def test_compare_takes_one_file_of_a_run_and_no_value_from_before_a_failure(bench):
    first, second = (night(bench, number, {1: 1 + number}, noise=0) for number in range(2))
    bench.ingest(first, second, run="sweep")
    [pair] = json.loads(bench.cli("compare", first, "1.log", "--format", "json").out)
    assert pair["b_better_by"] == pytest.approx(0.5, rel=1e-3)
    bench.ingest(night(bench, 2, {}, extra=record(1, SHAPE, printed=("0.00",) * 3)))
    assert "in common" in bench.cli("compare", "sweep", "gpu", status=1).err


def test_compare_takes_a_shorter_or_longer_form_of_a_commits_hash(bench):
    commits = {"a1b2c3d" + "0" * 33: 10, "e4f5a6b": 20, "a1b2c3e": 30}
    bench.drop("rig/x.csv", "commit,fft (ms)\n" + "".join(f"{commit},{ms}\n" for commit, ms in commits.items()))
    bench.ingest()
    [pair] = json.loads(bench.cli("compare", "commit=a1b2c3d", "e4f5a6b" + "9" * 33, "--format", "json").out)
    assert pair["b_better_by"] == 0.5
    assert "fits several commits" in bench.cli("compare", "commit=a1b2c3", "e4f5a6b", status=2).err
