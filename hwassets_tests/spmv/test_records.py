"""The records here are synthetic."""

import json

import pytest

from hwassets.spmv.readers.replay import H200
from hwassets_tests.spmv.files import upstream_record
from hwassets_tests.support.samples import SAMPLES


@pytest.mark.parametrize(("cpu", "joules"), [("Altra", 950), ("Xeon 4216", 1050)])
def test_the_worked_record_is_repaired(bench, cpu, joules):
    bench.drop("r.json", json.dumps(upstream_record(cpu, joules, NOTE={"a": 1}), indent=2))
    bench.ingest()
    figures = "time_s, energy_j, power_w, idle_w, dynamic_energy_j, energy_per_spmv_mj, nj_per_entry, gflops_per_w"
    assert bench.rows(f"SELECT {figures} FROM spmv_records") == [
        pytest.approx((10.5, 1050, 100, 20, 840, 21, 210, 10 / 1050))
    ]
    assert bench.rows(
        "SELECT device, config, repaired, original['J'], extra['NOTE'], caveat IS NULL FROM spmv_records"
    ) == [(cpu, "bayer10-csr-t80", True, joules, '{"a": 1}', False)]


def test_lines_and_arrays_load_and_what_cannot_be_repaired_says_so(bench):
    records = [
        upstream_record("M4"),
        upstream_record(BASELINE_TIME_S=None),
        upstream_record(J_D_1KI=15.22),
        {"CPU": "Altra", "ITERATIONS": 5, "TIME_S": 1.0},
        upstream_record(TIME_S=0),
    ]
    bench.drop("a/r.jsonl", "".join(json.dumps(record) + "\n" for record in records) + '{"CPU": "Alt')
    bench.drop("r.json", json.dumps(records[:2]))
    lines, array = bench.ingest()
    assert ([problem.line for problem in lines.problems], array.devices) == ([5, 6], ["Altra", "M4"])
    assert bench.rows(
        "SELECT round(energy_j), round(idle_w), repaired, regexp_extract(coalesce(energy_reason, caveat), "
        "'not recognised|cannot be repaired|as it is|without --power') FROM spmv_records "
        f"WHERE source_id = '{lines.source_id}' ORDER BY source_line"
    ) == [
        (950, 20, True, "not recognised"),
        (1050, None, True, "cannot be repaired"),
        (950, 18, False, "as it is"),
        (None, None, False, "without --power"),
    ]


def test_the_best_is_ranked_within_one_domain_and_threads_against_the_fewest(bench):
    def ours(form, threads, seconds, joules, domain):
        named = {"HWASSETS_VERSION": "0", "MATRIX": "m", "MATRIX_FORMAT": form, "CORES": threads, "ITERATIONS": 1000}
        return named | {"TIME_S": seconds, "J": joules, "METER": "rapl", "DOMAIN": domain}

    records = [ours("csr", 1, 6, 300, "package"), ours("csr", 4, 2, 330, "package"), ours("coo", 4, 3, 50, "core")]
    bench.drop("a/r.json", json.dumps(records))
    bench.ingest()
    assert bench.rows("SELECT criterion, domain, format, threads, round(margin, 2) FROM spmv_best ORDER BY ALL") == [
        ("energy", "core", "coo", 4, None),
        ("energy", "package", "csr", 1, 0.1),
        ("time", "package", "csr", 4, 0.5),
    ]
    scaling = "SELECT threads, speedup, efficiency, energy_ratio FROM spmv_scaling ORDER BY 1"
    assert bench.rows(scaling) == [(1, 1, 1, 1), (4, 3, 0.75, 1.1)]


@pytest.mark.parametrize(
    ("folder", "joules"),
    [
        (H200, [2957, 2878, 517, 527]),
        pytest.param(SAMPLES / "spmv/h200", [2957, 2878, 517, 527, 2849, 3102], marks=pytest.mark.samples),
    ],
)
def test_the_h200_trace_gives_its_energy_from_the_counter_and_from_power(bench, folder, joules):
    bench.ingest(folder)
    for column in ("energy_j", "other_energy_j['gpu by instant power']", "other_energy_j['gpu by averaged power']"):
        assert bench.value(f"SELECT list({column} ORDER BY config) FROM spmv_records") == pytest.approx(
            joules, rel=0.02
        )
    assert bench.value("SELECT list(idle_w ORDER BY config)[:2] FROM spmv_records") == pytest.approx(
        [129.5, 127.9], rel=0.01
    )
    assert bench.rows("SELECT DISTINCT device, phase FROM power_samples ORDER BY 2") == [
        ("NVIDIA H200", phase) for phase in ("idle", "rest", "work")
    ]


def test_there_is_no_energy_winner_while_a_faster_config_has_no_energy_figure(bench):
    def ours(matrix, form, seconds, joules=None):
        named = {"HWASSETS_VERSION": "0", "MATRIX": matrix, "MATRIX_FORMAT": form, "ITERATIONS": 1000, "METER": "rapl"}
        return named | {"TIME_S": seconds, "J": joules, "DOMAIN": "package", "CPU": " Some   CPU  "}

    records = [ours("a", "csr", 2), ours("a", "coo", 6, 300), ours("b", "csr", 2, 90), ours("b", "coo", 6)]
    bench.ingest(bench.drop("r.json", json.dumps([*records, ours("c", "csr", 4.2, 531_107)])))
    assert bench.rows("SELECT DISTINCT device FROM spmv_records") == [("Some CPU",)]
    assert bench.rows("SELECT matrix, format FROM spmv_best WHERE criterion = 'energy'") == [("b", "csr")]
    assert "126,454 W" in bench.value("SELECT energy_reason FROM spmv_records WHERE matrix = 'c' AND power_w IS NULL")
