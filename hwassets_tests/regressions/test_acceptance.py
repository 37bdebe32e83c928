"""Accepting a change, and the changes that a lab had before its upgrade."""

import json
from dataclasses import replace

import numpy as np
import pyarrow as pa

from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.regressions.acceptance import accept
from hwassets.results.readers.plain_table import TABLE_CSV
from hwassets_tests.regressions.histories import load, steady
from hwassets_tests.regressions.nights import night
from hwassets_tests.support.bench import Bench, catalog_with


def failing(bench):
    return [one["change_id"] for one in json.loads(bench.cli("check", "--format", "json", status=1).out)["findings"]]


def states(bench):
    return bench.rows("SELECT state, reason FROM changes WHERE worse_by > 0 ORDER BY first_at")


def test_an_acceptance_survives_a_rebuild_later_data_and_an_export_and_can_be_taken_back(bench, tmp_path):
    values, reason = steady(130, 20), "it's a new *algorithm*"
    values[15:, 0] *= 1.2
    values[120:, 0] *= 1.2
    load(bench, values[:18])
    [key] = failing(bench)
    assert "--reason" in bench.cli("accept", key, status=2).err
    assert "no change has the id 'nothing'" in bench.cli("accept", key, "nothing", "--reason", "x", status=2).err
    assert "b0 20% slower on gpu, c14..c15" in bench.cli("accept", key, "--reason", reason).out
    bench.cli("check")
    assert "is accepted" in bench.cli("accept", key, "--reason", "again", status=2).err
    rebuild(bench.lab)
    load(bench, values[18:120], 18)
    assert states(bench) == [("accepted", reason)]
    bench.cli("export", "-o", tmp_path / "all.tar.gz")
    other = Bench(tmp_path / "other", bench._capture)
    other.cli("import", tmp_path / "all.tar.gz")
    assert states(other) == [("accepted", reason)]
    load(bench, values[120:], 120)
    assert states(bench) == [("accepted", reason), ("open", None)]
    bench.cli("accept", "--undo", key)
    assert states(bench) == [("open", None)] * 2
    assert "no acceptance" in bench.cli("accept", "--undo", key, status=2).err


def test_a_failed_run_can_be_accepted_at_once_and_stays_so_as_it_lasts(bench):
    values = steady(26, 40, 0.01)
    values[15:] *= 1.06
    values[15:, :2] *= 1.3
    load(bench, values[:16])
    accept(bench.lab, failing(bench), "new driver")
    for first, end in ((16, 17), (17, 18), (18, 21), (21, 26)):
        load(bench, values[first:end], first)
        bench.cli("check")
    assert states(bench) == [("accepted", "new driver")] * 40
    bench.cli("accept", "--undo", bench.value("SELECT DISTINCT change_id FROM changes"))
    assert states(bench) == [("open", None)] * 40


def test_an_accepted_drift_that_goes_on_fails_again(bench):
    values = steady(80, 1)
    values[20:, 0] *= 1.004 ** np.arange(60)
    load(bench, values[:40])
    accept(bench.lab, None, "ageing")
    load(bench, values[40:42], 40)
    assert states(bench) == [("accepted", "ageing")]
    load(bench, values[42:], 42)
    assert states(bench) == [("open", None)]


def test_a_kernel_that_was_removed_on_purpose_can_be_accepted(bench):
    for number in range(7):
        night(bench, number, {1: 1, 3: 1} | ({2: 2} if number < 6 else {}))
    bench.ingest()
    assert "1 kernel missing on gpu" in bench.cli("check", status=1).out
    bench.cli("accept", "--all", "--reason", "removed")
    bench.ingest(night(bench, 7, {1: 1, 3: 1}))
    bench.cli("check")


def test_an_acceptance_follows_results_to_the_config_that_a_newer_reader_gives_them(bench):
    def lab_with(version, config):
        def read(content, notes):
            for table, rows in TABLE_CSV.read(content, notes):
                yield table, rows.drop_columns("config").append_column("config", pa.repeat(config, rows.num_rows))

        return Bench(
            bench.root, bench._capture, catalog_with(readers=(replace(TABLE_CSV, version=version, read=read),))
        )

    values = steady(16, 1)
    values[10:] *= 1.5
    load(older := lab_with(1, "default"), values)
    accept(older.lab, None, "on purpose")
    lab_with(2, "CPython-3.13").ingest()
    assert bench.rows("SELECT config, state FROM changes") == [("CPython-3.13", "accepted")]


def test_accepting_all_of_a_device_that_the_lab_lacks_is_an_error(bench):
    assert "no device 'typo'" in bench.cli("accept", "--all", "--device", "typo", "--reason", "x", status=2).err
