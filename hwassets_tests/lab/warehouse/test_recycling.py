"""A publish uses an old snapshot again, but never one that anybody can see."""

import os
import shutil
import subprocess

import duckdb
import pytest

import hwassets
from hwassets.lab.warehouse import recycling
from hwassets_tests.gemm.ck_files import log

COUNT = "SELECT count(*) FROM gemm_runs"


def add(bench, *tiles):
    """Returns the inode of the warehouse after each tile's ingest."""
    inodes = []
    for tile in tiles:
        bench.ingest(bench.drop(f"a/{tile}.log", log(tile)))
        inodes.append((bench.root / "warehouse.duckdb").stat().st_ino)
    return inodes


def test_two_files_take_turns_and_nothing_is_copied(bench, monkeypatch):
    first = add(bench, 1, 2)
    monkeypatch.setattr(shutil, "copyfile", lambda *_: pytest.fail("it copied the warehouse"))
    assert (add(bench, 3, 4, 5, 6), bench.value(COUNT)) == (first * 2, 6)


def test_a_client_that_resolved_the_link_before_two_publishes_gets_the_current_warehouse(bench):
    add(bench, 1)
    resolved = (bench.root / "warehouse.duckdb").resolve()
    add(bench, 2, 3)
    with duckdb.connect(resolved, read_only=True) as database:
        assert database.execute(COUNT).fetchall() == [(3,)]


def test_a_snapshot_that_is_open_without_a_lock_or_has_another_name_is_left_alone(bench, tmp_path):
    add(bench, 1)
    with hwassets.connect(bench.root) as connection, (bench.root / "warehouse.duckdb").open("rb") as backup:
        before = backup.read()
        hwassets.connect(bench.root).close()  # opens and closes the file, which drops this process's lock on it
        add(bench, 2, 3, 4)
        assert (os.pread(backup.fileno(), 2 * len(before), 0), connection.execute(COUNT).fetchall()) == (before, [(1,)])
    subprocess.run(["cp", "-al", bench.root, tmp_path / "linked"], check=True)
    add(bench, 5, 6, 7)
    with hwassets.connect(tmp_path / "linked") as connection:
        assert (connection.execute(COUNT).fetchall(), bench.value(COUNT)) == ([(4,)], 7)


def test_a_snapshot_that_is_opened_while_it_is_taken_is_put_back(bench, monkeypatch):
    add(bench, 1)
    old, is_free, opened = (bench.root / "warehouse.duckdb").resolve(), recycling._is_free, []
    add(bench, 2)
    monkeypatch.setattr(recycling, "_is_free", lambda path: is_free(path) and not opened.append(old.open("rb")))
    add(bench, 3)
    with opened[0], duckdb.connect(old, read_only=True) as database:
        assert (database.execute(COUNT).fetchall(), bench.value(COUNT)) == ([(1,)], 3)


def test_a_large_change_reaches_both_files_so_that_the_next_small_one_is_small(bench):
    add(bench, 1, 2)
    for name, count in (("copied", 12_000), ("patched", 550)):
        bench.ingest(bench.drop(f"{name}/x.log", log(*range(count))))
        with duckdb.connect(bench.lab.paths.master, read_only=True) as master:
            assert master.execute(COUNT).fetchall() == bench.rows(COUNT)


def test_six_training_sets_in_one_run_are_published_once(bench):
    bench.ingest(*(bench.drop(f"d{number}/x.log", log(number + 1)) for number in range(6)))
    bench.cli("ingest")
    before = int((bench.root / "warehouse.duckdb").resolve().parent.name)
    assert "6 partitions built" in bench.cli("materialize", "gemm_training_set").out
    assert int((bench.root / "warehouse.duckdb").resolve().parent.name) == before + 1
