"""What the manifest's entries add up to."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from msgspec.structs import replace

from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.storage import entries
from hwassets.lab.storage.entries import (
    Assertions,
    Materialized,
    Partition,
    SourceAdded,
    SourceRead,
    SourceSeen,
    Stored,
)


@dataclass
class Source:
    added: SourceAdded
    ingested_at: datetime
    reading: SourceRead = field(init=False)
    read_at: datetime = field(init=False)
    corrected: Assertions = field(default_factory=Assertions)
    placements: dict[str, datetime] = field(default_factory=dict)
    """The devices that the source was ingested for, each with the time of its file."""
    grew_into: list[str] = field(default_factory=list)
    grew_from: list[str] = field(default_factory=list)
    forgotten: bool = False
    last_copy: Stored | None = None
    """Its copy in the store, even if that was once found missing: a restore may yet bring it back."""

    @property
    def source_id(self) -> str:
        return self.added.source_id

    @property
    def assertions(self) -> Assertions:
        return self.corrected.over(self.added.asserted).over(Assertions(device=self.added.folder_device))

    @property
    def labels(self) -> dict[str, str]:
        return self.assertions.set_labels

    @property
    def rows(self) -> int:
        return sum(file.rows for file in self.reading.tables if not file.aside)

    @property
    def named_devices(self) -> list[str]:
        """The devices that the file itself names."""
        return sorted(
            {partition.device for file in self.reading.tables for partition, _ in file.partitions if partition.device}
        )

    @property
    def named_runs(self) -> list[str]:
        """Up to two of the runs that the file itself names."""
        return list(dict.fromkeys(run for file in self.reading.tables for run in file.runs))[:2]

    @property
    def run(self) -> str | None:
        """The run that all of its rows belong to, if that has a name."""
        return None if len(self.named_runs) > 1 else self.assertions.run or min(self.named_runs, default=None)

    @property
    def devices(self) -> list[str]:
        named, asserted = self.named_devices, self.assertions.device
        if asserted and len(named) < 2:
            return [asserted]
        return named or ([] if self.rows and self.deviceless else [UNKNOWN_DEVICE])

    @property
    def deviceless(self) -> bool:
        return all(file.deviceless for file in self.reading.tables)


class State:
    def __init__(self) -> None:
        self.commit_ids: list[str] = []
        self.builders: list[str | None] = []
        """For each commit, the computed asset whose builds are all that it holds, if there is one."""
        self.named_files: set[str] = set()
        """Every stored file that any entry has named, whether or not it is still needed."""
        self.table_names: set[str] = set()
        self.sources: dict[str, Source] = {}
        self.sightings: dict[str, list[SourceSeen]] = {}
        """What each path has held, oldest first."""
        self.materializations: dict[str, Materialized] = {}
        self.current: dict[tuple[str, Partition], Materialized] = {}
        self.retracted: set[str] = set()
        self.acceptances: dict[str, entries.Acceptance] = {}
        self.taken_back: set[str] = set()
        """The ids of the acceptances that were ever taken back."""
        self.readings: list[tuple[str, SourceRead]] = []
        """Every reading so far, with its source's path. Names are given in this order."""
        self._commit_times: list[datetime] = []
        self._added_in: dict[str, int] = {}
        """For each source and build, the place of its commit among those."""
        self._standing: list[Source] | None = None
        self._older: set[str] = set()
        """The sources and builds of the commits that came before the first one to name its release."""
        self._release = (0, 0)
        """The newest release that has written a commit."""

    @property
    def head(self) -> int:
        return len(self.commit_ids)

    @property
    def head_id(self) -> str:
        return self.commit_ids[-1] if self.commit_ids else ""

    def replay(self, commit: entries.Commit) -> None:
        for entry in commit.entries:
            self.apply(entry, commit.at)
        self.end_commit(commit)

    def end_commit(self, commit: entries.Commit) -> None:
        """Counts a commit whose entries have been applied."""
        assets = {
            one.asset if isinstance(one, Materialized) and not one.is_imported else None for one in commit.entries
        }
        self.commit_ids.append(commit.commit_id)
        self._commit_times.append(commit.at)
        self.builders.append(assets.pop() if len(assets) == 1 and not commit.acceptances else None)
        for one in commit.acceptances:
            self.acceptances.pop(one.change_id, None)
            if one.series:
                self.acceptances[one.change_id] = one
            else:
                self.taken_back.add(one.change_id)
        major, minor, *_ = (commit.release or "0.0").split(".")
        self._release = max(self._release, (int(major), int(minor)))
        # Earlier releases passed a forgotten file's name on, and what has it now must keep it.
        if self._release < (0, 7) and (gone := {e.target for e in commit.entries if isinstance(e, entries.Forgotten)}):
            self.readings = [one for one in self.readings if one[1].source_id not in gone]
        if self._release < (0, 6):
            self._older.update(one.source_id for one in commit.entries if isinstance(one, SourceAdded))
            self._older.update(one.materialization_id for one in commit.entries if isinstance(one, Materialized))

    def arrivals(self) -> dict[str, datetime]:
        """Returns the time by which each source and build had arrived.

        That is its commit's time, unless a later commit has an earlier one: a clock was then wrong, or was set back.
        """
        times = list(self._commit_times)
        for place in reversed(range(len(times) - 1)):
            times[place] = min(times[place], times[place + 1] - timedelta(microseconds=1))
        return {key: times[place] for key, place in self._added_in.items()}

    def stored_by_older_releases(self) -> dict[str, datetime]:
        """Returns the sources and builds with results from before release 0.6.0, and when those results end."""
        grown = (source for source in self.live_sources() if source.grew_from and source.source_id not in self._older)
        return dict.fromkeys(self._older, datetime.max) | {  # noqa: DTZ901
            source.source_id: max(older)
            for source in grown
            if (older := [one.ingested_at for one in self.shorter_versions(source) if one.source_id in self._older])
        }

    def apply(self, entry: entries.Entry, at: datetime) -> None:
        self._standing = None
        if isinstance(entry, SourceAdded | SourceSeen) and entry.modified_at > at:
            entry = replace(entry, modified_at=at)  # a time in the future would hide every later result
        self.named_files.update(stored.path for stored in entries.stored_files(entry))
        if isinstance(entry, SourceRead | Materialized):
            self.table_names.update(file.table for file in entry.tables)
        match entry:
            case entries.SourceAdded():
                self.sources[entry.source_id] = Source(entry, min(entry.ingested_at or at, at))
                self._added_in[entry.source_id] = self.head
            case entries.SourceRead():
                source = self.sources[entry.source_id]
                source.reading, source.read_at, source.last_copy = entry, at, entry.copy or source.last_copy
                self.readings.append((source.added.path, entry))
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
                self.materializations[entry.materialization_id] = entry
                self._added_in[entry.materialization_id] = self.head
                if not entry.is_history:
                    self.current[entry.asset, entry.partition] = entry

    def successor(self, source: Source) -> Source | None:
        """Returns the longer version of a log, whose rows replace its own."""
        longer = (self.sources[source_id] for source_id in source.grew_into)
        return next((other for other in longer if other.reading.status != "refused" and not other.forgotten), None)

    def replacement(self, source: Source) -> Source | None:
        """Returns the source that has since overwritten this one at its path, if that has rows of the same tables."""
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
        """Returns the live sources, and the refused ones that some path still held when last seen."""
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

    def sources_of(self, built: Materialized) -> set[str]:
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
        held: dict[str | None, set[str]] = {}
        found: dict[str, Materialized] = {}
        for key, built in self.materializations.items():
            held[key] = held.get(built.extends, set()).difference(built.dropped) | targets.intersection(built.sources)
            if held[key] or any(other in targets or other in found for other in built.inputs):
                found[key] = built
        return list(found.values())

    def _see(self, seen: SourceSeen) -> None:
        self.sightings.setdefault(seen.path, []).append(seen)
        source = self.sources[seen.source_id]
        corrected = source.corrected.device and seen.path == source.added.path
        if device := source.corrected.device if corrected else seen.device:
            source.placements[device] = seen.modified_at

    def _forget(self, target: str) -> None:
        if target in self.sources:
            self.sources[target].forgotten = True
            return
        self.retracted.add(target)
        built = self.materializations[target]
        key = built.asset, built.partition
        if self.current.get(key) is built:
            del self.current[key]
            for earlier in self.live_materializations():
                if (earlier.asset, earlier.partition) == key:
                    self.current[key] = earlier
