"""Notices cheaply that something in a lab has changed, so that an idle sensor need not search the inbox.

It polls, since a network file system sends no events for what another host writes.
"""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hwassets.lab.intake.candidate import stat_mark
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab

_SHORTEST_PAUSE_SECONDS = 0.2
_SECONDS_A_FOLDER = 0.001
_SHARE_OF_A_CORE = 0.003


_Mark = tuple[int, ...]
"""What `stat` says of a file or a folder; empty if there is none."""


class _Folder(NamedTuple):
    below: str
    """Its path below the root that it was found in."""
    mark: _Mark
    contents: int
    """A hash of the names and marks of what it holds."""


class Watch:
    """Remembers the sizes and times of the files that the sensor takes, and of those that decide what it does."""

    def __init__(self, lab: Lab) -> None:
        paths, finder = lab.paths, Finder(lab)
        self._is_ignored = finder.is_ignored
        self._own = {str(paths.root / name) for name in paths.own_names}
        plugins = [paths.named(plugin.name) for plugin in lab.catalog.plugins]
        files = [paths.settings, paths.warehouse, lab.manifest.folder, finder.seen_file, *plugins]
        self._files = {file: _mark(file) for file in files}
        self._folders: dict[str, _Folder] = {}
        started = time.thread_time()
        self._add_folders([*finder.roots(), paths.sql])
        self._full_look_pause = (time.thread_time() - started) / _SHARE_OF_A_CORE
        self._last_full_look = time.monotonic()

    def has_changed(self, thoroughly: bool = False) -> bool:
        """A new file changes its folder, so it is seen at once. One that grows is seen only when all are looked at.

        Unless `thoroughly`, that is done less often the more files there are.
        """
        if any(_mark(file) != mark for file, mark in self._files.items()):
            return True
        thoroughly = thoroughly or time.monotonic() >= self._last_full_look + self._full_look_pause
        for path, known in self._folders.items():
            if thoroughly or _mark(path) != known.mark:
                folder, _ = self._look_at(path, known.below)
                if folder.contents != known.contents:
                    return True
                self._folders[path] = folder
        if thoroughly:
            self._last_full_look = time.monotonic()
        return False

    def wait(self, until: float, goes_on: Callable[[], bool]) -> bool:
        """Returns True as soon as something has changed, or False at this time of time.monotonic, or if told to."""
        pause = _SHORTEST_PAUSE_SECONDS + _SECONDS_A_FOLDER * len(self._folders)
        while (left := until - time.monotonic()) > 0 and goes_on():
            time.sleep(min(pause, left))
            if self.has_changed():
                return True
        return False

    def _add_folders(self, roots: list[Path]) -> None:
        waiting, visited = [(str(root), "") for root in reversed(roots)], set[str]()
        while waiting:
            path, below = waiting.pop()
            if (real := os.path.realpath(path)) not in visited:  # a link may lead back
                visited.add(real)
                self._folders[path], subfolders = self._look_at(path, below)
                waiting += [(entry.path, f"{below}/{entry.name}") for entry in subfolders]

    def _look_at(self, path: str, below: str) -> tuple[_Folder, list[os.DirEntry[str]]]:
        """Returns the folder as it is now, and its subfolders."""
        mark, contents, subfolders = _mark(path), set[object](), []
        with suppress(OSError):
            for entry in list(os.scandir(path)):
                if entry.path in self._own or self._is_ignored(f"{below}/{entry.name}"):
                    continue
                if entry.is_dir():
                    subfolders.append(entry)
                    contents.add((entry.name, os.path.realpath(entry) if entry.is_symlink() else None))
                else:
                    contents.add((entry.name, _mark(entry.path)))
        return _Folder(below, mark, hash(frozenset(contents))), subfolders


def _mark(path: Path | str) -> _Mark:
    try:
        return stat_mark(os.stat(path))  # noqa: PTH116  # a Path each is slow
    except OSError:
        return ()
