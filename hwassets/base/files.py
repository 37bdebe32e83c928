"""File operations that a crash cannot leave half done."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Yields a scratch path, which takes the place of `path` if the block succeeds.

    The block may make a file, a folder or a link there. With `durable`, the result also survives a power cut.
    """
    scratch = path.with_name(f".{os.urandom(16).hex()}.tmp")
    try:
        yield scratch
        if durable and not scratch.is_symlink():
            for part in (*scratch.rglob("*"), scratch):
                sync(part)
        scratch.replace(path)
    finally:
        remove(scratch)
    if durable:
        sync(path.parent)


def write_whole(path: Path, data: bytes) -> None:
    """Leaves the file with its old content or all of the new, whenever the process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path, durable=True) as scratch:
        scratch.write_bytes(data)


def sync(path: Path) -> None:
    """Flushes a file, or a folder's list of names, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def files_of(path: Path) -> list[Path]:
    """The files under a folder, in order, or the file itself."""
    return sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in files_of(path))
