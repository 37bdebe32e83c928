"""File operations that survive a crash, and the locks that order them."""

import os
import uuid
from pathlib import Path

from filelock import FileLock


def sync(path: Path) -> None:
    """Flushes a file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def scratch_name(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def write_whole(path: Path, data: bytes) -> None:
    """The file has its old content or all of the new, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(path)
    try:
        scratch.write_bytes(data)
        sync(scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    sync(path.parent)


def file_lock(path: Path) -> FileLock:
    """The system frees it when its holder dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(path)
