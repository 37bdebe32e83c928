"""Lasting changes: what is found, what it is called, and how long it fails."""

import json

import numpy as np
import pandas as pd
import pytest

from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse.publish import publish, published
from hwassets.regressions.histories import find_series
from hwassets_tests.regressions.histories import load, load_devices, steady, table
from hwassets_tests.regressions.nights import night
from hwassets_tests.support.samples import SAMPLES


def test_a_step_is_told_with_its_commits_and_labels_and_fails_until_it_is_fixed(bench):
    sweep = {(tile, m): 1 + tile / 10 for tile in range(1, 9) for m in (512, 1024, 2048)}
    slower = {key: ms * (1.12 if key[0] > 5 else 1) for key, ms in sweep.items()}
    printed = []
    for number in range(21):
        commit = {9: "1574bdd", 10: "0716d97"}.get(number, f"{number:07}") + "a" * 33
        labels = {"commit": commit, "rocm": "6.4", "host": "new" if number >= 10 else "old"}
        path = night(bench, number, slower if 10 <= number < 20 else sweep, "mi300x", 0.003)
        ingest(bench.lab, Finder(bench.lab).find([path]), Assertions(labels=labels))
        if number in (9, 10, 11, 12, 19):
            printed.append(bench.cli("check", status=int(number > 9)).out)
    said = "3 kernels 12% slower on mi300x, 1574bdd..0716d97, host old -> new, rocm unchanged"
    assert all(f"{said} (synthetic)" in text for text in printed[1:])
    assert len({text.partition(f"  {said}")[0][-8:] for text in printed[1:]}) == 1  # its id
    assert f"fixed  {said}, fixed by 0000020 (synthetic)" in bench.cli("changes").out
    rows = bench.sql("FROM changes")
    assert [(row["kind"], row["state"], row["first_at"][:10]) for row in rows] == [("step", "fixed", "2026-01-11")] * 9
    assert [row["worse_by"] for row in rows] == pytest.approx([0.12] * 9, abs=0.006)
    assert rows[0]["changed_labels"] == {"host": "old -> new"}
    bench.cli("check")


def test_each_kind_of_course(bench):
    values = steady(60, 30)
    values[30:, 0] *= 1.1
    values[30:, 1] /= 1.1
    values[20:26, 2] *= 1.2
    values[[20, 40, 41], 3] *= 1.5
    values[30:, 4] *= 1.004 ** np.arange(1, 31)
    values[30:, 5] *= 1.015
    for start in (15, 30, 45):
        values[start:, 6] *= 1.02
    values[20:, 7] *= 1.5
    values[40:, 7] /= 1.25
    load(bench, values)
    assert bench.rows("SELECT subject, kind, state, round(worse_by, 2) FROM changes ORDER BY subject, first_at") == [
        ("b0", "step", "open", 0.1),
        ("b1", "step", "improved", -0.09),
        ("b2", "step", "fixed", 0.2),
        ("b2", "step", "improved", -0.17),
        ("b4", "drift", "open", pytest.approx(0.13, abs=0.011)),
        ("b6", "drift", "open", pytest.approx(0.06, abs=0.011)),
        ("b7", "step", "open", 0.5),
        ("b7", "step", "improved", -0.2),
    ]
    assert bench.rows("SELECT last_good_commit, first_commit FROM changes WHERE subject = 'b0'") == [("c29", "c30")]
    assert bench.rows("SELECT subject, round(now_worse_by, 2) FROM changes WHERE now_worse_by NOT NULL") == [
        ("b7", 0.2)
    ]
    assert "1.5 times as slow, now 20% slower" in bench.cli("check", status=1).out
    with published(bench.lab) as (database, _):
        [standing] = find_series(database, 9, subject="b7")[0].values()
    assert (standing.status, round(standing.open_change, 2)) == ("open change", 0.2)


def test_a_pool_whose_slow_machines_become_common_has_no_change_but_a_step_in_it_is_found(bench):
    is_slow = np.arange(90) % 4 == 0
    is_slow[45:] = np.arange(45) % 5 != 4
    values = steady(90, 20) * np.linspace(1.15, 1.45, 20) ** is_slow[:, None]
    values[60:, 3] *= 1.1
    load(bench, values)
    assert bench.rows("SELECT subject, first_commit, round(worse_by, 1) FROM changes") == [("b3", "c60", 0.1)]


def test_a_quiet_machine_keeps_its_sensitivity(bench):
    cases = {name: steady(21, 480, 0.003, seed) for seed, name in enumerate(("nothing", "all", "one"))}
    cases["all"][-1] *= 1.04
    cases["one"][-1, 7] *= 1.4
    cases["drift"] = steady(40, 100, 0.006)
    cases["drift"][20:, 7] *= 1.004 ** np.arange(1, 21)
    load_devices(bench, cases)
    assert bench.rows("SELECT device FROM regression_runs WHERE fails AND device <> 'drift' ORDER BY 1") == [
        ("all",),
        ("one",),
    ]
    assert bench.rows("SELECT device, subject, kind FROM changes WHERE fails") == [("drift", "b7", "drift")]
    assert "all 480 series 4% slower on all, c19..c20" in bench.cli("check", status=1).out


def test_a_shift_of_all_series_is_one_finding_unless_the_machine_often_shifts(bench):
    quiet, noisy = steady(40, 50, 0.03), steady(40, 50)
    quiet[30:] *= 1.06
    noisy[[3, 7, 8, 14, 19, 20, 26, 31, 37, 38, 39]] *= 1.1
    load_devices(bench, {"quiet": quiet, "noisy": noisy})
    [finding] = json.loads(bench.cli("changes", "--format", "json").out)
    assert (finding["device"], finding["first_commit"], len(finding["series"]) >= 45) == ("quiet", "c30", True)
    bench.cli("check", "--device", "noisy")


def test_a_whole_suite_that_slows_is_found_though_another_runs_between(bench):
    values = steady(60, 40)
    values[0::2, :20] = values[1::2, 20:] = np.nan
    values[40:, :20] *= 1.1
    load(bench, values)
    assert bench.rows("SELECT first_commit, state, count(*) FROM changes GROUP BY ALL") == [("c41", "open", 20)]


def test_the_best_of_a_shape_changes_when_its_best_kernel_goes(bench):
    for number in range(20):
        night(bench, number, {2: 1.3, 3: 1.5} | ({1: 1} if number < 10 else {}), noise=0.003)
    bench.ingest()
    assert bench.rows("SELECT subject, round(worse_by, 1), fails FROM changes") == [("best 4096x4096x4096", 0.3, True)]
    assert "the best of 4096x4096x4096 30% slower on gpu, since inbox/gpu/10.log" in bench.cli("changes").out


def test_a_rise_from_zero_is_judged(bench):
    values = np.zeros((16, 2))
    values[12:, 0] = 3
    load(bench, values[:13], unit="B")
    assert bench.rows("SELECT status, worse_by FROM series_verdicts ORDER BY subject") == [
        ("regressed", float("inf")),
        ("ok", 0),
    ]
    assert "b0 infinitely worse" in bench.cli("check", status=1).out
    pairs = json.loads(bench.cli("compare", "c11", "c12", "--format", "json").out)
    assert [(pair["b_better_by"], pair["is_beyond_noise"]) for pair in pairs] == [(0, True), (1, False)]
    load(bench, values[13:], 13, unit="B")
    assert bench.rows("SELECT value_before, round(value_after, 6), fails FROM changes") == [(0, 3, True)]


def test_a_rule_sets_a_threshold_or_ignores(bench):
    values = steady(20, 4, 0.001)
    values[17:] *= [1.1, 1.1, 1.015, 1.1]
    path = bench.drop("gpu.csv", table(values).replace(",b0,", ",b[0]_%,"))
    bench.ingest(path)
    rule = "[[regressions.rule]]\n"
    bench.configure(
        f"{rule}subject = 'b[0]_%'\nignore = true\n{rule}subject = 'b1'\nthreshold = 0.2\n"
        f"{rule}subject = 'b?'\ndevice = 'g*'\nthreshold = 0.01\n{rule}subject = 'b_'\nignore = true\n"
    )
    assert "Rule 4 of [[regressions.rule]] matches no series" in bench.cli("check", status=1).out
    assert bench.rows("SELECT subject FROM changes ORDER BY 1") == [("b2",), ("b3",)]
    statuses = bench.rows("SELECT status FROM series_verdicts ORDER BY subject")
    assert statuses == [("ok",), ("ok",), ("ok",), ("ignored",)]
    bench.configure(f"{rule}threshold = 10\n")
    assert "for 10%, write 0.1" in bench.cli("check", status=2).err


def test_a_sweep_that_died_is_incomplete_and_a_retry_replaces_it(bench):
    values = steady(14, 480)
    load(bench, values[:12])
    assert (
        "incomplete: 80 of 480 results"
        in bench.cli("ingest", bench.drop("a.csv", table(3 * values[12:13, :80], 12)), "--origin", "synthetic").err
    )
    assert "80 series judged, 400 left out" in bench.cli("check", status=1).out
    load(bench, values[13:], 12)
    assert "480 series judged, 0 with" in bench.cli("check").out
    retried = pytest.approx(values[13, 0], rel=1e-4)
    assert bench.rows("SELECT value, n_history FROM series_verdicts WHERE subject = 'b0'") == [(retried, 12)]
    assert json.loads(bench.cli("sql", "latest_benchmarks", "--format", "json").out)[0]["value"] in (
        retried,
        pytest.approx(1e3 * values[13, 0], rel=1e-4),
    )
    pairs = json.loads(bench.cli("compare", "c11", "c12", "--format", "json").out)
    assert max(pair["b"] for pair in pairs) < 1.1


def test_a_check_that_judged_nothing_says_so(bench):
    load(bench, steady(3, 5))
    printed = bench.cli("check").out
    assert ("not judged: 0 series judged, 5 with too little history" in printed, "passed" in printed) == (True, False)
    assert "### hwassets check not judged" in bench.cli("check", "--format", "markdown").out
    verdict = json.loads(bench.cli("check", "--strict", "--format", "json", status=1).out)
    assert (verdict["outcome"], verdict["passed"], "--device" in printed) == ("not judged", None, False)
    load_devices(bench, {f"runner-{job}": steady(1, 5, seed=job) for job in range(3)})
    assert "give all their results one --device" in " ".join(bench.cli("check", "--device", "runner-2").out.split())


def test_any_order_of_arrivals_and_corrections_gives_the_changes_of_a_rebuild(bench):
    def stored():
        tables = ("changes", "regression_runs", "publishing.periods")
        return [bench.rows(f"FROM {name} ORDER BY ALL") for name in tables]

    random, values = np.random.default_rng(0), steady(320, 12, 0.01)
    firsts = random.integers(20, 290, 8)
    for series, first in enumerate(firsts):
        values[first:, series] *= 1.2
    values[60:, 8] *= 1.002 ** np.arange(260)
    values[:, 9:][random.random((320, 3)) < 0.3] = np.nan
    paths = {first: load(bench, values[first : first + 40], first) for first in (0, 40, 80, 160, 200, 240)}
    for change in (
        lambda: paths.update({280: load(bench, values[280:], 280)}),
        lambda: load(bench, values[120:160], 120),
        lambda: relabel(bench.lab, str(paths[200]), Assertions(labels={"driver": "new"})),
        lambda: relabel(bench.lab, str(paths[280]), Assertions(labels={"branch": "try"})),
        lambda: relabel(bench.lab, str(paths[280]), Assertions(labels={"branch": "main"})),
        lambda: forget(bench.lab, str(paths[0])),
    ):
        whole = bench.rows("SELECT subject, kind, first_commit, worse_by FROM changes ORDER BY 1")
        change()
        publish(bench.lab)
        patched = stored()
        rebuild(bench.lab)
        assert patched == stored()
    assert [row[:3] for row in whole[:8]] == [
        (f"b{series}", "step", f"c{first}") for series, first in enumerate(firsts)
    ]
    assert [(row[1], row[3]) for row in whole[8:]] == [("drift", pytest.approx(1.002**259 - 1, abs=0.03))]


@pytest.mark.samples
def test_djangos_real_history_has_the_changes_that_its_plots_show(bench):
    history = pd.read_csv(SAMPLES / "histories/django_py312.csv.gz")[:120]
    rows = history.melt(["date", "commit"], var_name="benchmark").rename(columns={"date": "measured_at"})
    bench.ingest(bench.drop("ci/django.csv", rows.assign(unit="s").to_csv(index=False)))
    [largest] = bench.sql("FROM changes ORDER BY worse_by LIMIT 1")
    series = history[largest["subject"]]
    assert largest["first_commit"] == history.commit[51]
    assert largest["worse_by"] == pytest.approx(series[51:70].median() / series[:51].median() - 1, abs=0.01)
    assert bench.value("SELECT count(*) FROM changes") <= 5
