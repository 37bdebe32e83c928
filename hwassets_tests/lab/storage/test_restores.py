"""Backups that are put back, whole or not."""

import shutil

import pytest

from hwassets.lab.intake.corrections import forget
from hwassets.lab.storage.manifest import Manifest
from hwassets.lab.storage.upkeep import collect_garbage, rebuild
from hwassets_tests.ck_files import log
from hwassets_tests.conftest import Bench

TILES = "SELECT tile_m FROM gemm_runs ORDER BY 1"


@pytest.fixture
def filled(bench):
    for tile in (1, 2):
        bench.ingest(bench.drop(f"a/{tile}.log", log(tile)))
    return bench


@pytest.mark.parametrize("lost", [["manifest"], ["manifest/000000002.json"]])
@pytest.mark.parametrize("has_length", [True, False])
def test_an_unfinished_restore_is_refused_and_nothing_is_deleted(filled, tmp_path, capsys, lost, has_length):
    ignored = [name.rpartition("/")[2] for name in lost] + ([] if has_length else ["length"])
    shutil.copytree(filled.root / "store", tmp_path / "new/store", ignore=shutil.ignore_patterns(*ignored))
    restored = Bench(tmp_path / "new", capsys)
    for command in (["gc"], ["rebuild"], ["sql", TILES], ["ingest"]):
        assert "seem to be missing" in restored.cli(*command, status=1).err
    assert restored.lab.store.files() == filled.lab.store.files()
    shutil.copytree(filled.root / "store/manifest", restored.root / "store/manifest", dirs_exist_ok=True)
    assert restored.sql(TILES) == [{"tile_m": 1}, {"tile_m": 2}]


def test_gc_notices_a_lost_commit_that_added_no_file(filled):
    forget(filled.lab, "1.log")
    filled.ingest(filled.root / "inbox/a/1.log")
    max(filled.lab.manifest.folder.glob("*.json")).unlink()
    (filled.root / "warehouse.duckdb").unlink()
    assert "has 3 commits and had 4" in filled.cli("gc", status=1).err
    assert len(filled.lab.store.files()) == 4


def test_a_copy_that_followed_links_notices_its_lost_commit(filled, tmp_path, capsys):
    copy = Bench(shutil.copytree(filled.root, tmp_path / "copy"), capsys)
    (copy.root / "store/manifest/000000002.json").unlink()
    for command in (["sql", TILES], ["gc"]):
        assert "000000002.json is missing" in copy.cli(*command, status=1).err


def test_gc_frees_the_files_of_a_commit_that_failed(filled, monkeypatch):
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
