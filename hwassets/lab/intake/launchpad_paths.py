"""Keeps a path from the UI's launchpad to the folders that the lab's settings name.

A run has the rights of whoever started the server, and its results are there for all of the lab's users to read.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from hwassets.base.errors import UsageError
from hwassets.base.paths import expand
from hwassets.lab.lab import Lab


def require_in_reach(lab: Lab, paths: Iterable[Path], advice: str, also: Iterable[Path] = ()) -> None:
    """Refuses a path that leads out of the inbox, the watched folders and `also`, or into what hwassets keeps."""
    root = lab.paths.root
    watched = (root / expand(folder.path) for folder in lab.settings().watch)
    folders = [_real(folder) for folder in (lab.paths.inbox, *watched, *also)]
    own = [root / name for name in lab.paths.own_names]  # a watched folder may hold the lab
    for path in paths:
        real = _real(path)
        if not any(map(real.is_relative_to, folders)) or any(map(real.is_relative_to, own)):
            raise UsageError(f"{lab.paths.name_of(path)} leads out of the inbox and the watched folders; {advice}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises an error for a loop of links
