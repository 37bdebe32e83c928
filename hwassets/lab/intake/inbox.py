"""Finds the files to ingest, gives each its folder's device, and tells which are new and which are quiet."""

import fnmatch
import json
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.files import write_whole
from hwassets.base.paths import expand
from hwassets.base.readers import Bundle
from hwassets.lab.folder.settings import WatchedFolder
from hwassets.lab.intake.candidate import Candidate, signature_of
from hwassets.lab.intake.run_files import RUN_FILE, RunFiles
from hwassets.lab.lab import Lab
from hwassets.lab.storage.journals import rescue_journals
from hwassets.lab.storage.outdated import readers_version
from hwassets.lab.storage.state import State

# What editors, browsers, copy tools and desktops leave beside real files.
_IGNORED = (
    ".*",
    "*~",
    "~$*",
    "*.tmp",
    "*.part",
    "*.partial",
    "*.crdownload",
    "*.filepart",
    "Thumbs.db",
    "desktop.ini",
    "__MACOSX",
)
_LEFTOVER = re.compile("|".join(map(fnmatch.translate, _IGNORED)))
_RESULT_SUFFIXES = {".csv", ".tsv", ".jsonl", ".parquet", ".log", ".out"}


class Finder:
    def __init__(self, lab: Lab) -> None:
        self._lab, settings = lab, lab.settings()
        self._quiet_seconds = settings.sensor.quiet_seconds
        self._inbox = lab.paths.inbox.resolve()
        self._watched = [((lab.paths.named(folder.path)).resolve(), folder) for folder in settings.watch]
        endings = (f"*/{pattern.strip('/')}" for pattern in settings.sensor.ignore)
        self._ignored = re.compile(
            "|".join(fnmatch.translate(end + rest) for end in endings for rest in ("", "/*")) or "(?!)"
        )
        self._run_files = RunFiles(lab.paths)
        self.seen_file = lab.paths.cache / "seen.json"

    def find(self, paths: Iterable[Path]) -> list[Candidate]:
        """Returns the files among these paths, and those under the folders among them."""
        found: dict[str, Candidate] = {}
        for path in map(self.locate, (path for path in paths if path.name != RUN_FILE)):
            for candidate in (
                self._walk(path, set(), {}, named=True, below=self._below_root(path))
                if path.is_dir()
                else [self._again(path, True)]
            ):
                if candidate.named or candidate.name not in found:
                    found[candidate.name] = candidate
        return list(found.values())

    def unseen(self) -> list[Candidate]:
        """Returns what is new or changed in the inbox and the watched folders."""
        rescue_journals(self._lab.paths)
        seen, found = self._seen(), {}
        state, readers = self._lab.state(), readers_version(self._lab.catalog)
        unkept = state.ids_where(lambda one: one.status == "refused" and not one.has_copy and one.readers != readers)
        for name, source_id in state.refused_paths.items():
            if source_id in unkept:
                seen.pop(name, None)  # it was too large to keep, and a new reader may take it
        for root, folder in [(self._lab.paths.inbox, WatchedFolder(path="inbox")), *self._watched]:
            for candidate in self._walk(root, set(), seen) if root.is_dir() else ():
                if candidate.members or any(fnmatch.fnmatch(candidate.path.name, glob) for glob in folder.include):
                    found[candidate.name] = candidate
        return [candidate for name, candidate in found.items() if seen.get(name) != candidate.signature]

    def roots(self) -> list[Path]:
        return [self._lab.paths.inbox, *(root for root, _ in self._watched)]

    def departed(self, state: State | None = None) -> list[str]:
        """Returns the refused files of the inbox and the watched folders that are gone, or are now ignored."""
        state, paths = state or self._lab.state(), self._lab.paths
        roots = tuple(f"{paths.name_of(root)}/" for root in self.roots() if root.is_dir())
        return [
            name
            for name in state.refused_paths
            if (root := next((root for root in roots if name.startswith(root)), None))
            and (not os.path.lexists(_on_disk(paths.root, name)) or self.is_ignored(f"/{name.removeprefix(root)}"))
        ]

    def is_ignored(self, path: str) -> bool:
        """Takes a path below the folder that is searched, with a leading slash."""
        return bool(_LEFTOVER.match(path.rpartition("/")[2]) or self._ignored.match(path))

    def missing_folders(self) -> list[Path]:
        return [root for root, _ in self._watched if not root.is_dir()]

    def mark_seen(self, candidates: Sequence[Candidate]) -> None:
        """Records that these files are ingested. One that the host failed to copy is left to be tried again."""
        state = self._lab.state()
        readings = {
            c.name: state.sources[seen.source_id].reading for c in candidates for seen in state.seen_at(c.name)[-1:]
        }
        uncopied = {name for name, reading in readings.items() if reading.host_faults and reading.copy is None}
        if candidates := [candidate for candidate in candidates if candidate.name not in uncopied]:
            with self._lab.lock("seen"):
                seen = self._seen() | {candidate.name: candidate.signature for candidate in candidates}
                write_whole(self.seen_file, json.dumps([self._lab.state().head_id, seen]).encode())

    def settle(
        self, candidates: Sequence[Candidate], patience: float, early: float = 0
    ) -> tuple[list[Candidate], list[Candidate]]:
        """Waits up to `patience` seconds, and returns the files that are quiet and those that are still changing.

        With `early`, a file counts as quiet so many seconds before it is.
        """
        deadline, quiet = time.monotonic() + patience, []
        # A file server's clock may run ahead of ours, so a change is never dated later than we first saw it.
        busy = [(candidate, min(candidate.changed_at, time.time())) for candidate in candidates]
        while True:
            ripe = time.time() - self._quiet_seconds + early
            quiet += [candidate for candidate, changed_at in busy if changed_at <= ripe]
            busy = [(candidate, changed_at) for candidate, changed_at in busy if changed_at > ripe]
            left = deadline - time.monotonic()
            if not busy or left <= 0:
                return sorted(quiet, key=lambda candidate: candidate.name), [candidate for candidate, _ in busy]
            time.sleep(min(left, max(changed_at for _, changed_at in busy) - ripe))
            self._run_files = RunFiles(self._lab.paths)
            fresh = [self._again(old.path, old.named) for old, _ in busy]
            busy = [
                (new, changed_at if new.signature == old.signature else time.time())
                for new, (old, changed_at) in zip(fresh, busy, strict=True)
            ]

    def _seen(self) -> dict[str, str]:
        """Returns each ingested file's signature. The list is void if the store was put back to an earlier state."""
        try:
            last_transaction, seen = json.loads(self.seen_file.read_bytes())
            return dict(seen) if last_transaction in self._lab.state().timeline else {}
        except (OSError, ValueError, TypeError):
            return {}  # only a cache: every file is then hashed again

    def locate(self, path: Path) -> Path:
        """Returns the absolute path. Links inside the inbox stay, since the folder that holds them names the device."""
        path = Path(os.path.abspath(expand(path)))  # noqa: PTH100
        for parent in reversed([path, *path.parents]):
            if parent.resolve() == self._inbox:
                return self._lab.paths.inbox / path.relative_to(parent)
        return path.resolve() if path.is_dir() else path.parent.resolve() / path.name

    def _below_root(self, folder: Path) -> str:
        """Returns where a folder that the user named lies in the inbox or a watched one, unless that is ignored."""
        root = next((root for root in self.roots() if root in folder.parents), None)
        place = f"/{folder.relative_to(root)}" if root else ""
        return "" if self.is_ignored(place) else place

    def _candidate(self, path: Path, members: tuple[Path, ...], named: bool) -> Candidate:
        name = self._lab.paths.name_of(path)
        description = self._run_files.describe(path if members and path not in members else path.parent)
        return Candidate(path, name, self._device_of(path), tuple(sorted(members)), named, description)

    def _device_of(self, path: Path) -> str | None:
        owners = [
            (root, folder.device) for root, folder in self._watched if folder.device and path.is_relative_to(root)
        ]
        device = max(owners, key=lambda owner: len(owner[0].parts))[1] if owners else None
        top, *folders = self._lab.paths.name_of(path).split("/")[:-1] or [""]
        if device is None and top == self._lab.paths.inbox.name and folders:
            device = folders[0].strip() or None
        return device

    def _bundles(self, folder: Path) -> list[Bundle]:
        """Returns the folder's bundles, without any that is a part of another."""
        found = [bundle for reader in self._lab.catalog.readers if reader.bundles for bundle in reader.bundles(folder)]
        wholes = [set(bundle.members) for bundle in found if bundle.root == folder]
        return [bundle for bundle in found if not any(set(bundle.members) < whole for whole in wholes)]

    def _again(self, path: Path, named: bool) -> Candidate:
        """The file or bundle at this path, as it is now."""
        try:
            bundles = self._bundles(path if path.is_dir() else path.parent)
        except OSError:
            bundles = []
        return self._candidate(path, next((b.members for b in bundles if b.root == path), ()), named)

    def _walk(
        self,
        folder: Path,
        above: set[Path],
        seen: Mapping[str, str],
        taken: frozenset[Path] = frozenset(),
        named: bool = False,
        below: str = "",
        has_side_files: bool = False,
    ) -> Iterator[Candidate]:
        """Leaves out the single files that have their signature in `seen`."""
        real, paths = folder.resolve(), self._lab.paths
        if real in above:  # a link to a folder that holds it
            return
        try:
            children = [folder / name for name in sorted(self._unseen_names(folder, seen))]
            bundles = [bundle for bundle in self._bundles(folder) if not taken.issuperset(bundle.members)]
            clutter = [find(folder) for domain in self._lab.catalog.domains for find in domain.clutter]
            taken = taken.union(*clutter, *(b.members for b in bundles))
        except OSError:
            yield self._candidate(folder, (), named)  # refused, with the cause
            return
        has_side_files = has_side_files or any(bundle.has_side_files for bundle in bundles)
        for bundle in bundles:
            if bundle.root == folder or not self.is_ignored(f"{below}/{bundle.root.name}"):
                yield self._candidate(bundle.root, bundle.members, named and bundle.root == folder)
        for child in children:
            if child in taken or (real == paths.root and child.name in paths.own_names):
                continue
            if child.name == RUN_FILE or self.is_ignored(name := f"{below}/{child.name}"):
                continue
            if child.is_dir():
                yield from self._walk(child, above | {real}, seen, taken, below=name, has_side_files=has_side_files)
            elif not has_side_files or self._may_hold_results(child):
                yield self._candidate(child, (), False)

    def _unseen_names(self, folder: Path, seen: Mapping[str, str]) -> Iterator[str]:
        """An inbox may keep tens of thousands of old files, so this does as little for each as it can."""
        place = self._lab.paths.name_of(folder / "x").removesuffix("x")
        run_files, device = self._run_files.describe(folder).stats, self._device_of(folder / "x")
        for entry in list(os.scandir(folder)):
            with suppress(OSError):
                known = seen.get(place + entry.name)
                if known and entry.is_file() and known == signature_of((entry.stat(), *run_files), device):
                    continue
            yield entry.name

    def _may_hold_results(self, file: Path) -> bool:
        """A table or a log is never a side file, so that its owner hears if it cannot be read."""
        if _RESULT_SUFFIXES.intersection(file.suffixes) or not file.is_file():
            return True
        content = Content(file, self._lab.paths.name_of(file))
        try:
            return any(reader.takes(content) for reader in self._lab.catalog.readers)
        except Exception:  # reading it reports the cause
            return True


def _on_disk(root: Path, name: str) -> bytes | str:
    """Undoes LabPaths.name_of, which writes the bytes of a name that is not UTF-8 as escapes."""
    path = name if name.startswith("/") else f"{root}/{name}"  # a Path each is slow
    if "\\x" not in name:
        return path
    return re.sub(rb"\\x([89a-f][0-9a-f])", lambda found: bytes.fromhex(found[1].decode()), os.fsencode(path))
