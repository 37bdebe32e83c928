"""The half of the state that is about sources and their paths.

A source is *live* if its rows belong in the warehouse: it was neither refused nor forgotten, and no longer version has
replaced it. `sources_where` and the look-ups by id, path or content read only what they return.
"""

import posixpath
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime

from hwassets.lab.storage import entries
from hwassets.lab.storage.entries import SourceAdded, SourceRead, SourceSeen, Stored
from hwassets.lab.storage.journals import is_journal
from hwassets.lab.storage.renames import Renames
from hwassets.lab.storage.shelves import Shelf, Shelves
from hwassets.lab.storage.sources import Past, PastReading, Source, Traits

Starts = dict[int, dict[str, set[str]]]
"""The ids of some sources, by the length and then the hash of what a longer version starts with."""


class KnownSources:
    def __init__(self, shelves: Shelves, renames: Renames, touch: Callable[[str], None]) -> None:
        """`touch` is told the id of each source that an entry changes."""
        self.renames, self._touch_source = renames, touch
        self.sources: Shelf[str, Source] = shelves.shelf("sources", str, Source, shared=renames)
        self.sightings: Shelf[str, list[SourceSeen]] = shelves.shelf("sightings", str, list[SourceSeen])
        """What each path has held, oldest first."""
        self.refused_paths: dict[str, str] = shelves.whole("refused_paths", dict[str, str], {})
        """The paths that hold a refused source which was not forgotten, each with its id."""
        self.named_files: Shelf[str, set[str]] = shelves.shelf("named_files", str, set[str])
        """Every stored file that any entry has named, with the sources that still need it and the builds it is of."""
        self.starts: Shelf[str, Starts] = shelves.shelf("starts", str, Starts)
        """For each folder, the sources that were seen in it and could be read."""
        self._by_content: Shelf[str, set[str]] = shelves.shelf("by_content", str, set[str])
        self._by_traits: Shelf[Traits, set[str]] = shelves.shelf("by_traits", Traits, set[str])

    # Looking up

    def sources_where(self, test: Callable[[Traits], object]) -> list[Source]:
        """Returns the sources whose traits pass the test, in the order of their ingest."""
        return self.sources.pick(self.ids_where(test))

    def ids_where(self, test: Callable[[Traits], object]) -> set[str]:
        return set().union(*(self._by_traits[traits] for traits in self._by_traits.key_set() if test(traits)))

    def live_sources(self, table: str | None = None) -> list[Source]:
        """Returns the sources that have rows in the warehouse, or in one of its tables."""
        return self.sources_where(lambda traits: traits.is_live and (table is None or table in traits.tables))

    def n_live_sources(self) -> int:
        return len(self.ids_where(lambda traits: traits.is_live))

    def standing_sources(self) -> list[Source]:
        """Returns the sources that still matter: the live ones, and refused ones whose file was not overwritten."""
        return self.sources_where(lambda traits: traits.is_standing)

    def lost_copies(self) -> list[tuple[Source, Stored]]:
        """The sources whose copy was found missing or damaged, each with that copy."""
        lost = self.sources_where(lambda traits: traits.has_lost_copy)
        return [(source, source.lost_copy) for source in lost if source.lost_copy]

    def successor(self, source: Source) -> Source | None:
        """Returns the longer version of a log, whose rows replace its own."""
        longer = (self.sources[source_id] for source_id in source.grew_into)
        return next((other for other in longer if not other.is_refused and not other.forgotten), None)

    def shorter_versions(self, source: Source) -> list[Source]:
        """Returns every earlier version of a log that grew."""
        found, waiting = {}, list(source.grew_from)
        while waiting:
            if (key := waiting.pop()) not in found:
                found[key] = self.sources[key]
                waiting += found[key].grew_from
        return list(found.values())

    def replacement(self, source: Source, path: str | None = None) -> Source | None:
        """Returns the source that has since overwritten this one's file, as a model's new export does.

        A file of another kind does not count: it must have rows of one of the same tables.
        """
        tables = {file.table for file in source.reading.tables}
        for seen in reversed(self.sightings.get(path or source.added.path, []) if tables else []):
            other = self.sources[seen.source_id]
            if other is source:
                break
            alike = any(file.table in tables for file in other.reading.tables)
            if alike and not other.forgotten and not other.has_successor:
                return other
        return None

    def replacements_at(self, path: str) -> dict[str, str | None]:
        """Returns the id of the `replacement` of each source that the path has held, by the id of that source.

        A script may write one path thousands of times. What replaced one source also replaced all older ones like it.
        """
        newest_first = dict.fromkeys(seen.source_id for seen in reversed(self.sightings[path]))
        found: dict[str, str | None] = {}
        for traits in (traits for traits in self._by_traits.key_set() if traits.tables):
            replacement = None
            for key in filter(self._by_traits[traits].__contains__, newest_first):
                replacement = replacement or self.replacement(self.sources[key], path)
                found[key] = replacement.source_id if replacement else None
        return found

    def occupant(self, path: str) -> SourceSeen | None:
        """Returns what the path held when last seen, unless that was refused and has left."""
        seen = self.sightings[path][-1]
        return None if seen.has_left and self.sources[seen.source_id].is_refused else seen

    def seen_at(self, path: str) -> list[SourceSeen]:
        """Returns what the path has held, oldest first. The history of x.log.gz starts with that of x.log."""
        plain = self.sightings.get(path.removesuffix(".gz"), []) if path.endswith(".gz") else []
        return plain + self.sightings.get(path, [])

    def versions_at(self, path: str, sha256: str | None = None) -> list[Source]:
        """Returns the sources that the path has held, or just those with this content, oldest first."""
        keys = dict.fromkeys(seen.source_id for seen in self.seen_at(path))
        return [self.sources[key] for key in keys if sha256 is None or key in self._by_content.get(sha256, ())]

    # Applying entries

    def _add_source(self, entry: SourceAdded, at: datetime, head: int) -> None:
        key, past = entry.source_id, Past()
        if forgotten := self.sources.get(key):
            self._unlist(forgotten)
            past = forgotten.past
        unread = SourceRead(key, "refused", "")
        self.sources[key] = Source(entry, min(entry.ingested_at or at, at), self.renames, unread, at, head, past)
        self._by_content.edit(entry.sha256 or "", set).add(key)
        self._list(self.sources[key])

    def _read_source(self, entry: SourceRead, at: datetime, head: int, number: int) -> None:
        with self._changing(entry.source_id) as source:
            source.reading, source.read_at, source.read_in = entry, at, head
            source.last_copy = entry.copy or source.last_copy
            if configs := {file.table: file.configs for file in entry.tables}:
                source.past.readings.append(PastReading(number, source.added.path, configs))
        self._review_surroundings(source)

    def _see(self, seen: SourceSeen) -> None:
        with self._changing(seen.source_id) as source:
            source.past.paths.add(seen.path)
            source.past.n_holders += 1
            # A correction is about the source's first path. A copy elsewhere keeps its own folder's device.
            correction = source.corrected.device if seen.path == source.added.path else None
            if device := correction or seen.device:
                source.placements[device] = seen.modified_at
        sightings = self.sightings.edit(seen.path, list)
        for before in sightings[-1:]:
            with self._changing(before.source_id) as overwritten:
                overwritten.past.n_holders -= 1
        sightings.append(seen)
        self._review_path(seen.path, source)

    def _grow(self, entry: entries.SourceGrew) -> None:
        with self._changing(entry.into) as longer:
            longer.grew_from.append(entry.source_id)
            longer.past.relatives.add(entry.source_id)
        with self._changing(entry.source_id) as shorter:
            shorter.grew_into.append(entry.into)
            shorter.past.relatives.add(entry.into)

    def _relabel(self, entry: entries.Relabelled) -> None:
        with self._changing(entry.source_id) as source:
            source.corrected = entry.correction.over(source.corrected)
            if entry.correction.device:
                source.placements = {entry.correction.device: source.added.modified_at}

    def _forget_source(self, key: str) -> None:
        with self._changing(key) as source:
            source.forgotten = True
        self._review_surroundings(source)

    def _forget_readings(self, key: str) -> None:
        with self._changing(key) as source:
            source.past.readings.clear()

    @contextmanager
    def _changing(self, key: str) -> Iterator[Source]:
        """Every change to a source is made in this block, which keeps the lists that it is on right."""
        self._unlist(source := self.sources.edit(key))
        yield source
        source.has_successor = self.successor(source) is not None
        self._list(source)

    def _list(self, source: Source) -> None:
        self._touch_source(source.source_id)
        self._by_traits.edit(source.traits, set).add(source.source_id)
        for name in source.needed_files:
            self.named_files.edit(name, set).add(source.source_id)

    def _unlist(self, source: Source) -> None:
        self._by_traits.edit(source.traits).remove(source.source_id)
        for name in source.needed_files:
            self.named_files.edit(name).remove(source.source_id)

    def _review_surroundings(self, source: Source) -> None:
        """Whether a source is usable decides whether its shorter versions are live, and what its paths hold."""
        for key in source.past.relatives:
            with self._changing(key):
                pass
        for path in sorted(source.past.paths):
            self._review_path(path, source)

    def _review_path(self, path: str, source: Source) -> None:
        occupant = self.occupant(path)
        if occupant and (held := self.sources[occupant.source_id]).is_refused and not held.forgotten:
            self.refused_paths[path] = occupant.source_id
        else:
            self.refused_paths.pop(path, None)
        length, sha256 = source.start
        if sha256 and not source.is_refused and not is_journal(path):  # a record is whole, and its name is used once
            by_hash = self.starts.edit(posixpath.dirname(path), dict).setdefault(length, {})
            by_hash.setdefault(sha256, set()).add(source.source_id)
