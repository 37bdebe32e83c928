"""Publishing: patch the master, copy it to a new snapshot, and swap the link. All under one lock."""

import fcntl
import json
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from hwassets.base.errors import HwassetsError
from hwassets.base.files import remove, replacing
from hwassets.lab.lab import Lab
from hwassets.lab.paths import LabPaths
from hwassets.lab.provenance import worker_name
from hwassets.lab.sql_files import release_mark
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse import master, snapshots
from hwassets.lab.warehouse.exports import sync_exports
from hwassets.lab.warehouse.marts import mart_files
from hwassets.lab.warehouse.schema import DUCKDB_CONFIG

KEPT_SNAPSHOTS = 3


def publish(lab: Lab, afresh: bool = False) -> None:
    """Makes `warehouse.duckdb` show every commit so far. `afresh` makes a new snapshot even if nothing changed."""
    with lab.lock("publish"), _publishing(lab, afresh):
        pass


def republish_all(lab: Lab) -> None:
    """Publishes from the store alone."""
    with lab.lock("publish"):
        _drop_master(lab.paths)
        with _publishing(lab, afresh=True):
            pass


@contextmanager
def published(lab: Lab) -> Iterator[tuple[duckdb.DuckDBPyConnection, State]]:
    """Publishes, then lends the master database and the state that it shows.

    Assets read the master, not a snapshot, since users can write to those.
    """
    with lab.lock("publish"), _publishing(lab, afresh=False) as lent:
        yield lent


def is_published(lab: Lab) -> bool:
    current = snapshots.current_snapshot(lab.paths)
    return current is not None and snapshots.stamp_of(current).get("revision") == wanted_revision(lab)


def wanted_revision(lab: Lab) -> str:
    """A hash of all that the warehouse should show now."""
    return master.revision_of(lab, lab.state(), lab.settings(), mart_files(lab))


def published_revision(database: duckdb.DuckDBPyConnection) -> str:
    return str(database.execute("SELECT version FROM publishing.versions WHERE name = 'revision'").fetchall()[0][0])


def prune(paths: LabPaths, keep: int = KEPT_SNAPSHOTS) -> list[Path]:
    """Returns the old snapshots to delete. One that a user wrote to, or holds open for writing, is spared."""
    current = snapshots.current_snapshot(paths)
    old = [snapshot for snapshot in snapshots.all_snapshots(paths)[:-keep] if snapshot.resolve() != current]
    unused = [snapshot for snapshot in old if not _has_writer(snapshot) and not snapshots.was_written_to(snapshot)]
    return unused + list(paths.snapshots.glob(".*.tmp")) + _stray_links(paths)


@contextmanager
def _publishing(lab: Lab, afresh: bool) -> Iterator[tuple[duckdb.DuckDBPyConnection, State]]:
    """Publishes, and leaves the master open for the caller: opening it is most of the cost if nothing changed."""
    if worker_name():
        raise HwassetsError("a worker cannot publish; materialize this apart from the measurement, on the main host")
    paths, state, settings, marts = lab.paths, lab.state(), lab.settings(), mart_files(lab)
    paths.cache.mkdir(exist_ok=True)
    with ExitStack() as opened:

        def patched() -> duckdb.DuckDBPyConnection:
            database = opened.enter_context(lab.connect(paths.master, DUCKDB_CONFIG))
            master.patch(database, lab, state, settings, marts)
            database.execute("CHECKPOINT")  # the file alone now holds everything, and can be copied
            return database

        try:
            database = patched()
        except (duckdb.IOException, duckdb.SerializationException, duckdb.InternalException, duckdb.FatalException):
            opened.close()
            _drop_master(paths)  # it is only a cache of the store; a fault of the disk will simply come again
            database = patched()
        sync_exports(lab, state)
        revision, current = published_revision(database), snapshots.current_snapshot(paths)
        shown = current and snapshots.stamp_of(current).get("revision") == revision
        if afresh or not current or not shown or snapshots.was_written_to(current):
            _swap(paths, revision, state.head)
            for path in prune(paths):
                remove(path)
        yield database, state


def _drop_master(paths: LabPaths) -> None:
    paths.master.with_name(f"{paths.master.name}.wal").unlink(missing_ok=True)
    paths.master.unlink(missing_ok=True)


def _next_folder(paths: LabPaths) -> Path:
    numbers = [int(path.name) for path in snapshots.all_snapshots(paths) if path.name.isdigit()]
    return paths.snapshots / f"{max(numbers, default=0) + 1:09d}"


def _swap(paths: LabPaths, revision: str, head: int) -> None:
    paths.snapshots.mkdir(exist_ok=True)
    _set_aside(paths)
    folder = _next_folder(paths)
    with replacing(folder, durable=True) as scratch:
        scratch.mkdir()
        database = shutil.copyfile(paths.master, scratch / snapshots.DATABASE)
        stamp = {
            "revision": revision,
            "release": release_mark(),
            "commits": str(head),
            "mark": snapshots.mark_of(database),
        }
        (scratch / snapshots.STAMP).write_text(json.dumps(stamp))
    with replacing(paths.warehouse, durable=True) as link:
        link.symlink_to((folder / snapshots.DATABASE).relative_to(paths.root))


def _stray_links(paths: LabPaths) -> list[Path]:
    """The links that a publish made and, being killed, never put in place."""
    return [path for path in paths.root.glob(f".{'[0-9a-f]' * 32}.*") if path.is_symlink()]


def _set_aside(paths: LabPaths) -> None:
    """Moves a user's writes out of the link's way: a real file in its place, or a log beside it."""
    log = paths.warehouse.with_name(f"{snapshots.DATABASE}.wal")
    home = snapshots.current_snapshot(paths)
    if paths.warehouse.is_file() and not paths.warehouse.is_symlink():  # a copy of the lab that followed the link
        stamps = [snapshots.stamp_of(snapshot) for snapshot in snapshots.all_snapshots(paths)]
        stamp = next((stamp for stamp in stamps if stamp.get("mark") == snapshots.mark_of(paths.warehouse)), {})
        home = _next_folder(paths)
        home.mkdir()
        (home / snapshots.STAMP).write_text(json.dumps(stamp))
        paths.warehouse.rename(home / snapshots.DATABASE)
    if log.exists():  # some DuckDB releases keep it beside the link
        log.replace(home / log.name if home else paths.snapshots / f"{_next_folder(paths).name}.stray.wal")


def _has_writer(snapshot: Path) -> bool:
    try:
        with (snapshot / snapshots.DATABASE).open("rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # DuckDB holds an exclusive one to write
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
