"""Paths as users write them."""

import os
from pathlib import Path


def expand(path: str | Path) -> Path:
    """With `~` expanded. Unlike Path.expanduser, an unknown user is no crash: that path just does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
