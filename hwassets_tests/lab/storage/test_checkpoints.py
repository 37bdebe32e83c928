"""A lab that starts from its checkpoint, and publishes only what changed, is the lab that its whole manifest gives."""

import os
import random
import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import timedelta

import pytest

from hwassets.base.errors import UsageError
from hwassets.lab.building.builds import BuildInputs, Built, build
from hwassets.lab.intake.corrections import forget, relabel
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.intake.renaming import rename
from hwassets.lab.partitions import Partition
from hwassets.lab.storage import checkpoints, entries
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.storage.feeds import feed_updates
from hwassets.lab.storage.manifest import Manifest
from hwassets.lab.upkeep.repair import repair
from hwassets.lab.warehouse.publish import publish, republish_all
from hwassets_tests.gemm.ck_files import log, rocminfo
from hwassets_tests.lab.stores import COUNT

TABLES = ("sources", "source_paths", "materializations", "lineage", "devices", "gemm_runs", "publishing.loaded")


@pytest.fixture(autouse=True)
def _frequent_checkpoints(monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_UNSAVED", 12)


@pytest.fixture
def checkpoint(bench):
    """The path of the checkpoint of a lab with ten logs, each of a row."""
    for number in range(10):
        bench.ingest(bench.drop(f"gpu/{number}.log", log(16 + number)))
    [path] = bench.root.glob("cache/checkpoint-*")
    return path


def contents(bench):
    return {name: sorted(bench.rows(f"FROM {name}"), key=repr) for name in TABLES}


def act(bench, rng, step, monkeypatch):
    lab, name = bench.lab, f"{rng.choice(['gpu', 'rig'])}/{rng.choice('abc')}.log"
    path, state = bench.root / "inbox" / name, bench.lab.state()
    source = rng.choice([*state.live_sources(), None])
    match rng.choice(
        ["write", "write", "grow", "junk", "profile", "forget", "relabel", "build", "build", "clock", "rename"]
    ):
        case "write":
            bench.ingest(bench.drop(name, log(16 + rng.randrange(6))))
        case "grow" if path.exists():
            bench.ingest(bench.drop(name, path.read_text() + log(100 + step)))
        case "junk":
            bench.ingest(bench.drop(name, f"note {rng.randrange(2)}"))
        case "profile":
            bench.ingest(bench.drop(name.replace(".log", ".txt"), rocminfo()))
        case "forget" if source:
            forget(lab, rng.choice([source.source_id, *(one.materialization_id for one in state.current.values())]))
        case "relabel" if source:
            relabel(lab, source.source_id, rng.choice([Assertions(device="rig"), Assertions(labels={"n": str(step)})]))
        case "build" if source:
            used = [built for built in state.current.values() if built.asset < "made_b" and rng.random() < 0.5]
            asset = rng.choice(
                ["made_b", "made_c"] if any(not one.is_imported for one in used) else ["made_a", "made_b"]
            )
            inputs = BuildInputs(asset, Partition("gpu", None), "1", used, [source.source_id])
            build(lab, inputs, lambda _: Built(step), accumulates=asset == "made_c")
        case "clock":
            earlier = entries.now() - timedelta(seconds=3)
            with monkeypatch.context() as patch:
                patch.setattr(entries, "now", lambda: earlier)
                bench.ingest(bench.drop(f"gpu/{step}.log", log(200 + step)))
        case "rename" if step > 15:
            rename(lab, "device", "rig", f"rig{step}")


@pytest.mark.parametrize("seed", range(3))
def test_any_week_gives_what_a_rebuild_from_the_manifest_gives(bench, monkeypatch, seed):
    rng = random.Random(seed)
    for step in range(24):
        with suppress(UsageError):
            act(bench, rng, step, monkeypatch)
        publish(bench.lab)
        if step % 8 == 7:
            patched, lab = contents(bench), bench.lab
            lab.read_whole_manifest()
            assert list(feed_updates(lab.holdings(), lab.store, lab.settings())) == []
            republish_all(lab)
            assert contents(bench) == patched, step


def test_one_more_log_reads_few_transactions_and_few_sources(bench, checkpoint, monkeypatch):
    numbers, read = set(), Manifest._read
    monkeypatch.setattr(Manifest, "_read", lambda manifest, number: (read(manifest, number), numbers.add(number))[0])
    bench.ingest(bench.drop("gpu/new.log", log(99)))
    assert min(numbers, default=10) >= 9
    state = bench.lab.state()
    assert (state.n_live_sources(), len(state.sources._values) <= 2, bench.value(COUNT)) == (11, True, 11)


@pytest.mark.parametrize("harm", ["cut short", "not a database", "a key"])
def test_a_damaged_checkpoint_changes_no_answer(bench, checkpoint, harm):
    if harm == "a key":
        with closing(sqlite3.connect(checkpoint)) as file, file:
            file.execute("UPDATE sources SET key = 'x' WHERE rowid = 1")
    else:
        checkpoint.write_bytes(checkpoint.read_bytes()[:9000] if harm == "cut short" else b"note")
    assert [source.rows for source in bench.lab.state().live_sources()] == [1] * 10
    forget(bench.lab, "0.log")
    publish(bench.lab)
    assert bench.value(COUNT) == 9


def test_a_store_that_was_put_back_or_swapped_is_not_taken_for_the_checkpoints(bench, checkpoint):
    other = bench.beside()
    for number in range(12):
        other.ingest(other.drop(f"rig/{number}.log", log(*range(50, 52), ms=1 + number)))
    for lab in (bench, other):
        lab.lab.paths.warehouse.unlink()
    shutil.copyfile(checkpoint, spare := bench.root / "spare")
    shutil.copyfile(other.root / "cache" / checkpoint.name, checkpoint)
    shutil.copyfile(spare, other.root / "cache" / checkpoint.name)
    assert [[source.rows for source in one.lab.state().live_sources()] for one in (bench, other)] == [
        [1] * 10,
        [2] * 12,
    ]


def test_an_old_manifest_file_that_is_gone_or_damaged_is_noticed(bench, checkpoint, monkeypatch):
    manifest = bench.lab.manifest
    whole = manifest.path(2).read_bytes()
    manifest.path(2).unlink()
    manifest.copy_path(2).unlink()
    assert "000000002.json is missing" in bench.cli("status", status=1).err
    manifest.path(2).write_bytes(whole[:40])
    assert "000000002.json is damaged" in bench.cli("status", status=1).err
    monkeypatch.setattr("hwassets.lab.lab._CHECKED_TRANSACTIONS", 3)
    assert "10 sources" in bench.cli("status").out
    assert "000000002.json is damaged" in bench.cli("gc", status=1).err
    assert bench.value(COUNT) == 10


def test_status_tells_of_an_old_stored_file_that_is_gone(bench, checkpoint, monkeypatch):
    monkeypatch.setattr("hwassets.lab.building.staleness._LATEST_OWNERS", 1)
    bench.lab.store.path(bench.lab.state().live_sources()[0].reading.tables[0].file).unlink()
    assert "stored rows are missing" in bench.cli("status").out


def test_a_checkpoint_that_a_file_server_drops_while_it_is_open_changes_no_answer(bench, checkpoint):
    state = bench.lab.state()
    checkpoint.write_bytes(b"")
    assert [source.rows for source in state.live_sources()] == [1] * 10


def test_a_name_that_is_not_utf8_can_be_looked_up(bench, checkpoint):
    bench.ingest(path := bench.drop(os.fsdecode(b"gpu/caf\xe9.log"), log(99)))
    assert [source.rows for source in forget(bench.lab, str(path)).targets] == [1]


def test_a_process_from_before_a_repair_leaves_no_checkpoint_for_the_others(bench, checkpoint):
    relabel(earlier := bench.lab, "0.log", Assertions(device="elsewhere"))
    lost = earlier.state().head
    bench.ingest(bench.drop("gpu/later.log", log(99)))
    for path in (earlier.manifest.path(lost), earlier.manifest.copy_path(lost)):
        path.write_text("{")
    repair(bench.lab)
    for number in range(3):
        ingest(earlier, Finder(earlier).find([bench.drop(f"gpu/new{number}.log", log(50 + number))]))
    assert bench.lab.state().live_sources()[0].devices == ["gpu"]
