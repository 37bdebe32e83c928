"""What the manifest's entries add up to.

It is kept on shelves, so that a command can start from a checkpoint and read only the parts that it asks for. Going
through all of `sources`, `sightings` or `materializations` reads them all, which suits only a command that is about the
whole lab. An *owner* is the id of a source or a build.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from hwassets.lab.storage import entries, upgrades
from hwassets.lab.storage.commits import CommitGraph, Growth
from hwassets.lab.storage.entries import Materialized, SourceAdded, SourceRead, SourceSeen, StoredTransaction
from hwassets.lab.storage.known_builds import KnownBuilds
from hwassets.lab.storage.known_sources import KnownSources
from hwassets.lab.storage.renames import Renames
from hwassets.lab.storage.shelves import Shelves
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.timeline import Timeline


class Scope(NamedTuple):
    """Some of a lab's sources, builds and paths, each in the order of its coming."""

    sources: list[Source]
    builds: list[Materialized]
    paths: list[str]
    is_whole: bool = False

    @property
    def owners(self) -> list[str]:
        return [source.source_id for source in self.sources] + [built.materialization_id for built in self.builds]


@dataclass
class _Facts:
    renames: list[entries.Rename] = field(default_factory=list)
    acceptances: dict[str, entries.Acceptance] = field(default_factory=dict)
    """Those that stand, as they were stored."""
    last_decision: str = ""
    last_change_of_sources: str = ""
    last_build: str = ""
    n_readings: int = 0
    keeps_forgotten_names: bool = False


class State(KnownSources, KnownBuilds):
    def __init__(self, shelves: Shelves | None = None) -> None:
        self.shelves = shelves = shelves or Shelves()
        self._facts = shelves.whole("facts", _Facts, _Facts())
        KnownSources.__init__(self, shelves, Renames(self._facts.renames), self._touch)
        KnownBuilds.__init__(self, shelves, self._touch)
        self.timeline = Timeline(shelves)
        self.acceptances = self._renamed_acceptances()
        """Those that stand, under today's names."""
        self.taken_back: set[str] = shelves.whole("taken_back", set[str], set())
        """The ids of the acceptances that were ever taken back."""
        self.table_names: set[str] = shelves.whole("table_names", set[str], set())
        """Every table that any entry has had rows for."""
        self.graph = CommitGraph(shelves=shelves)
        self.unsaved_work = 0.0
        """How many transactions, entries and owners each command must go through, until there is a new checkpoint."""
        self._touched: set[str] | None = set()
        """The owners that the open transaction has changed. None stands for all."""
        self._untaken: set[str] | None = set()
        """The same, since the last call of `take_changed`."""

    @property
    def head(self) -> int:
        """The number of transactions so far."""
        return len(self.timeline)

    @property
    def head_id(self) -> str:
        return self.timeline.last_id

    @property
    def last_decision(self) -> str:
        """The id of the latest transaction that has an acceptance or a rename."""
        return self._facts.last_decision

    @property
    def last_change_of_sources(self) -> str:
        """The id of the latest transaction that added, read, corrected or forgot a source."""
        return self._facts.last_change_of_sources

    @property
    def last_build(self) -> Materialized | None:
        return self.materializations.get(self._facts.last_build)

    def subject_renames_of(self, owner: str) -> list[entries.Rename]:
        """Returns the renames of subjects that may have changed the rows of a source or a build."""
        stored_in = source.read_in if (source := self.sources.get(owner)) else self.timeline.added_in(owner)
        renames = (rename for rename in self.renames.stored if rename.kind == "subject")
        return [rename for rename in renames if stored_in >= rename.searched or owner in rename.holders]

    def sources_read(self, built: Materialized) -> list[Source]:
        """Returns the sources of `sources_of`, in the order of their ingest."""
        return sorted((self.sources[key] for key in sorted(self.sources_of(built))), key=lambda one: one.ingested_at)

    # What has changed

    def scope_of(self, changed: Collection[str] | None, named_tables: Collection[str]) -> Scope:
        """Returns all that may read differently in the warehouse once these owners have changed. None stands for all.

        In `named_tables`, a file's name depends on the files before it.
        """
        if changed is None:
            return Scope(list(self.sources.values()), list(self.materializations.values()), list(self.sightings), True)
        sources, waiting = dict[str, Source](), self.sources.pick(changed)
        if named := {table for source in waiting for table in source.traits.tables_ever if table in named_tables}:
            waiting += self.sources_where(lambda traits: named.intersection(traits.tables))
        while waiting:
            if (source := waiting.pop()).source_id not in sources:
                sources[source.source_id] = source
                waiting += self.sources.pick(source.past.relatives)
        paths = sorted({path for source in sources.values() for path in source.past.paths})
        builds = self.materializations.pick(set(changed).difference(sources))
        first_paths = (source.added.path for source in sources.values())
        below = self.builds_below({built.asset for built in builds}, {*paths, *first_paths})
        builds = self.materializations.pick(below.union(built.materialization_id for built in builds))
        return Scope(self.sources.pick(sources), builds, paths)

    def take_changed(self) -> set[str] | None:
        """Returns the owners that have changed since the last call, or since the checkpoint. None stands for all."""
        changed, self._untaken = self._untaken, set()
        return changed

    def _touch(self, owner: str) -> None:
        for owners in (self._touched, self._untaken):
            if owners is not None:
                owners.add(owner)

    # Applying transactions

    def replay(self, transaction: StoredTransaction) -> None:
        for rename in transaction.renames:
            self.apply_rename(rename)
        for entry in transaction.entries:
            self.apply(entry, transaction.at)
        self.end_transaction(transaction)

    def apply_rename(self, rename: entries.Rename) -> None:
        self.renames.add(rename)
        self.acceptances = self._renamed_acceptances()
        self._touched = self._untaken = None
        if rename.kind == "device":
            self._move_measurements(self.renames)

    def apply(self, entry: entries.Entry, at: datetime) -> None:
        if isinstance(entry, SourceAdded | SourceSeen) and entry.modified_at > at:
            entry = replace(entry, modified_at=at)  # a time in the future would hide every later result
        if isinstance(entry, SourceRead | Materialized):
            self.table_names.update(file.table for file in entry.tables)
            for stored in entries.stored_files(entry):
                owners = self.named_files.edit(stored.path, set)
                owners.update([entry.materialization_id] if isinstance(entry, Materialized) else [])
        match entry:
            case entries.SourceAdded():
                self._add_source(entry, at, self.head)
                self.timeline.note_arrival(entry.source_id, at)
            case entries.SourceRead():
                self._facts.n_readings += 1
                self._read_source(entry, at, self.head, self._facts.n_readings)
            case entries.SourceSeen():
                self._see(entry)
            case entries.SourceGrew():
                self._grow(entry)
            case entries.Relabelled():
                self._relabel(entry)
            case entries.Forgotten() if entry.target in self.sources:
                self._forget_source(entry.target)
            case entries.Forgotten():
                self._forget_build(entry.target)
            case entries.Materialized():
                self._add_build(entry, (self.sources[key].added.path for key in entry.sources))
                self.timeline.note_arrival(entry.materialization_id, at)
                self._facts.last_build = entry.materialization_id

    def end_transaction(self, transaction: StoredTransaction) -> None:
        """Counts a transaction whose entries have been applied, and applies what is stored beside them."""
        facts = self._facts
        for acceptance in transaction.acceptances:
            self._accept(acceptance)
        if transaction.acceptances or transaction.renames:
            facts.last_decision = transaction.transaction_id
        growth = self.graph.add(transaction.git) if transaction.git else Growth(set(), set())
        self.unsaved_work += math.inf if growth is None else len(growth.commits)
        forgotten = [entry.target for entry in transaction.entries if isinstance(entry, entries.Forgotten)]
        forgotten = [key for key in forgotten if key in self.sources]
        if forgotten or any(isinstance(entry, SourceRead | entries.Relabelled) for entry in transaction.entries):
            facts.last_change_of_sources = transaction.transaction_id
        facts.keeps_forgotten_names = facts.keeps_forgotten_names or upgrades.keeps_forgotten_names(transaction)
        for key in () if facts.keeps_forgotten_names else forgotten:
            self._forget_readings(key)
            self._touched = self._untaken = None  # its name passes to another
        self.timeline.add(transaction, self._touched, growth)
        self._touched = set()
        self.unsaved_work += 1 + len(transaction.entries)

    def _accept(self, acceptance: entries.Acceptance) -> None:
        key = acceptance.change_id
        self._facts.acceptances.pop(key, None)
        self.acceptances.pop(key, None)
        if acceptance.series:
            self._facts.acceptances[key] = acceptance
            self.acceptances[key] = self.renames.applied_to(acceptance)
        else:
            self.taken_back.add(key)

    def _renamed_acceptances(self) -> dict[str, entries.Acceptance]:
        return {key: self.renames.applied_to(stored) for key, stored in self._facts.acceptances.items()}
