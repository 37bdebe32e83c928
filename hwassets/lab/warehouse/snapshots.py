"""What there is to know about a published snapshot. Cheap to import.

Each snapshot is a copy of the master in a folder of its own, and `warehouse.duckdb` is a link to the newest. Renaming
a new file over the old one is not safe: a write-ahead log left by one of its users would be replayed into it.
"""

import json
from pathlib import Path

from hwassets.base.hashes import sha256
from hwassets.lab.paths import LabPaths
from hwassets.lab.sql_files import release_mark

DATABASE = "warehouse.duckdb"
STAMP = "stamp.json"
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


def was_written_to(snapshot: Path) -> bool:
    try:
        log = snapshot / f"{DATABASE}.wal"
        return (log.exists() and log.stat().st_size > 0) or mark_of(snapshot / DATABASE) != stamp_of(snapshot).get(
            "mark"
        )
    except FileNotFoundError:
        return False


def published_commits(paths: LabPaths) -> int:
    """How many of the manifest's commits the warehouse shows."""
    current = current_snapshot(paths)
    if current is None and paths.warehouse.is_file():  # a copy of the lab that followed the link
        current = max(all_snapshots(paths), default=None)
    return int(stamp_of(current).get("commits", 0)) if current else 0
