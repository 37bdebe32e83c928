"""What there is to know about a published snapshot. Cheap to import.

Each snapshot is a database in a folder of its own, and `warehouse.duckdb` is a link to the newest. Renaming a new file
over the old one is not safe: a write-ahead log left by one of its users would be replayed into it.
"""

import fcntl
import json
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwassets.base.files import replacing
from hwassets.base.hashes import sha256
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import release_mark

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

DATABASE = "warehouse.duckdb"
STAMP = "stamp.json"
RECYCLED = "recycled"
SET_ASIDE = "set aside"
TRANSACTIONS = "commits"
"""The key in a stamp for the number of transactions that the snapshot shows."""
TAKEN = ".taken"
"""The name of a file in cache/ that is about to become the master."""
_KEPT = 3
_HEADER_BYTES = 3 * 4096  # DuckDB rewrites its headers at every checkpoint


def current_snapshot(paths: LabPaths) -> Path | None:
    """The folder of the snapshot that `warehouse.duckdb` leads to, if that is one of this lab's."""
    target = paths.warehouse.resolve()
    return target.parent if target.is_file() and target.parent.parent == paths.snapshots.resolve() else None


def all_snapshots(paths: LabPaths) -> list[Path]:
    return sorted(paths.snapshots.glob("[0-9]*/"))


def mark_of(database: Path) -> str:
    """Returns a value that changes when the database is written to. Unlike a file's time, it survives a copy."""
    with database.open("rb") as file:
        return f"{database.stat().st_size}:{sha256(file.read(_HEADER_BYTES))}"


def stamp_of(snapshot: Path) -> dict[str, str]:
    try:
        return dict(json.loads((snapshot / STAMP).read_bytes()))
    except (OSError, ValueError):
        return {}


def is_of_this_release(snapshot: Path) -> bool:
    return stamp_of(snapshot).get("release") == release_mark()


def write_stamp(snapshot: Path, stamp: dict[str, str]) -> None:
    with replacing(snapshot / STAMP) as scratch:
        scratch.write_text(json.dumps(stamp))


def is_recycled(snapshot: Path) -> bool:
    """Whether its database went to a later snapshot, and left a link to the current one in its place."""
    return (snapshot / DATABASE).is_symlink() or RECYCLED in stamp_of(snapshot)


def has_log(snapshot: Path) -> bool:
    try:
        return (snapshot / f"{DATABASE}.wal").stat().st_size > 0
    except FileNotFoundError:
        return False


def was_written_to(snapshot: Path) -> bool:
    try:
        is_changed = mark_of(snapshot / DATABASE) != stamp_of(snapshot).get("mark")
    except FileNotFoundError:
        return False
    return (is_changed and not is_recycled(snapshot)) or has_log(snapshot)


def connect(path: Path | str = ":memory:", read_only: bool = False) -> "DuckDBPyConnection":
    """Opens any database. DuckDB takes a Dagster run's process for a notebook, and would draw progress bars there."""
    import duckdb

    # Clients of DuckDB 1.x can open only the older format.
    config: dict[str, Any] = {} if read_only else {"storage_compatibility_version": "v1.0.0"}
    database = duckdb.connect(path, read_only, config)
    return database.execute("SET autoinstall_known_extensions = false; SET enable_progress_bar = false")


def open_current(paths: LabPaths) -> "DuckDBPyConnection | None":
    """Opens the current snapshot read-only, unless there is none, or a client holds it for writing or wrote to it."""
    import duckdb

    tried = None
    while (current := current_snapshot(paths)) != tried and current:  # again if a publish came between
        tried = current
        if not is_recycled(current) and not was_written_to(current):
            with suppress(duckdb.IOException, duckdb.ConnectionException):
                return connect(current / DATABASE, read_only=True)
    return None


def next_folder(paths: LabPaths) -> Path:
    numbers = [int(path.name) for path in all_snapshots(paths) if path.name.isdigit()]
    return paths.snapshots / f"{max(numbers, default=0) + 1:09d}"


def unused(paths: LabPaths, keep: int = _KEPT) -> list[Path]:
    """Returns the old snapshots to delete, and what killed publishes left. The caller holds the publish lock.

    A snapshot that a user wrote to, or holds open for writing, is spared.
    """
    current = current_snapshot(paths)
    old = [snapshot for snapshot in all_snapshots(paths)[:-keep] if snapshot.resolve() != current]
    old = [one for one in old if (is_recycled(one) or not _has_writer(one)) and not was_written_to(one)]
    links = [path for path in paths.root.glob(f".{'[0-9a-f]' * 32}.*") if path.is_symlink()]
    return [*old, *links, *paths.snapshots.glob(".*.tmp"), *paths.cache.glob(TAKEN)]


def published_transactions(paths: LabPaths) -> int:
    """How many of the manifest's transactions the warehouse shows."""
    current = current_snapshot(paths)
    if current is None and paths.warehouse.is_file():  # a copy of the lab that followed the link
        current = max(all_snapshots(paths), default=None)
    return int(stamp_of(current).get(TRANSACTIONS, 0)) if current else 0


def set_aside(paths: LabPaths) -> list[tuple[str, str, str]]:
    """Returns the id, the name and the cause of each source or build whose rows the warehouse lacks."""
    current = current_snapshot(paths)
    return list(json.loads(stamp_of(current).get(SET_ASIDE, "[]"))) if current else []


def _has_writer(snapshot: Path) -> bool:
    try:
        with (snapshot / DATABASE).open("rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)  # DuckDB holds an exclusive one to write
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
