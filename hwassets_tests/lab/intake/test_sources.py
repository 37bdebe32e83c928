"""The rules of docs/sources.md."""

import dataclasses
import gzip
import json
import os
import threading
import time
from datetime import datetime

import pytest

from hwassets.base.readers import Bundle, Reader
from hwassets.base.tables import DEVICE, SOURCE_ID, Column, Table, Type
from hwassets.gemm.readers.cktile.logs import LOG
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse.publish import publish
from hwassets.plugins import Domain
from hwassets.plugins.catalog import Catalog
from hwassets_tests.gemm.ck_files import header, log, record, rocminfo
from hwassets_tests.support.bench import catalog_with

TILES = "SELECT device, tile_m FROM gemm_runs ORDER BY ALL"
AITER = "gfx,cu_num,M,N,K,us,kernelName\ngfx942,80,8,8,8,1.5,a8w8_rowwise_1\n"


def test_the_same_content_adds_nothing_under_any_name(bench):
    bench.drop("a/one.log", log(64))
    bench.drop("a/two.log.gz", gzip.compress(log(64).encode()))
    bench.drop("b/one.log", log(64))
    outcomes = bench.ingest()
    assert [(o.status, len(o.warnings)) for o in outcomes] == [("ok", 0), ("known", 0), ("known", 1)]
    assert "under device 'a'" in outcomes[2].warnings[0]
    assert (bench.rows(TILES), bench.value("SELECT count(*) FROM sources")) == ([("a", 64)], 1)


def test_a_profile_applies_to_each_device_that_has_it_and_the_latest_wins(bench):
    for device in "ab":
        os.utime(bench.drop(f"{device}/rocminfo.txt", rocminfo()), (1000, 1000))
    assert [outcome.warnings for outcome in bench.ingest()] == [[], []]
    bench.ingest(bench.drop("b/rocminfo.txt", rocminfo(units=152)))
    assert bench.rows("SELECT device, hw_num_cus FROM devices") == [("a", 304), ("b", 152)]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_log_that_grew_replaces_its_shorter_versions(bench, pack):
    whole = log(64, 96, 128).encode()
    for length, status in ((0, "refused"), (200, "refused"), (900, "partial"), (len(whole), "ok")):
        bench.drop("a/x.log", pack(whole[:length]))
        assert [outcome.status for outcome in bench.ingest()] == [status]
    assert bench.rows(TILES) == [("a", 64), ("a", 96), ("a", 128)]
    assert bench.rows("SELECT status, count(*) FROM sources GROUP BY 1 ORDER BY 1") == [("ok", 1), ("superseded", 3)]
    assert bench.rows("FROM source_problems") == []


def test_a_shorter_version_that_is_stored_last_adds_nothing(bench):
    bench.ingest(bench.drop("a/x.log", log(64, 96)))
    bench.ingest(bench.drop("a/x.log", log(64)))
    assert bench.rows(TILES) == [("a", 64), ("a", 96)]


def test_other_content_at_the_same_path_is_history(bench):
    for tile, run in ((64, "monday"), (96, None)):
        bench.ingest(bench.drop("a/results.log", log()), run=run)  # each night starts with the same banner
        bench.ingest(bench.drop("a/results.log", log(tile)))
    assert bench.rows("SELECT tile_m, run_id = 'monday' FROM gemm_runs ORDER BY 1") == [(64, True), (96, False)]


def test_logs_that_start_alike_keep_their_own_devices(bench):
    for text in (header(), None):
        for device, tile in (("a", 64), ("b", 96)):
            bench.ingest(bench.drop(f"x{device}.log", text or header() + record(tile)), device=device if text else None)
    assert bench.rows(TILES)[0] == ("a", 64)
    assert bench.rows(TILES)[1] == ("b", 96)


def test_a_file_that_is_being_written_waits_until_it_is_quiet(bench):
    bench.lab.paths.settings.write_text("sensor.quiet_seconds = 1.5")
    path, stop = bench.drop("a/x.log", log(64)), threading.Event()

    def append():
        while not stop.wait(0.02):
            with path.open("a") as file:
                file.write("\n")

    writer, finder = threading.Thread(target=append), Finder(bench.lab)
    writer.start()
    try:
        quiet, busy = finder.settle(finder.unseen(), patience=2)
    finally:
        stop.set()
        writer.join()
    assert (len(quiet), len(busy)) == (0, 1)
    assert len(finder.settle(finder.unseen(), patience=30)[0]) == 1


def test_a_file_with_an_old_or_restored_time_is_found(bench):
    for tile in (64, 96):
        os.utime(bench.drop("a/x.log", log(tile)), (86_400, 86_400))
        assert len(bench.ingest()) == 1
        time.sleep(0.02)  # the kernel's clock for files is coarse
    assert bench.ingest() == []
    assert bench.rows("SELECT DISTINCT measured_at::VARCHAR FROM gemm_runs") == [("1970-01-02 00:00:00",)]


def test_the_inbox_is_never_changed_and_rows_outlive_their_file(bench):
    path = bench.drop("a/x.log", log(64))
    before = path.stat()
    bench.ingest()
    assert (path.stat().st_ctime_ns, path.read_text()) == (before.st_ctime_ns, log(64))
    path.unlink()
    collect_garbage(bench.lab)
    rebuild(bench.lab)
    assert bench.rows(TILES) == [("a", 64)]


def test_a_tombstone_holds_against_rescans_copies_and_growth_until_the_file_is_named(bench):
    path = bench.drop("a/x.log", log(64))
    bench.ingest()
    forget(bench.lab, str(path))
    collect_garbage(bench.lab)
    bench.drop("a/copy.log", log(64))
    bench.drop("a/x.log", log(64, 96))
    assert [outcome.status for outcome in bench.ingest(bench.root / "inbox")] == ["forgotten"] * 2
    assert (bench.rows(TILES), bench.rows("FROM sources")) == ([], [])
    bench.ingest(path)
    bench.drop("a/x.log", log(64, 96, 128))
    bench.ingest()
    assert len(bench.rows(TILES)) == 3


def test_forgetting_a_grown_log_does_not_bring_back_its_start(bench):
    for tiles in ((64,), (64, 96)):
        bench.ingest(bench.drop("a/x.log", log(*tiles)))
    forget(bench.lab, "x.log")
    publish(bench.lab)
    assert bench.rows(TILES) == []


def test_a_correction_survives_a_rescan_growth_and_a_rebuild(bench):
    path = bench.drop("typo/x.log", log(64))
    bench.ingest(path, run="first", labels={"commit": "bad", "driver": "6"})
    when = datetime.fromisoformat("2026-01-02")
    relabel(bench.lab, "x.log", Assertions(device="right", measured_at=when, labels={"commit": "abc", "driver": ""}))
    (bench.root / "cache" / "seen.json").unlink()
    assert [outcome.warnings for outcome in bench.ingest()] == [[]]
    bench.ingest(bench.drop("typo/x.log", log(64, 96)), labels={"commit": "bad"})
    rebuild(bench.lab)
    said = bench.rows("SELECT device, run_id, measured_at, labels FROM gemm_runs")
    assert said == [("right", "first", when, {"commit": "abc"})] * 2
    assert bench.rows("SELECT device FROM devices") == [("right",)]


def test_where_the_device_comes_from(bench, tmp_path):
    watched = tmp_path / "nightly"
    watched.mkdir()
    bench.configure(f"[[watch]]\npath = '{watched}'\ndevice = 'watched'\ninclude = ['*.log']")
    (watched / "x.log").write_text(log(2))
    (watched / "notes.txt").write_text("not for the lab")
    bench.ingest(bench.drop("folder/flagged.log", log(1)), device="flag")
    bench.drop("folder/deep/er/x.log", log(3))
    bench.drop("folder/one.csv", AITER)
    bench.drop("folder/several.csv", AITER + "gfx950,256,8,8,8,1.5,a8w8_rowwise_1\n")
    bench.drop("own.csv", AITER.replace("80", "304"))
    bench.drop("nameless.log", log(4))
    warnings = {outcome.path.rpartition("/")[2]: outcome.warnings for outcome in bench.ingest() if outcome.warnings}
    assert bench.rows(TILES) == [
        *(("flag", 1), ("folder", 3), ("folder", None), ("gfx942-304cu", None), ("gfx942-80cu", None)),
        *(("gfx950-256cu", None), ("unknown", 4), ("watched", 2)),
    ]
    assert sorted(warnings) == ["nameless.log", "several.csv"]


def test_bad_files_are_refused_and_the_rest_of_the_batch_loads(bench):
    bench.drop("a/empty.log", "")
    bench.drop("a/empty too.log", "")
    bench.drop("a/good.log", log(64))
    bench.drop("a/.hidden.log", log(1))
    bench.drop("a/next.log.part", log(2))
    (bench.root / "inbox/a/gone.log").symlink_to("nowhere")
    (bench.root / "inbox/a/loop").symlink_to("..")
    os.mkfifo(bench.root / "inbox/a/pipe")
    assert [(outcome.status, outcome.message) for outcome in bench.ingest()] == [
        ("refused", "it is empty"),
        ("refused", "it is empty"),
        ("refused", "it cannot be read: No such file or directory"),
        ("ok", None),
        ("refused", "it is a pipe, socket or device, not a file"),
    ]
    assert (bench.rows(TILES), bench.ingest()) == ([("a", 64)], [])


def test_a_new_reader_version_reads_stored_copies_again(bench):
    def picky(content, notes):
        for table, batch in LOG.read(content, notes):
            if batch.num_rows > 2:
                raise ZeroDivisionError
            yield table, batch.slice(0, 1)

    old = dataclasses.replace(LOG, version=LOG.version - 1, read=picky)
    bench.catalog = catalog_with(readers=(old,))
    paths = [bench.drop("a/x.log", log(1, 2)), bench.drop("a/y.log", log(3, 4, 5)), bench.drop("a/z.txt", rocminfo())]
    assert [outcome.status for outcome in bench.ingest()] == ["ok", "refused", "refused"]
    for path in paths:
        path.unlink()
    bench.catalog = built_in_catalog()
    assert [outcome.status for outcome in bench.ingest()] == ["ok"] * 3
    assert bench.rows("SELECT list(tile_m ORDER BY tile_m), min(arch) FROM gemm_runs") == [([1, 2, 3, 4, 5], "gfx942")]
    assert bench.ingest() == []


def test_a_folder_can_be_one_source(bench):
    parts = Table("parts", "One row per part.", (Column("text", Type.TEXT, "Its text."), DEVICE, SOURCE_ID))

    def bundles(folder):
        return [Bundle(folder, pieces)] if (pieces := tuple(folder.glob("*.piece"))) else []

    def read(content, notes):
        yield parts, parts.from_rows({"text": path.read_text()} for path in sorted(content.path.glob("*.piece")))

    reader = Reader("kit", 1, (parts,), lambda content: True, read, bundles)
    bench.catalog = Catalog((Domain("kits", readers=[reader]), *built_in_catalog().domains))
    for name, text in (("kit/1.piece", "x"), ("kit/2.piece", "y"), ("twin/1.piece", "x"), ("twin/2.piece", "y")):
        bench.drop(f"a/{name}", text)
    bench.drop("a/kit/x.log", log(64))
    assert [(o.path, o.status) for o in bench.ingest()] == [
        ("inbox/a/kit", "ok"),
        ("inbox/a/kit/x.log", "ok"),
        ("inbox/a/twin", "known"),
    ]
    bench.drop("a/twin/3.piece", "z")
    assert [outcome.rows for outcome in bench.ingest()] == [3]
    rebuild(bench.lab)
    assert bench.value("SELECT string_agg(text, '' ORDER BY text) FROM parts") == "xyz"


def test_a_failure_before_the_transaction_leaves_nothing(bench):
    def interrupted(candidates):
        yield candidates[0]
        raise KeyboardInterrupt

    paths, lab = [bench.drop("a/x.log", log(1)), bench.drop("a/y.log", log(2))], bench.lab
    with pytest.raises(KeyboardInterrupt):
        ingest(lab, Finder(lab).find(paths), progress=interrupted)
    assert (lab.state().sources, list((lab.paths.store / "staging").iterdir())) == ({}, [])


def test_rows_keep_their_time_when_their_log_grows_or_is_gzipped(bench):
    os.utime(bench.drop("a/x.log", log(64)), (0, 86400))
    bench.ingest()
    (bench.root / "inbox/a/x.log").unlink()
    os.utime(bench.drop("a/x.log.gz", gzip.compress(log(64, 96).encode())), (0, 3 * 86400))
    bench.ingest()
    assert bench.rows("SELECT tile_m, day(measured_at) FROM gemm_runs ORDER BY 1") == [(64, 2), (96, 4)]


def test_a_partial_json_list_that_is_rewritten_counts_once(bench):
    results = [{"kernel_name": "k", "m": m, "n": 8, "k": 8, "avg_time_ms": 1.0, "tflops": 0.1} for m in (8, 16)]
    for count in (1, 2):
        bench.drop("a/s_partial.json", json.dumps(results[:count], indent=2))
        bench.ingest()
    assert bench.rows("SELECT m FROM gemm_runs ORDER BY 1") == [(8,), (16,)]
    bench.drop("a/joined.json", json.dumps({"results": results}) * 2)
    assert "several JSON documents" in bench.ingest()[0].message
