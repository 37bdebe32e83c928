"""Recognises a log that grew and was then renamed or copied away, as logrotate does, as the same log."""

import posixpath
from datetime import UTC, datetime

from hwassets.base.content import Content
from hwassets.base.limits import MAX_CONTENT_BYTES
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.intake.growth import started_by
from hwassets.lab.intake.inbox import Candidate
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State


class Displaced:
    """Finds the sources whose file was moved or cut. Two logs that merely start alike are both still in place."""

    def __init__(self, paths: LabPaths, state: State) -> None:
        self._root, self._state = paths.root, state
        self._by_folder: dict[str, list[tuple[str, Source]]] = {}

    def starts_of(self, candidate: Candidate, content: Content, size: int) -> list[Source]:
        """The sources that the content starts with, and that have left its folder or the one above."""
        folder = posixpath.dirname(candidate.name)
        left = [pair for place in dict.fromkeys([folder, posixpath.dirname(folder)]) for pair in self._left(place)]
        paths = {source.source_id: path for path, source in left if path != candidate.name}
        starts = started_by([self._state.sources[key] for key in paths], content, size)
        return [source for source in starts if not self._is_at(paths[source.source_id], source)]

    def _left(self, folder: str) -> list[tuple[str, Source]]:
        """Each source with rows whose file in this folder has changed or is gone, with that file's path."""
        if folder not in self._by_folder:
            self._by_folder[folder] = [
                (path, source)
                for path, sightings in self._state.sightings.items()
                if posixpath.dirname(path) == folder
                for seen in sightings
                if (source := self._state.sources[seen.source_id]).rows
                and (seen is not sightings[-1] or not self._looks_unchanged(path, source, seen.modified_at))
            ]
        return self._by_folder[folder]

    def _looks_unchanged(self, path: str, source: Source, modified_at: datetime) -> bool:
        try:
            found = (self._root / path).stat()
        except OSError:
            return False
        modified = datetime.fromtimestamp(min(found.st_mtime, found.st_ctime), UTC).replace(tzinfo=None)
        return modified == modified_at and (found.st_size == source.added.bytes or path.endswith(".gz"))

    def _is_at(self, path: str, source: Source) -> bool:
        """Whether the file at the path still starts with the source."""
        try:
            return bool(started_by([source], Content(self._root / path), MAX_CONTENT_BYTES))
        except OSError:
            return False
