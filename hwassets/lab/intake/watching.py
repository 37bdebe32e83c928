"""Notices cheaply that something in a lab has changed, so that an idle sensor need not search the inbox.

It polls, since a network file system sends no events for what another host writes.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab

_SHORTEST_PAUSE_SECONDS = 0.2
_SECONDS_A_FOLDER = 0.001
_SHARE_OF_A_CORE = 0.003


class Watch:
    """Remembers the sizes and times of the files that the sensor takes, and of those that decide what it does."""

    def __init__(self, lab: Lab) -> None:
        paths, finder = lab.paths, Finder(lab)
        self._is_ignored, self._roots = finder.is_ignored, [*finder.roots(), paths.sql]
        self._own = {str(paths.root / name) for name in paths.own_names}
        plugins = [paths.named(plugin.name) for plugin in lab.catalog.plugins]
        self._files = [paths.settings, paths.warehouse, lab.manifest.folder, finder.seen_file, *plugins]
        self._folders: list[str] = []
        self._next_full_look = 0.0
        self._all = self._look_at_all()
        self._names = self._look_at_names()

    def has_changed(self, thoroughly: bool = False) -> bool:
        """A new file changes its folder, so it is seen at once. One that grows is seen only when all are looked at.

        Unless `thoroughly`, that is done less often the more files there are.
        """
        if (names := self._look_at_names()) != self._names:
            self._names, thoroughly = names, True
        return (thoroughly or time.monotonic() >= self._next_full_look) and self._look_at_all() != self._all

    def wait(self, until: float, goes_on: Callable[[], bool]) -> bool:
        """Returns True as soon as something has changed, or False at this time of time.monotonic, or if told to."""
        pause = _SHORTEST_PAUSE_SECONDS + _SECONDS_A_FOLDER * len(self._folders)
        while (left := until - time.monotonic()) > 0 and goes_on():
            time.sleep(min(pause, left))
            if self.has_changed():
                return True
        return False

    def _look_at_names(self) -> int:
        return hash(tuple(_marks([*self._files, *self._roots, *self._folders])))

    def _look_at_all(self) -> int:
        started, folders = time.thread_time(), dict[tuple[int, int], str]()
        marks = [*_marks(self._files), *(mark for root in self._roots for mark in self._walk(str(root), "", folders))]
        self._folders = list(folders.values())
        self._next_full_look = time.monotonic() + (time.thread_time() - started) / _SHARE_OF_A_CORE
        return hash(tuple(marks))

    def _walk(self, folder: str, below: str, folders: dict[tuple[int, int], str]) -> Iterator[object]:
        with suppress(OSError):
            found = os.stat(folder)  # noqa: PTH116  # a Path each is slow
            yield folder
            if folders.setdefault((found.st_dev, found.st_ino), folder) != folder:  # a link to one that was seen
                return
            for entry in list(os.scandir(folder)):
                if entry.path in self._own or self._is_ignored(name := f"{below}/{entry.name}"):
                    continue
                yield from self._walk(entry.path, name, folders) if entry.is_dir() else (name, *_marks([entry.path]))


def _marks(paths: Iterable[Path | str]) -> Iterator[tuple[int, ...]]:
    for path in paths:
        try:
            found = os.stat(path)  # noqa: PTH116
        except OSError:
            yield ()
        else:
            yield found.st_size, found.st_mtime_ns, found.st_ctime_ns, found.st_ino
