"""Publishing: patch the hidden master, make it the newest snapshot, and swap the link. All under one lock."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import chain, takewhile
from pathlib import Path

import duckdb

from hwassets.base.errors import HwassetsError, is_disk_full
from hwassets.base.files import remove, replacing
from hwassets.lab.extraction.rereading import reread_damaged
from hwassets.lab.folder import snapshots
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import release_mark
from hwassets.lab.lab import IncompleteManifest, Lab
from hwassets.lab.storage.provenance import worker_name
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse import master, recycling
from hwassets.lab.warehouse.definitions import Wanted
from hwassets.lab.warehouse.exports_folder import sync_exports
from hwassets.lab.warehouse.freeing import free_outgrown
from hwassets.lab.warehouse.limits import limit_memory
from hwassets.lab.warehouse.set_aside import DATABASE_DAMAGE
from hwassets.output.printing import print_warning

_LEFT_FOR_LATER_ROWS = 500
_COPIED_SHARE = 0.05
_MARK = "mark of its transactions"


def publish(lab: Lab, afresh: bool = False) -> None:
    """Makes `warehouse.duckdb` show every transaction so far. `afresh` makes a new snapshot even if nothing changed."""
    with lab.lock("publish"):
        _publish(lab, afresh)


def republish_all(lab: Lab) -> None:
    """Publishes from the store alone."""
    with lab.lock("publish"):
        _publish(lab, afresh=True, from_nothing=True)


@contextmanager
def published(lab: Lab, apart_from: str | None = None) -> Iterator[tuple[duckdb.DuckDBPyConnection, State]]:
    """Publishes if need be, then lends a read-only warehouse and the lab's state. No lock is held meanwhile.

    With `apart_from`, the warehouse may lack the latest builds of that asset, so that its run need publish only once.
    """
    database = snapshots.open_current(lab.paths) if is_published(lab, apart_from) else None
    if database is None and not lab.paths.is_writable():
        database = snapshots.connect(Path(_private_warehouse(lab, wanted_revision(lab)).name, snapshots.DATABASE), True)
    for attempt in range(3):
        if database is None:
            publish(lab, afresh=attempt > 0)
            database = snapshots.open_current(lab.paths)
    if database is None:
        raise HwassetsError(f"{lab.paths.warehouse} cannot be opened")
    with database:
        limit_memory(database, lab.paths, lab.settings().warehouse.memory_mib)
        yield database, lab.state()


def is_published(lab: Lab, apart_from: str | None = None) -> bool:
    current = snapshots.current_snapshot(lab.paths)
    if current is None:
        return False
    stamp, wanted = snapshots.stamp_of(current), Wanted(lab)
    spared = takewhile(lambda step: apart_from and step.builder == apart_from, wanted.state.timeline.backwards())
    last_ids = chain([wanted.state.head_id], (step.previous_id for step in spared))
    return any(stamp.get("revision") == wanted.revision(last_id) for last_id in last_ids)


def wanted_revision(lab: Lab) -> str:
    """A hash of all that the warehouse should show now."""
    return Wanted(lab).revision()


def published_revision(database: duckdb.DuckDBPyConnection) -> str:
    return str(database.execute("SELECT version FROM publishing.versions WHERE name = 'revision'").fetchall()[0][0])


def _publish(lab: Lab, afresh: bool, from_nothing: bool = False) -> None:
    if worker_name():
        raise HwassetsError("a worker cannot publish; materialize this apart from the measurement, on the main host")
    paths, current = lab.paths, snapshots.current_snapshot(lab.paths)
    paths.cache.mkdir(exist_ok=True)
    if current is None:
        _mend_restored_store(lab)
    wanted = Wanted(lab)
    before = snapshots.stamp_of(current) if current else {}
    if not afresh and current and before.get("revision") == wanted.revision() and not snapshots.was_written_to(current):
        sync_exports(lab, wanted.state)
        return
    (recycling.drop_master if from_nothing else recycling.provide_master)(paths)
    work, set_aside = _patch_master(lab, wanted)
    sync_exports(lab, wanted.state)
    stamp = {"revision": wanted.revision(), "release": release_mark(), snapshots.TRANSACTIONS: str(wanted.state.head)}
    _show_master(paths, stamp | {_MARK: wanted.state.timeline.mark, snapshots.SET_ASIDE: json.dumps(set_aside)})
    for path in snapshots.unused(paths):
        remove(path)
    _prepare_next(lab, wanted, work)
    free_outgrown(lab, wanted.state.timeline.changed_since(before.get(_MARK, "")))
    first = 1 if from_nothing else int(before.get(snapshots.TRANSACTIONS, 0)) + 1
    with suppress(OSError):  # the publish is done
        lab.manifest.complete_copies(range(first, wanted.state.head + 1))


def _mend_restored_store(lab: Lab) -> None:
    """A copy that was made while the lab was in use can lack the files of its last transactions."""

    def incomplete_sources() -> Iterator[Source]:
        for source in lab.state().live_sources():
            if not all(lab.store.has(file.file) for file in source.reading.tables):
                yield source

    with suppress(IncompleteManifest):  # their rows are then set aside until it is repaired
        for outcome in reread_damaged(lab, incomplete_sources):
            if outcome.status == "refused":
                print_warning(f"{outcome.path} has no rows: {outcome.message}")


def _patch_master(lab: Lab, wanted: Wanted) -> tuple[master.Work, list[tuple[str, str, str]]]:
    try:
        return _patch(lab, lab.paths.master, wanted)
    except DATABASE_DAMAGE as error:
        if is_disk_full(error):
            raise
        recycling.drop_master(lab.paths)  # it is only a cache of the store; a fault of the disk will simply come again
        return _patch(lab, lab.paths.master, wanted)


def _patch(lab: Lab, path: Path, wanted: Wanted) -> tuple[master.Work, list[tuple[str, str, str]]]:
    """Also returns the id, the name and the cause of each source or build that is set aside."""
    with snapshots.connect(path) as database:
        limit_memory(database, lab.paths, wanted.settings.warehouse.memory_mib)
        work = master.apply_patch(database, lab, wanted)
        database.execute("CHECKPOINT")  # the file alone now holds everything, and can be moved
        set_aside = database.execute("SELECT owner, name, cause FROM publishing.set_aside").fetchall()
    return work, set_aside


def _prepare_next(lab: Lab, wanted: Wanted, work: master.Work) -> None:
    """Brings the next master up to date as well, so that no later command pays for this one's change."""
    paths = lab.paths
    try:
        if work.is_whole or (work.rows > _LEFT_FOR_LATER_ROWS and work.rows > _COPIED_SHARE * work.of_rows):
            while recycling.recycle_snapshot(paths):
                recycling.drop_master(paths)
            recycling.copy_snapshot(paths)
        elif work.rows > _LEFT_FOR_LATER_ROWS and recycling.recycle_snapshot(paths):
            _patch(lab, paths.master, wanted)
    except (OSError, *DATABASE_DAMAGE):  # the publish is done, and the next one can make its own master
        recycling.drop_master(paths)


@lru_cache(maxsize=1)
def _private_warehouse(lab: Lab, _revision: str) -> tempfile.TemporaryDirectory[str]:
    """For a user who cannot publish. The folder goes when the process ends."""
    folder, current = tempfile.TemporaryDirectory(prefix="hwassets-"), snapshots.current_snapshot(lab.paths)
    if current and not snapshots.was_written_to(current):
        shutil.copyfile(current / snapshots.DATABASE, Path(folder.name, snapshots.DATABASE))
    _patch(lab, Path(folder.name, snapshots.DATABASE), Wanted(lab))
    return folder


def _show_master(paths: LabPaths, stamp: dict[str, str]) -> None:
    paths.snapshots.mkdir(exist_ok=True)
    _move_writes_away(paths)
    folder = snapshots.next_folder(paths)
    with replacing(folder, durable=True) as scratch:
        scratch.mkdir()
        snapshots.write_stamp(scratch, stamp | {"mark": snapshots.mark_of(paths.master)})
        shutil.move(paths.master, scratch / snapshots.DATABASE)
    with replacing(paths.warehouse, durable=True) as link:
        link.symlink_to((folder / snapshots.DATABASE).relative_to(paths.root))


def _move_writes_away(paths: LabPaths) -> None:
    """Moves a user's writes out of the link's way: a real file in its place, or a log beside it."""
    log = paths.warehouse.with_name(f"{snapshots.DATABASE}.wal")
    home = snapshots.current_snapshot(paths)
    if paths.warehouse.is_file() and not paths.warehouse.is_symlink():  # a copy of the lab that followed the link
        stamps = [snapshots.stamp_of(snapshot) for snapshot in snapshots.all_snapshots(paths)]
        stamp = next((stamp for stamp in stamps if stamp.get("mark") == snapshots.mark_of(paths.warehouse)), {})
        home = snapshots.next_folder(paths)
        home.mkdir()
        snapshots.write_stamp(home, stamp)
        paths.warehouse.rename(home / snapshots.DATABASE)
    if log.exists():  # some DuckDB releases keep it beside the link
        log.replace(home / log.name if home else paths.snapshots / f"{snapshots.next_folder(paths).name}.stray.wal")
