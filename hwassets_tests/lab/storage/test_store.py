import dataclasses
import shutil

import duckdb
import pytest

from hwassets.base.errors import HwassetsError
from hwassets.base.tables import Column, Type
from hwassets.gemm.tables import GEMM_RUNS
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.intake.corrections import forget
from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse.publish import publish
from hwassets.lab.warehouse.recycling import provide_master
from hwassets_tests.gemm.ck_files import log, record, rocminfo
from hwassets_tests.lab.stores import COUNT, client, damage, everything
from hwassets_tests.support.bench import Bench, catalog_with, shared_lab


@shared_lab
def filled(bench):
    bench.drop("a/x.log", log(1, 2) + record(3)[:99])
    bench.drop("a/rocminfo.txt", rocminfo())
    bench.drop("b/y.log", log(4, dtype="fp8"))
    bench.drop("b/junk", "junk")
    bench.ingest()


def test_the_warehouse_can_be_made_again_from_the_store(filled):
    before = everything(filled)
    for name in ("snapshots", "cache"):
        shutil.rmtree(filled.root / name)
    for path in (filled.root / "store/tables").iterdir():
        damage(path)
    assert "hwassets rebuild" in filled.cli("check", status=1).out
    rebuild(filled.lab)
    assert everything(filled) == before


def test_a_damaged_master_is_replaced(filled):
    provide_master(filled.lab.paths)
    damage(filled.lab.paths.master)
    filled.ingest(filled.drop("a/z.log", log(5)))
    assert filled.value(COUNT) == 4


def test_a_source_that_the_store_lost_is_refused_until_it_is_ingested_again(filled):
    for area in ("tables", "sources"):
        shutil.rmtree(filled.root / "store" / area)
    assert {outcome.status for outcome in rebuild(filled.lab).reread} == {"refused"}
    assert filled.value(COUNT) == 0
    filled.ingest(filled.root / "inbox")
    assert filled.value(COUNT) == 3


@pytest.mark.parametrize("keep_links", [True, False])
def test_a_lab_can_be_copied_whole(filled, tmp_path, keep_links):
    before = everything(filled)
    copy = Bench(shutil.copytree(filled.root, tmp_path / "elsewhere", symlinks=keep_links, copy_function=shutil.copy))
    shutil.rmtree(filled.root)
    assert everything(copy) == before
    copy.drop("b/y.log", log(4, 5, dtype="fp8"))
    copy.ingest()
    collect_garbage(copy.lab)
    assert (copy.value(COUNT), len(list((copy.root / "snapshots").iterdir()))) == (4, 1)


def test_a_newer_store_is_refused_and_a_gap_in_the_manifest_is_named(filled):
    filled.ingest(filled.drop("a/z.log", log(5)))
    (filled.root / "store/manifest/000000001.json").unlink()
    assert filled.lab.state().head == 2  # its second copy stands in
    (filled.root / "store/manifest-copy/000000001.json").unlink()
    with pytest.raises(HwassetsError, match=r"000000001\.json is missing"):
        filled.lab.state()
    (filled.root / "store/format").write_text("2\n")
    assert "upgrade hwassets" in filled.cli("ingest", status=1).err


def test_a_new_column_reads_as_null_in_old_data(filled):
    wider = dataclasses.replace(GEMM_RUNS, columns=(*GEMM_RUNS.columns, Column("novel", Type.FLOAT, "New.")))
    filled.catalog = catalog_with(tables=tuple(wider if t is GEMM_RUNS else t for t in built_in_catalog().tables))
    publish(filled.lab)
    assert filled.rows("SELECT count(*), count(novel) FROM gemm_latest") == [(3, 0)]


def test_gc_frees_only_what_nothing_refers_to_and_spares_writes_in_flight(filled):
    filled.ingest(filled.drop("b/y.log", log(4, 5, dtype="fp8")))
    forget(filled.lab, "x.log")
    publish(filled.lab)
    before, dead = everything(filled), filled.root / "store/staging/dead"
    dead.mkdir()
    with filled.lab.store.staging() as staging:
        collect_garbage(filled.lab)
        assert (staging.folder.exists(), dead.exists()) == (True, False)
    assert [len(list((filled.root / "store" / area).iterdir())) for area in ("sources", "tables")] == [3, 2]
    rebuild(filled.lab)
    assert everything(filled) == before


def test_an_open_connection_keeps_its_snapshot_even_once_pruned(filled):
    first = (filled.root / "warehouse.duckdb").resolve()
    with client(filled, read_only=True) as count:
        for tile in range(10, 15):
            filled.ingest(filled.drop(f"a/{tile}.log", log(tile)))
        assert (first.exists(), count(), filled.value(COUNT)) == (False, 3, 8)


def test_a_snapshot_that_a_user_wrote_to_is_kept_and_never_answers_for_the_store(filled):
    written = (filled.root / "warehouse.duckdb").resolve()
    with client(filled, "DELETE FROM gemm_runs; CREATE TABLE notes AS SELECT 'mine' AS text"):
        assert filled.sql(f"{COUNT.replace('(*)', '(*) AS n')}") == [{"n": 3}]
    with client(filled):  # may write, but does not
        assert filled.sql("SELECT 1 AS n") == [{"n": 1}]
    collect_garbage(filled.lab)
    assert [line.strip() for line in filled.cli("status").out.splitlines() if ".duckdb" in line] == [str(written)]
    with duckdb.connect(written, read_only=True) as database:
        assert database.execute("FROM notes").fetchall() == [("mine",)]


def test_every_table_and_column_has_a_comment_and_old_clients_can_read_the_file(filled):
    for listing in ("duckdb_columns()", "duckdb_tables()", "duckdb_views()"):
        assert filled.rows(f"FROM {listing} WHERE NOT internal AND coalesce(comment, '') = ''") == []
    assert filled.value("SELECT tags['storage_version'] FROM duckdb_databases() WHERE path IS NOT NULL") == "v1.0.0+"


def test_a_lost_last_transaction_stops_gc_from_freeing_its_files(bench):
    for tile in (1, 2):
        bench.ingest(bench.drop(f"a/{tile}.log", log(tile)))
    for path in bench.root.glob("store/manifest*/000000002.json"):
        path.unlink()
    assert "000000002.json is missing" in bench.cli("gc", status=1).err
    (bench.root / "warehouse.duckdb").unlink()
    for command, status in (("check", 0), ("gc", 1), ("ingest", 1)):
        assert "seem to be missing" in bench.cli(command, status=status).err
    assert len(bench.lab.store.files()) == 4
    bench.cli("gc", "--trust-manifest")
    assert len(bench.lab.store.files()) == 2
    bench.cli("gc")
    assert bench.sql("SELECT tile_m FROM gemm_runs") == [{"tile_m": 1}]
