"""Keeps a path from the UI's launchpad to the folders that the lab's settings name.

A run has the rights of whoever started the server, and its results are there for all of the lab's users to read.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote_to_bytes

from hwassets.base.errors import UsageError
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab


def ingest_path(lab: Lab, text: str) -> Path:
    """Reads a path or a file: URL. Only a URL can carry a name that is not UTF-8 through Dagster's storage."""
    is_url = text.startswith("file:///")
    path = Path(os.fsdecode(unquote_to_bytes(text.removeprefix("file://"))) if is_url else text)
    return Finder(lab).locate(lab.paths.named(path))


def require_ingestable(lab: Lab, paths: Sequence[Path]) -> None:
    require_in_reach(lab, paths, "to read it, run `hwassets ingest PATH`")
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"{lab.paths.name_of(missing[0])} does not exist")


def require_in_reach(lab: Lab, paths: Iterable[Path], advice: str, also: Iterable[Path] = ()) -> None:
    """Refuses a path that leads out of the inbox, the watched folders and `also`, or into what hwassets keeps."""
    root = lab.paths.root
    watched = (lab.paths.named(folder.path) for folder in lab.settings().watch)
    folders = [_real(folder) for folder in (lab.paths.inbox, *watched, *also)]
    own = [root / name for name in lab.paths.own_names]  # a watched folder may hold the lab
    for path in paths:
        real = _real(path)
        if not any(map(real.is_relative_to, folders)) or any(map(real.is_relative_to, own)):
            raise UsageError(f"{lab.paths.name_of(path)} leads out of the inbox and the watched folders; {advice}")


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve raises an error for a loop of links
