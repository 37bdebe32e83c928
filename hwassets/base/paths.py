"""Paths as users write them."""

import os
from pathlib import Path, PurePosixPath

from hwassets.base.errors import UsageError


def expand(path: str | Path) -> Path:
    """Expands `~`. Unlike in Path.expanduser, an unknown user is no error: that path just does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def require_file(path: Path) -> None:
    if not path.is_file():
        raise UsageError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")


def is_export_path(path: str) -> bool:
    """Whether it stays inside exports/, and off the hidden files that hwassets keeps there."""
    parts = PurePosixPath(path).parts
    return bool(parts) and "\0" not in path and not any(part.startswith((".", "/")) for part in parts)
