"""The output of real benchmark tools. Expected values are the statistics that each tool itself wrote."""

import json
from datetime import UTC, datetime

import pytest

from hwassets_tests.results.tool_files import OUTPUT
from hwassets_tests.support.reading import picked, read
from hwassets_tests.support.samples import SAMPLES

MEDIANS = "SELECT subject, median(value) FROM measurements WHERE is_watched GROUP BY subject"


def written(tool):
    return json.loads((OUTPUT / f"{tool}.json").read_text())


def in_utc(text):
    return datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)


def test_google_benchmark_gives_its_repeats_or_their_median_and_its_errors(bench):
    bench.ingest(OUTPUT / "google.json")
    stated = {entry["name"]: entry["real_time"] for entry in written("google")["benchmarks"]}
    assert dict(bench.rows(MEDIANS)) == {
        "total/64": pytest.approx(stated["total/64_median"] * 1e-6),
        "brief": pytest.approx(stated["brief/repeats:2_median"] * 1e-9),
        "broken": None,
    }
    assert bench.rows(
        "SELECT metric, unit, count(*) FROM measurements WHERE subject = 'total/64' GROUP BY ALL ORDER BY 1"
    ) == [*(("bytes_per_second", "B/s", 3), ("cpu_time", "s", 3), ("real_time", "s", 3), ("terms", "", 3))]
    assert bench.rows(
        "SELECT DISTINCT device, measured_at, labels, failure FROM measurements WHERE subject = 'broken'"
    ) == [("vm", in_utc(written("google")["context"]["date"]), {"commit": "3fa9c1"}, "no input")]


def test_a_google_benchmark_that_crashed_gives_what_it_had(tmp_path):
    text = (OUTPUT / "google.json").read_text()
    rows, notes = read(tmp_path / "x", text[: text.index('"repetition_index": 2')])
    assert (sum(row["is_watched"] for row in rows), len(notes.problems)) == (2, 1)


def test_pytest_benchmark_gives_each_round_or_past_a_thousand_their_median(bench, tmp_path):
    bench.ingest(OUTPUT / "pytest.json")
    document = written("pytest")
    medians = {one["fullname"]: one["stats"]["median"] for one in document["benchmarks"]}
    assert dict(bench.rows(MEDIANS)) == pytest.approx(medians)
    assert bench.rows(
        "SELECT device, measured_at, labels['commit'], labels['branch'], count(*) FROM measurements GROUP BY ALL"
    ) == [("vm", in_utc(document["datetime"]), document["commit_info"]["id"], "main", 6)]
    for one in document["benchmarks"]:
        one["stats"] |= {"data": one["stats"]["data"] * 400, "rounds": 1200}
    rows, _ = read(tmp_path / "x", json.dumps(document))
    assert picked(rows, "benchmark", "value", "n_repeats") == [(*pair, 1200) for pair in medians.items()]


def test_hyperfine_gives_each_run_and_one_failed_repeat_fails_its_series(bench):
    document = written("hyperfine")
    bench.ingest(OUTPUT / "hyperfine.json", device="rig")
    assert dict(bench.rows(MEDIANS)) == {
        f"{one['command']} t={one['parameters']['t']}": None if any(one["exit_codes"]) else one["median"]
        for one in document["results"]
    }
    assert bench.rows("SELECT DISTINCT failure FROM measurements WHERE value IS NULL") == [("it exited with 1",)]
    document["results"][0]["exit_codes"] = [None, 0, 0]
    bench.ingest(bench.drop("rig/later.json", json.dumps(document)), measured_at=datetime.now(UTC).replace(tzinfo=None))
    assert bench.rows("SELECT value FROM series_verdicts WHERE subject = 'sleep 0.01 t=0.01'") == [(None,)]


def test_asvs_folder_gives_each_choice_of_parameters_under_its_commit(bench):
    [outcome] = bench.ingest(OUTPUT / "asv")
    assert "not judged" in outcome.warnings[0]
    assert bench.rows("SELECT subject, value, unit, n_repeats, failure FROM benchmark_results ORDER BY 1") == [
        ("b.Sums.time_sum(10, 'list')", 6.410000423784368e-07, "s", 3, None),
        ("b.Sums.time_sum(1000, 'list')", 1.3685000340046827e-05, "s", 3, None),
        ("b.Sums.time_sum(1000, 'odd')", None, "s", None, "asv marks it as failed"),
        ("b.peakmem_list", 31260672, "B", None, None),
        ("b.track_count", 7, "", None, None),
    ]
    assert bench.rows("SELECT DISTINCT device, config, labels['commit'][:8], epoch(measured_at) FROM measurements") == [
        ("rig", "existing-py3.11", "4ac6b3ff", 1798351959)
    ]


def test_asvs_first_format_reads_the_same(tmp_path):
    results = {
        "a.time_x": 2.5,
        "a.time_y": {"result": [1, None], "params": [["1", "2"]], "stats": [{"repeat": 9}, None]},
    }
    rows, _ = read(tmp_path / "x", json.dumps({"results": results, "params": {}, "commit_hash": "ab", "date": 0}))
    assert picked(rows, "benchmark", "value", "n_repeats") == [
        *(("a.time_x", 2.5, None), ("a.time_y(1)", 1, 9), ("a.time_y(2)", None, None))
    ]


@pytest.mark.samples
def test_djangos_asv_folder_gives_its_522_values_under_their_commits(bench):
    assert [outcome.status for outcome in bench.ingest(SAMPLES / "histories/asv")] == ["ok"] * 8
    assert bench.rows("SELECT count(value), count(DISTINCT labels['commit']) FROM measurements") == [(522, 8)]
    spot = "SELECT value FROM measurements WHERE subject LIKE '%FormClean.time_form_clean' AND run_id LIKE '03988c5a%'"
    assert bench.value(spot) == pytest.approx(2.4982e-05, rel=1e-4)
