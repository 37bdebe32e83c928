"""Logs that are rotated, and clocks that are wrong."""

import gzip
import json
import os
import time
from datetime import datetime

import pytest
from msgspec.structs import replace

from hwassets.lab.intake.corrections import forget
from hwassets.lab.storage import entries
from hwassets.lab.storage.state import State
from hwassets_tests.gemm.ck_files import kernel, log, record

TILES = "SELECT tile_m FROM gemm_runs ORDER BY 1"


@pytest.mark.parametrize("name", ["r.log.1", "r.log.1.gz", "r-20260319.log", "old/r.log"])
@pytest.mark.parametrize("order", ["together", "new first", "rotated first"])
def test_a_log_that_grew_and_was_rotated_counts_once(bench, name, order):
    bench.ingest(bench.drop("a/r.log", log(1)), run="monday")
    rotated = bench.drop(f"a/{name}", (gzip.compress if name.endswith(".gz") else bytes)(log(1, 2).encode()))
    new = bench.drop("a/r.log", log(3))
    for paths in {"together": [()], "new first": [[new], ()], "rotated first": [[rotated], ()]}[order]:
        bench.ingest(*paths)
    assert bench.rows("SELECT tile_m, run_id = 'monday' FROM gemm_runs ORDER BY 1") == [
        (1, True),
        (2, True),
        (3, False),
    ]


def test_logs_that_only_start_alike_stay_apart(bench):
    bench.ingest(first := bench.drop("a/r.log", log(1)))
    os.utime(first, (5, 5))
    bench.ingest(bench.drop("a/s.log", log(1, 2)))
    first.unlink()
    bench.ingest(bench.drop("a/t.log", log(1, 3)), device="other")
    assert bench.rows(TILES) == [(1,), (1,), (1,), (2,), (3,)]


def test_rotation_does_not_bring_back_a_forgotten_log(bench):
    bench.ingest(bench.drop("a/r.log", log(1)))
    forget(bench.lab, "r.log")
    bench.drop("a/r.log.1", log(1, 2))
    bench.drop("a/r.log", log(3))
    bench.ingest()
    assert bench.rows(TILES) == [(3,)]


@pytest.mark.parametrize("zeros", [600, 70_000, 5_000_000])
def test_a_log_cut_by_copytruncate_is_read_from_where_its_writer_went_on(bench, zeros):
    bench.ingest(bench.drop("a/r.log", log(1)))
    bench.drop("a/r.log.1", log(1, 2))
    for tiles in ([3], [3, 4]):
        bench.drop("a/r.log", bytes(zeros) + "".join(map(record, tiles)).encode())
        assert {outcome.status for outcome in bench.ingest()} == {"ok"}
    assert bench.rows(TILES) == [(1,), (2,), (3,), (4,)]


def test_a_file_dated_in_the_future_does_not_hide_later_results(bench):
    os.utime(bench.drop("a/ahead.log", log(1, ms=1)), (time.time() + 3e8,) * 2)
    assert "in the future" in bench.ingest()[0].warnings[0]
    time.sleep(0.02)  # the kernel's clock for files is coarse
    bench.ingest(bench.drop("a/later.log", log(1, ms=2)))
    assert bench.value("SELECT latency_ms FROM gemm_latest") == 2


def test_a_future_time_that_is_already_in_the_manifest_counts_as_its_transactions():
    state, committed = State(), datetime.fromisoformat("2026-03-19")
    added = entries.SourceAdded(source_id="x", sha256="x", bytes=1, path="x", modified_at=committed.replace(year=2040))
    state.apply(added, committed)
    assert state.sources["x"].added == replace(added, modified_at=committed)


def test_a_record_that_dates_itself_in_the_future_gets_its_files_time(bench):
    result = {"kernel_name": kernel(), "m": 8, "n": 8, "k": 8, "avg_time_ms": 1.0, "tflops": 0.0}
    path = bench.drop("a/x.json", json.dumps({"metadata": {"timestamp": "2999-01-01T00:00"}, "results": [result]}))
    os.utime(path, (86_400,) * 2)
    assert "in the future" in " ".join(bench.ingest()[0].warnings)
    assert bench.value("SELECT measured_at::VARCHAR FROM gemm_runs") == "1970-01-02 00:00:00"
