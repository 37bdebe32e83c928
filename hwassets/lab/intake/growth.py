"""Recognises that a source is a longer version of another, and decides what it inherits from that one.

A file grew if it starts with the old bytes, a JSON list if it starts with the old items, and a folder if it still
has all the old files.
"""

import posixpath
from itertools import islice
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.files import files_of
from hwassets.base.hashes import sha256_of
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Store

_RECENT_VERSIONS = 100
"""How many of a path's live versions are read again, to see if they hold the new one or it holds their files."""


def relatives(store: Store, state: State, path: str, content: Content, size: int) -> tuple[list[Source], list[Source]]:
    """Returns the live versions at this path that are shorter than the content, and those that are longer."""
    keys = dict.fromkeys(seen.source_id for seen in reversed(state.seen_at(path)))
    versions = list(islice((source for key in keys if (source := state.sources[key]).is_live), _RECENT_VERSIONS))
    copies = [(s, store.path(s.reading.copy)) for s in versions if s.reading.copy and store.has(s.reading.copy)]
    if content.is_folder:
        return [source for source, copy in copies if _size(source) < size and _holds(content.path, copy)], []
    # Two ingests can race, so the shorter version may be the one that is stored last.
    larger = [(source, copy) for source, copy in copies if _size(source) > size and copy.is_file()]
    own = _prefixes(content, [size]) if larger else {}
    longer = [source for source, copy in larger if own and _prefixes(Content(copy), [size]) == own]
    starts = [source for source in starts_at(state, path, content, size) if source.is_live]
    # A named run that another file has overwritten is finished. A later run may happen to start with its bytes.
    return [one for one in starts if one is versions[0] or not (one.assertions.run or "commit" in one.labels)], longer


def starts_at(state: State, path: str, content: Content, size: int) -> list[Source]:
    """Returns the sources that this path has held, and that the content starts with."""
    if not (held := {seen.source_id for seen in state.seen_at(path)}):
        return []
    return [one for one in starts_in(state, posixpath.dirname(path), content, size) if one.source_id in held]


def starts_in(state: State, folder: str, content: Content, size: int) -> list[Source]:
    """Returns the sources that were seen in this folder, and that the content starts with."""
    known = state.starts.get(folder, {})
    digests = _prefixes(content, [length for length in known if length < size]) if content.path.is_file() else {}
    found = state.sources.pick(key for length, digest in digests.items() for key in known[length].get(digest, ()))
    return [source for source in found if _size(source) < size]


def open_list(content: Content, size: int) -> tuple[int, str] | None:
    """Returns the length and hash of a JSON list without its closing bracket, which a longer version moves."""
    if content.is_folder or content.gzipped or not content.head.lstrip().startswith(b"["):
        return None
    with content.path.open("rb") as file:
        start = file.seek(max(0, size - 64))
        tail = file.read().rstrip()
    items = tail.removesuffix(b"]").rstrip()
    if not (tail.endswith(b"]") and items.endswith(b"}")):
        return None
    return next(iter(_prefixes(content, [start + len(items)]).items()), None)


def continues_forgotten(starts: list[Source]) -> bool:
    """Whether a file that starts with these sources is a longer version of a forgotten log."""
    newest = max((source for source in starts if source.rows), key=_size, default=None)
    return bool(newest and newest.forgotten)


def still_open(state: State, starts: list[Source], device: str | None, found: list[Source]) -> list[Source]:
    """Returns a renamed log's earlier versions that are live, are of its device, and are not yet in `found`."""
    sources = [state.sources[source.source_id] for source in starts]
    return [
        source
        for source in sources
        if source not in found
        and not source.forgotten
        and not state.successor(source)
        and (device is None or source.is_of(device))
    ]


def previous_version(state: State, shorter: list[Source], path: str) -> Source | None:
    """Picks the shorter version whose device, run and labels carry over.

    A version that only shares its bytes with a log of another device is passed over.
    """
    for source in sorted(shorter, key=_size, reverse=True):
        claimed = source.added.asserted.device or source.added.folder_device
        here = [seen.device for seen in state.seen_at(path) if seen.source_id == source.source_id]
        if source.added.path == path or not here or here[-1] in (None, claimed, source.corrected.device):
            return source
    return None


def device_of_start(state: State, path: str, content: Content | None, size: int | None) -> str | None:
    """Returns the device that the log at this path was ingested for when it was shorter."""
    for seen in state.seen_at(path)[-1:]:
        if seen.device and content and size and started_by([state.sources[seen.source_id]], content, size):
            return seen.device
    return None


def surviving_correction(earlier: Source, asserted: Assertions) -> Assertions:
    """Returns what a longer version keeps of an earlier `relabel`.

    A script may repeat the flags that were corrected, and the correction outlasts those. A new flag overrides it.
    """
    old, kept = earlier.added.asserted, earlier.corrected
    return Assertions(
        device=kept.device if asserted.device in (None, old.device) else None,
        run=kept.run if asserted.run in (None, old.run) else None,
        measured_at=kept.measured_at if asserted.measured_at in (None, old.measured_at) else None,
        origin=kept.origin if asserted.origin in (None, old.origin) else None,
        labels={
            key: text for key, text in kept.labels.items() if asserted.labels.get(key) in (None, old.labels.get(key))
        },
    )


def _size(source: Source) -> int:
    return source.added.bytes or 0


def _holds(folder: Path, older: Path) -> bool:
    pairs = [(file, folder / file.relative_to(older)) for file in files_of(older)] if older.is_dir() else []
    return bool(pairs) and all(new.is_file() and sha256_of(new) == sha256_of(old) for old, new in pairs)


def started_by(versions: list[Source], content: Content, size: int) -> list[Source]:
    """Returns those of the versions that the content starts with."""
    starts = [(source, source.start) for source in versions if _size(source) < size]
    digests = _prefixes(content, [length for _, (length, _) in starts]) if content.path.is_file() else {}
    return [source for source, (length, sha256) in starts if digests.get(length, "") == sha256]


def _prefixes(content: Content, lengths: list[int]) -> dict[int, str]:
    try:
        return content.prefix_digests(lengths)
    except Refusal:
        return {}
