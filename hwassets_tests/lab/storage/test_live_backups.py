"""Copies of store/ that were made while the lab was written to."""

import shutil

import pytest

from hwassets.lab.lab import IncompleteManifest
from hwassets.lab.upkeep.garbage import collect_garbage
from hwassets.lab.upkeep.rebuild import rebuild
from hwassets.lab.upkeep.repair import repair
from hwassets.lab.warehouse.publish import publish
from hwassets_tests.support.bench import Bench

PARTS = ("length", "manifest", "manifest-copy", "sources", "tables")
ROWS = "SELECT string_agg(subject, '' ORDER BY subject) AS subjects FROM measurements"


def rows(*names):
    return "benchmark,value,unit,device\n" + "".join(f"{name},1,s,rig\n" for name in names)


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """The store before and after a commit in which the log `b` grew by `c`, and `d` came."""
    folder = tmp_path_factory.mktemp("stores")
    bench = Bench(folder / "lab")
    bench.ingest(bench.drop("a.csv", rows("a")), bench.drop("log.csv", rows("b")))
    shutil.copytree(bench.root / "store", folder / "early")
    bench.ingest(bench.drop("log.csv", rows("b", "c")), bench.drop("d.csv", rows("d")))
    shutil.copytree(bench.root / "store", folder / "late")
    return folder


def copied(stores, root, late, capsys):
    (root / "store").mkdir(parents=True)
    for part in ("format", *PARTS):
        source = stores / ("late" if part in late else "early") / part
        (shutil.copytree if source.is_dir() else shutil.copy)(source, root / "store" / part)
    return Bench(root, capsys)


def contents(bench):
    folders = [bench.root / "store" / name for name in ("sources", "tables", "damaged")]
    return {path.read_bytes() for folder in folders for path in folder.glob("*")}


@pytest.mark.parametrize(
    ("late", "opened", "repaired"),
    [
        ("length manifest manifest-copy", "ab", "ab"),
        ("manifest-copy", "ab", "ab"),
        ("manifest-copy sources tables", "abcd", "abcd"),
        ("manifest sources", "abcd", "abcd"),
        ("manifest tables", "abcd", "abcd"),
        ("length", "ab", "ab"),
        ("tables", "ab", "ab"),
        ("sources", "ab", "abcd"),
        # The late copy lacks the log's shorter version, whose files are freed once it has grown.
        ("sources tables", "a", "abcd"),
        ("length sources tables", "a", "abcd"),
    ],
)
def test_a_copy_has_whole_transactions_and_repair_adds_the_rest(stores, tmp_path, capsys, late, opened, repaired):
    copy = copied(stores, tmp_path / "copy", late.split(), capsys)
    unreplaced = {
        data for data in contents(copy) if data in (rows("a").encode(), rows("b", "c").encode(), rows("d").encode())
    }
    assert copy.cli("sql", ROWS, "--format", "csv").out.split()[1:] == [opened]
    repair(copy.lab)
    rebuild(copy.lab)
    collect_garbage(copy.lab)
    assert (copy.value(ROWS), copy.lab.lack_in_manifest()) == (repaired, None)
    assert contents(copy) >= unreplaced
    copy.ingest(copy.drop("e.csv", rows("e")))
    assert copy.value(ROWS) == f"{repaired}e"


def test_files_of_later_transactions_outlast_work_in_the_copy_until_it_is_repaired(stores, tmp_path, capsys):
    copy = copied(stores, tmp_path / "copy", ["sources"], capsys)
    assert "hwassets repair" in copy.cli("sql", ROWS).err
    copy.ingest(copy.drop("e.csv", rows("e")))
    assert "hwassets repair" in copy.cli("status").out
    with pytest.raises(IncompleteManifest):
        collect_garbage(copy.lab)
    assert "recovered source" in copy.cli("repair", status=1).out
    publish(copy.lab)
    assert copy.value(ROWS) == "abcde"
