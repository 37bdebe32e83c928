"""Paths as users write them, and the files that they ask for."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def expand(path: str | Path) -> Path:
    """With `~` expanded. Unlike Path.expanduser, an unknown user is no crash: that path just does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that takes the path's place if the block succeeds, so that a failure leaves no half file."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
