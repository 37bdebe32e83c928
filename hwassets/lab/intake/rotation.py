"""Recognises a log that grew and was then renamed or copied away, as logrotate does, as the same log."""

import posixpath
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.limits import MAX_CONTENT_BYTES
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.intake.growth import started_by, starts_in
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State


def displaced_starts(paths: LabPaths, state: State, name: str, content: Content, size: int) -> list[Source]:
    """Returns the sources that the content starts with, and that have left its folder or the one above.

    Two logs that merely start alike are both still in place.
    """
    own_folder, found = posixpath.dirname(name), {}
    for folder in dict.fromkeys([own_folder, posixpath.dirname(own_folder)]):
        for source in starts_in(state, folder, content, size):
            others = (path for path in source.past.paths if posixpath.dirname(path) == folder and path != name)
            if source.rows and any(not _is_at(paths.root / path, source) for path in others):
                found[source.source_id] = source
    return list(found.values())


def _is_at(path: Path, source: Source) -> bool:
    """Whether the file still starts with the source."""
    try:
        return bool(started_by([source], Content(path), MAX_CONTENT_BYTES))
    except OSError:
        return False
