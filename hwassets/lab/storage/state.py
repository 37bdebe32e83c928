"""What the manifest's entries add up to.

A source is *live* if its rows belong in the warehouse: it was neither refused nor forgotten, and no longer version has
replaced it. A build is live if it is its partition's current one, or a measurement, and was not forgotten.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from hwassets.lab.partitions import Partition
from hwassets.lab.storage import entries, upgrades
from hwassets.lab.storage.commits import CommitGraph
from hwassets.lab.storage.entries import Materialized, SourceAdded, SourceRead, SourceSeen, Stored, StoredTransaction
from hwassets.lab.storage.renames import Renames
from hwassets.lab.storage.sources import Source


class State:
    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.sightings: dict[str, list[SourceSeen]] = {}
        """What each path has held, oldest first."""
        self.readings: list[tuple[str, SourceRead]] = []
        """Every reading so far, with its source's path. Models and matrices get their names in this order."""

        self.materializations: dict[str, Materialized] = {}
        """Every build so far, by its id."""
        self.current: dict[tuple[str, Partition], Materialized] = {}
        """The latest build of each asset's partition."""
        self.retracted: set[str] = set()
        """The ids of the builds that were forgotten."""

        self.acceptances: dict[str, entries.Acceptance] = {}
        """Those that stand, under today's names."""
        self.taken_back: set[str] = set()
        """The ids of the acceptances that were ever taken back."""
        self.renames = Renames()
        self.last_decision = ""
        """The id of the latest transaction that has an acceptance or a rename."""

        self.graph = CommitGraph()

        self.named_files: set[str] = set()
        """Every stored file that any entry has named, whether or not it is still needed."""
        self.table_names: set[str] = set()
        """Every table that any entry has had rows for."""

        self.transaction_ids: list[str] = []
        self.builders: list[str | None] = []
        """For each transaction, the name of a computed asset if it holds nothing but builds of that asset."""
        self._transaction_times: list[datetime] = []
        self._added_in: dict[str, int] = {}
        """For each source and build, the index of the transaction that added it."""
        self._read_in: dict[str, int] = {}
        """For each source, the index of the transaction with its latest reading."""
        self._acceptances_as_stored: dict[str, entries.Acceptance] = {}
        self._measurements_as_stored: list[Materialized] = []
        self._standing: list[Source] | None = None
        self._keeps_forgotten_names = False

    @property
    def head(self) -> int:
        """The number of transactions so far."""
        return len(self.transaction_ids)

    @property
    def head_id(self) -> str:
        return self.transaction_ids[-1] if self.transaction_ids else ""

    def replay(self, transaction: StoredTransaction) -> None:
        for rename in transaction.renames:
            self.apply_rename(rename)
        for entry in transaction.entries:
            self.apply(entry, transaction.at)
        self.end_transaction(transaction)

    def end_transaction(self, transaction: StoredTransaction) -> None:
        """Counts a transaction whose entries have been applied, and applies what is stored beside them."""
        self.transaction_ids.append(transaction.transaction_id)
        self._transaction_times.append(transaction.at)
        self.builders.append(_only_builder(transaction))
        for acceptance in transaction.acceptances:
            self.acceptances.pop(acceptance.change_id, None)
            if acceptance.series:
                self._acceptances_as_stored[acceptance.change_id] = acceptance
                self.acceptances[acceptance.change_id] = self.renames.applied_to(acceptance)
            else:
                self.taken_back.add(acceptance.change_id)
        if transaction.acceptances or transaction.renames:
            self.last_decision = transaction.transaction_id
        if transaction.git:
            self.graph.add(transaction.git)
        self._keeps_forgotten_names = self._keeps_forgotten_names or upgrades.keeps_forgotten_names(transaction)
        forgotten = {entry.target for entry in transaction.entries if isinstance(entry, entries.Forgotten)}
        if forgotten and not self._keeps_forgotten_names:
            self.readings = [(path, reading) for path, reading in self.readings if reading.source_id not in forgotten]

    def renamed(self, kind: str, name: str) -> str:
        """Returns today's name of a `device` or a `subject`."""
        return self.renames.today(kind, name)

    def subject_renames_of(self, owner: str) -> list[entries.Rename]:
        """Returns the renames of subjects that may have changed the rows of a source or a build."""
        stored_in = self._read_in.get(owner, self._added_in[owner])
        renames = (rename for rename in self.renames.stored if rename.kind == "subject")
        return [rename for rename in renames if stored_in >= rename.searched or owner in rename.holders]

    def apply_rename(self, rename: entries.Rename) -> None:
        self.renames.add(rename)
        self.acceptances = {key: self.renames.applied_to(self._acceptances_as_stored[key]) for key in self.acceptances}
        if rename.kind == "device":
            self._move_measurements()

    def arrivals(self) -> dict[str, datetime]:
        """Returns the time by which each source and build had arrived.

        That is its transaction's time. If a later transaction has an earlier time, a clock was wrong or was set back,
        and the arrival is put just before that.
        """
        times = list(self._transaction_times)
        for index in reversed(range(len(times) - 1)):
            times[index] = min(times[index], times[index + 1] - timedelta(microseconds=1))
        return {key: times[index] for key, index in self._added_in.items()}

    def apply(self, entry: entries.Entry, at: datetime) -> None:
        self._standing = None
        if isinstance(entry, SourceAdded | SourceSeen) and entry.modified_at > at:
            entry = replace(entry, modified_at=at)  # a time in the future would hide every later result
        self.named_files.update(stored.path for stored in entries.stored_files(entry))
        if isinstance(entry, SourceRead | Materialized):
            self.table_names.update(file.table for file in entry.tables)
        match entry:
            case entries.SourceAdded():
                self.sources[entry.source_id] = Source(entry, min(entry.ingested_at or at, at), self.renames)
                self._added_in[entry.source_id] = self.head
            case entries.SourceRead():
                source = self.sources[entry.source_id]
                source.reading, source.read_at, source.last_copy = entry, at, entry.copy or source.last_copy
                self.readings.append((source.added.path, entry))
                self._read_in[entry.source_id] = self.head
            case entries.SourceSeen():
                self._see(entry)
            case entries.SourceGrew():
                self.sources[entry.source_id].grew_into.append(entry.into)
                self.sources[entry.into].grew_from.append(entry.source_id)
            case entries.Relabelled():
                source = self.sources[entry.source_id]
                source.corrected = entry.correction.over(source.corrected)
                if entry.correction.device:
                    source.placements = {entry.correction.device: source.added.modified_at}
            case entries.Forgotten():
                self._forget(entry.target)
            case entries.Materialized():
                self._added_in[entry.materialization_id] = self.head
                self._place(entry)
                if entry.accumulates:
                    self._measurements_as_stored.append(entry)

    def successor(self, source: Source) -> Source | None:
        """Returns the longer version of a log, whose rows replace its own."""
        longer = (self.sources[source_id] for source_id in source.grew_into)
        return next((other for other in longer if other.reading.status != "refused" and not other.forgotten), None)

    def replacement(self, source: Source) -> Source | None:
        """Returns the source that has since overwritten this one's file, as a model's new export does.

        A file of another kind does not count: it must have rows of one of the same tables.
        """
        tables = {file.table for file in source.reading.tables}
        for seen in reversed(self.sightings.get(source.added.path, [])):
            other = self.sources[seen.source_id]
            if other is source:
                break
            alike = any(file.table in tables for file in other.reading.tables)
            if alike and not other.forgotten and not self.successor(other):
                return other
        return None

    def live_sources(self) -> list[Source]:
        """Returns the sources whose rows are in the warehouse."""
        return [source for source in self.standing_sources() if source.reading.status != "refused"]

    def standing_sources(self) -> list[Source]:
        """Returns the sources that still matter: the live ones, and refused ones whose file was not overwritten."""
        if self._standing is not None:
            return list(self._standing)
        held = {seen[-1].source_id for seen in self.sightings.values()}
        self._standing = [
            source
            for source in self.sources.values()
            if not source.forgotten
            and (source.source_id in held if source.reading.status == "refused" else not self.successor(source))
        ]
        return list(self._standing)

    def occupants(self) -> dict[str, SourceSeen]:
        """Returns what each path held when last seen."""
        return {path: seen[-1] for path, seen in self.sightings.items() if not self._has_left(seen[-1])}

    def _has_left(self, seen: SourceSeen) -> bool:
        return seen.has_left and self.sources[seen.source_id].reading.status == "refused"

    def lost_copies(self) -> list[tuple[Source, Stored]]:
        """The sources whose copy was found missing or damaged, each with that copy."""
        lost = (source for source in self.sources.values() if source.reading.copy is None and not source.forgotten)
        return [(source, source.last_copy) for source in lost if source.last_copy]

    def shorter_versions(self, source: Source) -> list[Source]:
        """Returns every earlier version of a log that grew."""
        found, waiting = {}, list(source.grew_from)
        while waiting:
            if (key := waiting.pop()) not in found:
                found[key] = self.sources[key]
                waiting += found[key].grew_from
        return list(found.values())

    def seen_at(self, path: str) -> list[SourceSeen]:
        """Returns what the path has held, oldest first. The history of x.log.gz starts with that of x.log."""
        plain = self.sightings.get(path.removesuffix(".gz"), []) if path.endswith(".gz") else []
        return plain + self.sightings.get(path, [])

    def versions_at(self, path: str) -> list[Source]:
        return [self.sources[key] for key in dict.fromkeys(seen.source_id for seen in self.seen_at(path))]

    def live_materializations(self) -> list[Materialized]:
        """Returns the current build of each partition, and every measurement."""
        return [
            built
            for key, built in self.materializations.items()
            if key not in self.retracted
            and (built.accumulates or self.current.get((built.asset, built.partition)) is built)
        ]

    def partitions(self, asset: str) -> dict[Partition, Materialized]:
        return {partition: built for (name, partition), built in self.current.items() if name == asset}

    def current_builds(self, assets: Iterable[str], partition: Partition) -> list[Materialized]:
        """Returns the partition's build in each of the assets that has one."""
        return [self.current[asset, partition] for asset in assets if (asset, partition) in self.current]

    def sources_read(self, built: Materialized) -> list[Source]:
        """Returns the sources of `sources_of`, in the order of their ingest."""
        return sorted((self.sources[key] for key in sorted(self.sources_of(built))), key=lambda one: one.ingested_at)

    def sources_of(self, built: Materialized) -> set[str]:
        """Returns the ids of all the sources that a build read itself."""
        chain = [built]
        while chain[-1].extends:
            chain.append(self.materializations[chain[-1].extends])
        sources: set[str] = set()
        for link in reversed(chain):
            sources.difference_update(link.dropped)
            sources.update(link.sources)
        return sources

    def built_on(self, targets: set[str]) -> list[Materialized]:
        """Every materialization that rests on one of these sources or materializations, oldest first."""
        held: dict[str | None, set[str]] = {}  # the targets among each build's sources
        found: dict[str, Materialized] = {}
        for key, built in self.materializations.items():
            held[key] = held.get(built.extends, set()).difference(built.dropped) | targets.intersection(built.sources)
            if held[key] or any(other in targets or other in found for other in built.inputs):
                found[key] = built
        return list(found.values())

    def _see(self, seen: SourceSeen) -> None:
        self.sightings.setdefault(seen.path, []).append(seen)
        source = self.sources[seen.source_id]
        # A correction is about the source's first path. A copy elsewhere keeps its own folder's device.
        correction = source.corrected.device if seen.path == source.added.path else None
        if device := correction or seen.device:
            source.placements[device] = seen.modified_at

    def _place(self, built: Materialized) -> None:
        self.materializations[built.materialization_id] = built
        if not built.is_history and built.materialization_id not in self.retracted:
            self.current[built.asset, built.partition] = built

    def _move_measurements(self) -> None:
        """Puts each measurement into the partition of its device's name today. The latest there is the current one."""
        self.current = {key: built for key, built in self.current.items() if not built.accumulates}
        for stored in self._measurements_as_stored:
            device, config = stored.partition
            self._place(replace(stored, partition=Partition(self.renames.device(device), config)))

    def _forget(self, target: str) -> None:
        if target in self.sources:
            self.sources[target].forgotten = True
            return
        self.retracted.add(target)
        built = self.materializations[target]
        key = built.asset, built.partition
        if self.current.get(key) is built:
            del self.current[key]
            for earlier in self.live_materializations():  # an earlier measurement becomes the current one again
                if (earlier.asset, earlier.partition) == key:
                    self.current[key] = earlier


def _only_builder(transaction: StoredTransaction) -> str | None:
    assets = {
        entry.asset if isinstance(entry, Materialized) and not entry.is_imported else None
        for entry in transaction.entries
    }
    has_more = transaction.acceptances or transaction.git or transaction.renames
    return assets.pop() if len(assets) == 1 and not has_more else None
