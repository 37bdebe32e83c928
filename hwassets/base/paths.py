"""Paths as users write them."""

import os
from pathlib import Path


def expand(path: str | Path) -> Path:
    """Expands `~`. Unlike in Path.expanduser, an unknown user is no error: that path just does not exist."""
    return Path(os.path.expanduser(path))  # noqa: PTH111
