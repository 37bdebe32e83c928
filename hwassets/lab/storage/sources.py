"""All that the manifest has said of one source."""

from dataclasses import dataclass, field
from datetime import datetime

from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.storage.entries import Assertions, SourceAdded, SourceRead, Stored
from hwassets.lab.storage.renames import Renames


@dataclass
class Source:
    added: SourceAdded
    ingested_at: datetime
    renames: Renames
    """The lab's."""
    reading: SourceRead = field(init=False)
    """Its latest reading, which was stored at `read_at`."""
    read_at: datetime = field(init=False)
    corrected: Assertions = field(default_factory=Assertions)
    """What `relabel` has said."""
    placements: dict[str, datetime] = field(default_factory=dict)
    """The devices that the source was ingested for, each with the time of its file."""
    grew_into: list[str] = field(default_factory=list)
    """The ids of the next longer versions of a log. Two logs that start alike can share a shorter version."""
    grew_from: list[str] = field(default_factory=list)
    forgotten: bool = False
    last_copy: Stored | None = None
    """Its copy in the store, even if that was once found missing: a restore may yet bring it back."""

    @property
    def source_id(self) -> str:
        return self.added.source_id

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
