"""The output of real benchmark tools. Expected values are the statistics that each tool itself wrote."""

import json
from datetime import UTC, datetime

import pytest

from hwassets.lab.exchange.exporting import Filters, export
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
        "SELECT DISTINCT device, measured_at, labels['commit'], failure FROM measurements WHERE subject = 'broken'"
    ) == [("vm", in_utc(written("google")["context"]["date"]), "3fa9c1", "no input")]


def test_google_benchmarks_program_is_the_config_and_its_context_gives_labels(tmp_path):
    document = written("google")
    document["context"] |= {
        "executable": r"C:\build\maps.exe",
        "compiler": "gcc 14",
        "api key": "a b",
        "log": "x" * 999,
    }
    rows, _ = read(tmp_path / "x", json.dumps(document))
    assert rows[0]["config"] == "maps.exe"
    assert dict(rows[0]["labels"]) == {
        "host": "vm",
        "num_cpus": "2",
        "mhz_per_cpu": "2445",
        "cpu_scaling_enabled": "false",
        "api_key": "***",
        "aslr_enabled": "true",
        "library_version": "1.9.5",
        "library_build_type": "release",
        "commit": "3fa9c1",
        "compiler": "gcc 14",
    }


@pytest.mark.parametrize("families", [(3, 3, 3, 8, 8, 8), (None,) * 6], ids=["1.9", "1.5"])
def test_google_benchmarks_of_one_name_keep_their_own_repeats(tmp_path, families):
    kinds = [{"repetition_index": 0}, {"repetition_index": 1}, {"aggregate_name": "median"}] * 2
    entries = [
        {"name": "copy", "run_type": "", "repetitions": 2, "real_time": ns, "cpu_time": ns, **kind}
        | ({"family_index": family} if family else {})
        for ns, kind, family in zip((1, 3, 2, 70, 90, 80), kinds, families, strict=True)
    ]
    entries = entries[::-1] if families[0] else entries  # as with random interleaving
    rows, notes = read(tmp_path / "x", json.dumps({"context": {"num_cpus": 1}, "benchmarks": entries}))
    assert sorted(picked([row for row in rows if row["is_watched"]], "subject", "stated_value")) == [
        *(("copy", 1), ("copy", 3), ("copy #2", 70), ("copy #2", 90))
    ]
    assert "give each its own name" in notes.warnings[0]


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


def test_pytest_benchmarks_interpreter_is_the_config_and_its_machine_gives_labels(tmp_path):
    document = written("pytest")
    cpu = {"brand_raw": "EPYC 7763", "count": 2, "hz_actual": [1, 0]}
    document["machine_info"] |= {"python_implementation": "PyPy", "release": "6.8.0", "cpu": cpu}
    document["commit_info"] = {"id": "a1", "time": "2026-03-19T01:00:00+02:00"}
    rows, _ = read(tmp_path / "x", json.dumps(document))
    assert rows[0]["config"] == "PyPy-3.11"
    assert dict(rows[0]["labels"]) == {
        "host": "vm",
        "machine": "x86_64",
        "system": "Linux",
        "kernel": "6.8.0",
        "python": "3.11.7",
        "cpu": "EPYC 7763",
        "num_cpus": "2",
        "commit": "a1",
        "commit_time": "2026-03-18T23:00:00Z",
    }


def test_hyperfines_commands_of_one_name_stay_apart_and_a_median_of_0_is_not_judged(tmp_path):
    results = [{"command": "true", "mean": 1, "times": times} for times in ([0, 0, 5], [0, 2, 3])]
    rows, notes = read(tmp_path / "x", json.dumps({"results": results}))
    assert picked(rows, "subject", "is_watched") == [("true", False)] * 3 + [("true #2", True)] * 3
    assert ["its own name" in notes.warnings[0], "median time is 0" in notes.warnings[1]] == [True, True]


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
    description, _ = bench.ingest(OUTPUT / "asv")
    assert "not judged" in description.warnings[0]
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


def test_asvs_description_gives_tracked_results_their_units_whenever_it_arrives(bench, tmp_path):
    def describe(unit, day):
        fields = {"code": "", "name": "b.track_x", "param_names": [], "unit": unit, "version": "v1"}
        path = bench.drop("benchmarks.json", json.dumps({"b.track_x": fields, "version": 2}))
        bench.ingest(path, measured_at=in_utc(f"2026-03-0{day}T00:00Z"))

    document = {"commit_hash": "a1", "date": 0, "params": {"machine": "rig", "numpy": "2.1"}}
    document["result_columns"] = ["result", "params", "version", "started_at"]
    document["results"] = {"b.track_x": [[3, 0], [["1", "2"]], "v1", 86_400_000]}
    bench.ingest(bench.drop("a1.json", json.dumps(document)))
    labels = {"commit": "a1", "host": "rig", "numpy": "2.1", "started_at": "1970-01-02T00:00:00Z"}
    assert bench.rows("SELECT DISTINCT version, labels, is_watched FROM measurements") == [("v1", labels, False)]
    judged = "SELECT subject, value, unit FROM series_verdicts"
    describe("ops/s", 1)
    assert bench.rows(judged) == []
    describe("ms", 2)
    assert bench.rows(judged) == [("b.track_x(1)", 0.003, "s")]
    assert bench.value("SELECT count(*) FROM measurements") == 2
    assert export(bench.lab, Filters(devices=("rig",)), tmp_path / "rig.tar").sources == 3


def test_asvs_first_format_reads_the_same(tmp_path):
    results = {
        "a.time_x": 2.5,
        "a.time_y": {"result": [1, None], "params": [["1", "2"]], "stats": [{"repeat": 9}, None]},
    }
    others = {"params": {}, "commit_hash": "ab", "date": 0, "benchmark_version": {"a.time_x": "v1"}}
    rows, _ = read(tmp_path / "x", json.dumps({"results": results, **others}))
    assert picked(rows, "benchmark", "value", "n_repeats", "benchmark_version") == [
        *(("a.time_x", 2.5, None, "v1"), ("a.time_y(1)", 1, 9, None), ("a.time_y(2)", None, None, None))
    ]


@pytest.mark.samples
def test_djangos_asv_folder_gives_its_522_values_under_their_commits(bench):
    assert [outcome.status for outcome in bench.ingest(SAMPLES / "histories/asv")] == ["ok"] * 8
    assert bench.rows("SELECT count(value), count(DISTINCT labels['commit']) FROM measurements") == [(522, 8)]
    spot = "SELECT value FROM measurements WHERE subject LIKE '%FormClean.time_form_clean' AND run_id LIKE '03988c5a%'"
    assert bench.value(spot) == pytest.approx(2.4982e-05, rel=1e-4)
