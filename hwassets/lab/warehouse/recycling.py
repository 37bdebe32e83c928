"""Provides the master: the hidden database that a publish patches and then shows.

An old snapshot that nobody has open lacks only the last change or two, so it is taken out of sight and used again.
The warehouse is copied only when there is no such snapshot.
"""

import fcntl
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

from hwassets.base.files import replacing, sync
from hwassets.lab.folder import snapshots
from hwassets.lab.folder.paths import LabPaths


def provide_master(paths: LabPaths) -> None:
    """Leaves none if no snapshot can be trusted. The next patch then loads the whole store."""
    if paths.master.exists() and paths.master.stat().st_nlink == 1:
        return
    drop_master(paths)
    if not recycle_snapshot(paths):
        copy_snapshot(paths)


def drop_master(paths: LabPaths) -> None:
    paths.master.with_name(f"{paths.master.name}.wal").unlink(missing_ok=True)
    paths.master.unlink(missing_ok=True)


def recycle_snapshot(paths: LabPaths) -> bool:
    """Makes the newest old snapshot that is free the master. Returns whether there was one."""
    current = snapshots.current_snapshot(paths)
    if current is None:  # a copy of the lab followed the link, and that file is known by the stamp of its snapshot
        return False
    old = (snapshot for snapshot in _untouched(paths) if snapshot.resolve() != current)
    return any(_take(snapshot, paths) for snapshot in old)


def copy_snapshot(paths: LabPaths) -> None:
    hidden = paths.cache / snapshots.TAKEN
    try:
        for snapshot in _untouched(paths):
            hidden.unlink(missing_ok=True)
            sync(shutil.copyfile(snapshot / snapshots.DATABASE, hidden))
            if not snapshots.was_written_to(snapshot):
                hidden.replace(paths.master)
                return
    finally:
        hidden.unlink(missing_ok=True)


def _untouched(paths: LabPaths) -> list[Path]:
    """Returns the snapshots that hold what was published and nothing else, the newest first."""
    whole = [one for one in snapshots.all_snapshots(paths) if (one / snapshots.DATABASE).is_file()]
    return [one for one in reversed(whole) if not snapshots.is_recycled(one) and not snapshots.was_written_to(one)]


def _take(snapshot: Path, paths: LabPaths) -> bool:
    database, hidden = snapshot / snapshots.DATABASE, paths.cache / snapshots.TAKEN
    hidden.unlink(missing_ok=True)
    try:
        if not _is_free(database):
            return False
        hidden.hardlink_to(database)
    except OSError:  # cache/ may be on another file system
        return False
    # A client may have resolved warehouse.duckdb to this path, and not yet opened it. It gets the current snapshot.
    with replacing(database) as link:
        link.symlink_to(os.path.relpath(paths.warehouse, snapshot.resolve()))
    stamp = snapshots.stamp_of(snapshot)
    if not _is_free(hidden) or snapshots.has_log(snapshot) or snapshots.mark_of(hidden) != stamp.get("mark"):
        hidden.replace(database)  # someone opened it just now
        return False
    snapshots.write_stamp(snapshot, {snapshots.RECYCLED: "true"})
    hidden.replace(paths.master)
    return True


def _is_free(database: Path) -> bool:
    """Whether the file has no other name, and no process has it open.

    Linux grants a write lease only then, and only to the file's owner. DuckDB's own lock would not do: a backup takes
    none, and a process loses its lock on a file when it closes any other descriptor of that file.
    """
    with suppress(OSError, AttributeError), database.open("rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # by default, another's open would now kill this process
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        return os.fstat(file.fileno()).st_nlink == 1
    return False
