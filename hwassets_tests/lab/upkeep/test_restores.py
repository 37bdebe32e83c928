"""Backups that are put back, whole or not."""

import shutil

import pytest

from hwassets.lab.intake.corrections import forget
from hwassets.lab.storage.manifest import Manifest
from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import Bench, shared_lab

TILES = "SELECT tile_m FROM gemm_runs ORDER BY 1"


@shared_lab
def filled(bench):
    for tile in (1, 2):
        bench.ingest(bench.drop(f"a/{tile}.log", log(tile)))


@pytest.mark.parametrize("lost", ["manifest*", "000000002.json"])
@pytest.mark.parametrize("has_length", [True, False])
def test_an_unfinished_restore_is_not_changed_until_it_is_finished(filled, tmp_path, capsys, lost, has_length):
    ignored = shutil.ignore_patterns(lost, *([] if has_length else ["length"]))
    shutil.copytree(filled.root / "store", tmp_path / "new/store", ignore=ignored)
    restored = Bench(tmp_path / "new", capsys)
    for command in (["gc"], ["ingest", restored.drop("a/3.log", log(3))]):
        assert "seem to be missing" in restored.cli(*command, status=1).err
    assert restored.lab.store.files() >= filled.lab.store.files()
    shutil.copytree(filled.root / "store/manifest", restored.root / "store/manifest", dirs_exist_ok=True)
    restored.ingest()
    assert restored.rows(TILES) == [(1,), (2,), (3,)]


def test_gc_notices_a_lost_transaction_that_added_no_file(filled):
    forget(filled.lab, "1.log")
    filled.ingest(filled.root / "inbox/a/1.log")
    for path in filled.root.glob("store/manifest*/000000004.json"):
        path.unlink()
    (filled.root / "warehouse.duckdb").unlink()
    assert "has 3 transactions and had 4" in filled.cli("gc", status=1).err
    assert len(filled.lab.store.files()) == 4


def test_a_copy_that_followed_links_notices_its_lost_transaction(filled, tmp_path, capsys):
    copy = Bench(shutil.copytree(filled.root, tmp_path / "copy"), capsys)
    for path in copy.root.glob("store/manifest*/000000002.json"):
        path.unlink()
    for command in (["sql", TILES], ["gc"]):
        assert "000000002.json is missing" in copy.cli(*command, status=1).err


def test_gc_frees_the_files_of_a_transaction_that_failed(filled, monkeypatch):
    before = filled.lab.store.files()
    with monkeypatch.context() as patch:
        patch.setattr(Manifest, "append", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            filled.ingest(filled.drop("a/3.log", log(3)))
    assert len(filled.lab.store.files()) == 6
    collect_garbage(filled.lab)
    assert filled.lab.store.files() == before


def test_the_inbox_is_read_again_after_an_older_store_is_put_back(filled, tmp_path):
    shutil.copytree(filled.root / "store", tmp_path / "backup")
    filled.ingest(filled.drop("a/3.log", log(3)))
    shutil.rmtree(filled.root / "store")
    shutil.copytree(tmp_path / "backup", filled.root / "store")
    (filled.root / "warehouse.duckdb").unlink()
    filled.ingest(filled.drop("a/4.log", log(4)))  # the manifest is now as long as it was
    filled.ingest()
    assert filled.rows(TILES) == [(1,), (2,), (3,), (4,)]
    assert filled.ingest() == []


def test_sources_that_a_rebuild_found_missing_survive_gc_and_come_back_once_restored(filled, tmp_path):
    filled.ingest(filled.drop("a/1.log", log(3)))  # the first source is now only history
    for area in ("sources", "tables"):
        shutil.move(filled.root / "store" / area, tmp_path / area)
    rebuild(filled.lab)
    assert filled.rows(TILES) == []
    for area in ("sources", "tables"):
        shutil.move(tmp_path / area, filled.root / "store" / area)
    collect_garbage(filled.lab)
    rebuild(filled.lab)
    assert filled.rows(TILES) == [(1,), (2,), (3,)]
