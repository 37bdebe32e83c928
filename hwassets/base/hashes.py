"""SHA-256 of bytes, files and folders, in hexadecimal."""

import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from hwassets.base.files import files_of


def sha256(*blocks: bytes) -> str:
    return sha256_and_length(blocks)[0]


def sha256_and_length(blocks: Iterable[bytes]) -> tuple[str, int]:
    digest, length = hashlib.sha256(), 0
    for block in blocks:
        digest.update(block)
        length += len(block)
    return digest.hexdigest(), length


def sha256_of(path: Path) -> str:
    """Hashes a file, or the names and contents of a folder's files."""
    if path.is_dir():
        listing = (bytes(file.relative_to(path)) + b"\0" + sha256_of(file).encode() + b"\n" for file in files_of(path))
        return sha256(b"folder\n", *listing)
    with path.open("rb") as file:
        return sha256_and_length(iter(lambda: file.read(2**18), b""))[0]


def cached_sha256_of(path: Path) -> str:
    """Hashes a file again only after it has changed."""
    return _sha256_at(path, path.stat().st_ctime_ns)


def content_version(path: Path | None) -> str:
    """Returns the hash of a file or folder that the settings name, which may not exist."""
    if path is None or not path.exists():
        return "missing"
    return sha256_of(path) if path.is_dir() else cached_sha256_of(path)


@cache
def _sha256_at(path: Path, changed_ns: int) -> str:
    return sha256_of(path)


def sha256_of_prefixes(blocks: Iterable[bytes], lengths: Iterable[int]) -> dict[int, str]:
    """Hashes the first n bytes, for each n that the blocks reach, in one pass."""
    wanted = sorted(set(lengths), reverse=True)
    digest, done, found = hashlib.sha256(), 0, {}
    for block in blocks if wanted else ():
        while wanted and wanted[-1] <= done + len(block):
            length = wanted.pop()
            digest.update(block[: length - done])
            block, done = block[length - done :], length
            found[length] = digest.hexdigest()
        if not wanted:
            break
        digest.update(block)
        done += len(block)
    return found
