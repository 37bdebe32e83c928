"""What a lab lets go of: shorter versions, large refused files, files that left, folders and ignored names."""

import pytest

from hwassets.base.errors import UsageError
from hwassets.base.files import size_of
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.intake.corrections import forget
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.watching import Watch
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.lab.stores import damage, everything
from hwassets_tests.support.bench import catalog_with

PATHS = "SELECT list(path ORDER BY path) FROM source_paths"


def test_the_store_keeps_only_the_latest_version_of_a_growing_log(bench):
    for count in range(1, 5):
        bench.ingest(path := bench.drop("a/x.log", log(*range(10 * count))))
    assert (size_of(bench.root / "store/sources"), len(bench.lab.store.files())) == (size_of(path), 2)
    before = everything(bench)
    rebuild(bench.lab)
    assert everything(bench) == before
    for name in bench.lab.store.files():
        damage(bench.root / "store" / name)
    rebuild(bench.lab)
    bench.ingest(path)
    assert bench.value("SELECT count(*) FROM gemm_runs") == 40


def test_a_large_refused_file_is_not_kept_and_a_new_reader_gets_it_from_its_path(bench):
    bench.drop("a/large.log", log(1) + ("x" * 99 + "\n") * 90_000)
    bench.drop("a/small", "junk")
    readers = built_in_catalog().readers
    bench.catalog = catalog_with(readers=tuple(r for r in readers if r.kind != "cktile_log"))
    assert [outcome.status for outcome in bench.ingest()] == ["refused"] * 2
    assert (size_of(bench.root / "store/sources"), bench.ingest()) == (len("junk"), [])
    bench.catalog = None
    bench.ingest()
    assert (bench.value("SELECT count(*) FROM gemm_runs"), bench.ingest()) == (1, [])


def test_a_refused_file_counts_only_while_it_is_in_the_inbox_and_is_not_ignored(bench):
    junk, odd = bench.drop("a/junk", "junk"), bench.drop("a/\udcff.png", "picture")
    bench.ingest()
    junk.unlink()
    assert "junk" not in bench.cli("status").out
    assert "files_are_read: inbox/a/\\xff.png" in (said := bench.cli("check").out)
    assert "more" not in said
    bench.configure("sensor.ignore = ['*.png']")
    assert "files_are_read" not in bench.cli("check").out
    assert (bench.sql("problems"), odd.exists()) == ([], True)
    bench.ingest(bench.drop("a/junk", "junk"))
    assert bench.value(PATHS) == ["inbox/a/junk"]


def test_a_pattern_ignores_names_and_folders_but_not_a_file_that_is_named(bench):
    bench.configure("sensor.ignore = ['*.bak', 'scratch', 'a/old/*']")
    names = [
        "a/x.log",
        "b/old/x.log",
        "scratches/x.log",
        "a/x.bak",
        "scratch/x.log",
        "b/scratch/d/x.log",
        "a/old/x.log",
    ]
    paths = [bench.drop(name, log(tile + 1)) for tile, name in enumerate(names)]
    for found in (
        Finder(bench.lab).unseen(),
        Finder(bench.lab).find(bench.root / "inbox" / name for name in ("a", "b", "scratches")),
    ):
        assert [candidate.path for candidate in found] == paths[:3]
    assert [outcome.status for outcome in bench.ingest(paths[3], paths[4].parent)] == ["ok", "ok"]


def test_forget_takes_a_folder_even_one_that_is_gone_and_keeps_what_another_holds_too(bench):
    for name, tile in (
        ("a/1.log", 1),
        ("a/deep/2.log", 2),
        ("a/3.log", 3),
        ("ab/3.log", 3),
        ("ab/4.log", 4),
        ("c/5.log", 5),
    ):
        bench.drop(name, log(tile))
    bench.ingest()
    said = bench.cli("forget", bench.root / "inbox/a").out
    assert (said.count("forgot source"), said.count("kept source")) == (2, 1)
    (bench.root / "inbox/c/5.log").unlink()
    forget(bench.lab, "inbox/c/")
    publish(bench.lab)
    assert bench.value("SELECT list(tile_m ORDER BY tile_m) FROM gemm_runs") == [3, 4]
    with pytest.raises(UsageError, match="no source"):
        forget(bench.lab, "inbox/c")


def test_a_watch_sees_each_kind_of_change_and_no_other(bench):
    bench.configure("sensor.ignore = ['*.png']\n[[watch]]\npath = '.'")
    grows = bench.drop("a/deep/x.log", log(1))
    (bench.root / "inbox/a/loop").symlink_to(bench.root / "inbox")
    changes = [
        lambda: bench.drop("a/deep/y.log", log(2)),
        lambda: grows.write_text(log(1, 3)),
        lambda: (bench.root / "sql/marts/mine.sql").write_text("SELECT 1 AS n"),
        lambda: bench.ingest(grows),
        grows.unlink,
        lambda: bench.configure(""),
    ]
    for change in changes:
        watch = Watch(bench.lab)
        bench.drop("a/deep/plot.png", "picture")
        (bench.root / "cache/other").touch()
        assert not watch.has_changed(thoroughly=True)
        change()
        assert watch.has_changed(thoroughly=True)
