"""All that the manifest has said of one source."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.storage.entries import Assertions, SourceAdded, SourceRead, Stored, stored_files
from hwassets.lab.storage.renames import Renames


class Traits(NamedTuple):
    """What sources are looked up by. A lab has few different ones, however many sources it has."""

    status: str
    kind: str | None
    version: int
    readers: str
    tables: tuple[str, ...]
    host_faults: int
    is_refused_later: bool
    has_copy: bool
    has_lost_copy: bool
    is_standing: bool
    tables_ever: tuple[str, ...]
    """The tables of all of its readings."""
    has_new_configs: bool
    """Whether a newer reader has given its rows other configs than the first did."""

    @property
    def is_live(self) -> bool:
        return self.is_standing and self.status != "refused"


class PastReading(NamedTuple):
    """What is kept of each reading that had rows."""

    number: int
    """Its place among all readings of the lab."""
    path: str
    configs: dict[str, list[str]]
    """By table. Rows with no config give an empty one."""

    @property
    def all_configs(self) -> set[str]:
        return {config for own in self.configs.values() for config in own if config}


@dataclass
class Past:
    """What outlasts a source that is forgotten and then ingested again."""

    readings: list[PastReading] = field(default_factory=list)
    paths: set[str] = field(default_factory=set)
    """Where it has been seen."""
    n_holders: int = 0
    """How many of those held it when last seen."""
    relatives: set[str] = field(default_factory=set)
    """The ids of the versions that it has grown from or into."""


@dataclass
class Source:
    added: SourceAdded
    ingested_at: datetime
    renames: Renames
    """The lab's."""
    reading: SourceRead
    """Its latest reading, which was stored at `read_at`, after `read_in` other transactions."""
    read_at: datetime
    read_in: int
    past: Past
    corrected: Assertions = field(default_factory=Assertions)
    """What `relabel` has said."""
    placements: dict[str, datetime] = field(default_factory=dict)
    """The devices that the source was ingested for, each with the time of its file."""
    grew_into: list[str] = field(default_factory=list)
    """The ids of the next longer versions of a log. Two logs that start alike can share a shorter version."""
    grew_from: list[str] = field(default_factory=list)
    has_successor: bool = False
    """Whether one of `grew_into` has rows that replace its own."""
    forgotten: bool = False
    last_copy: Stored | None = None
    """Its copy in the store, even if that was once found missing: a restore may yet bring it back."""

    @property
    def source_id(self) -> str:
        return self.added.source_id

    @property
    def is_standing(self) -> bool:
        """Whether it still matters: it is live, or it was refused and its file was not overwritten."""
        return not self.forgotten and (bool(self.past.n_holders) if self.is_refused else not self.has_successor)

    @property
    def is_refused(self) -> bool:
        return self.reading.status == "refused"

    @property
    def is_live(self) -> bool:
        """Whether its rows belong in the warehouse."""
        return self.is_standing and not self.is_refused

    @property
    def lost_copy(self) -> Stored | None:
        """Its copy, if that was found missing or damaged."""
        return None if self.reading.copy or self.forgotten else self.last_copy

    @property
    def needed_files(self) -> set[str]:
        own = stored_files(self.reading) if self.is_standing else []
        return {stored.path for stored in (*own, self.lost_copy) if stored}

    @property
    def start(self) -> tuple[int, str | None]:
        """The length and the hash of what a longer version starts with."""
        return self.added.open_list or (self.added.bytes or 0, self.added.sha256)

    @property
    def traits(self) -> Traits:
        reading, readings = self.reading, self.past.readings
        return Traits(
            status=reading.status,
            kind=reading.kind,
            version=reading.version,
            readers=reading.readers,
            tables=tuple(file.table for file in reading.tables),
            host_faults=reading.host_faults,
            is_refused_later=bool(reading.refused_later),
            has_copy=reading.copy is not None,
            has_lost_copy=self.lost_copy is not None,
            is_standing=self.is_standing,
            tables_ever=tuple(sorted({table for past in readings for table in past.configs})),
            has_new_configs=len(readings) > 1 and readings[0].all_configs != readings[-1].all_configs,
        )

    @property
    def assertions(self) -> Assertions:
        """All that was said of it. A correction wins over flags and run files, and those over its folder's name."""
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
    def commits(self) -> set[str]:
        """The values of the label `commit` that it or its rows have."""
        own = {commit for file in self.reading.tables for commit in file.commits}
        return own.union(filter(None, [self.corrected.labels.get("commit"), self.added.asserted.labels.get("commit")]))

    @property
    def run(self) -> str | None:
        """The run that all of its rows belong to, if that has a name."""
        return None if len(self.named_runs) > 1 else self.assertions.run or min(self.named_runs, default=None)

    @property
    def devices(self) -> list[str]:
        """The devices of its rows, by today's names. A user's word wins, unless the file names several."""
        named, asserted = self.named_devices, self.assertions.device
        if asserted and len(named) < 2:
            named = [asserted]
        today = sorted({self.renames.today("device", name) for name in named})
        return today or ([] if self.rows and self.deviceless else [UNKNOWN_DEVICE])

    def is_of(self, device: str) -> bool:
        """Whether it has rows of the device, or came for that device before a correction."""
        came_for = map(self.renames.device, (self.added.asserted.device, self.added.folder_device))
        return self.renames.device(device) in (*self.devices, *came_for)

    @property
    def places(self) -> dict[str, datetime]:
        """Its `placements`, by today's names."""
        return {self.renames.today("device", name): time for name, time in self.placements.items()}

    @property
    def deviceless(self) -> bool:
        return all(file.deviceless for file in self.reading.tables)
