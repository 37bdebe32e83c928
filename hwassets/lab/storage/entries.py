"""What the manifest records. This is the store's format.

A new field needs a default. A change that an older release would misread needs a new FORMAT_VERSION and a migration.
Class and field names are written to the store, so a field that is renamed keeps its stored name in `field(name=...)`.
Times are UTC, without a zone.
"""

import posixpath
from datetime import UTC, datetime
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct, field

FORMAT_VERSION = 1

Time = Annotated[datetime, Meta(tz=False)]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class Partition(NamedTuple):
    """One device and config of an asset. An asset with only one of the dimensions has None for the other."""

    device: str | None
    config: str | None

    def __str__(self) -> str:
        return " / ".join(part for part in self if part is not None)


class _Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    pass


class Stored(_Record, frozen=True):
    """An immutable file or folder in the store."""

    path: str
    sha256: str
    bytes: int


class TableFile(_Record, frozen=True):
    table: str
    file: Stored
    partitions: list[tuple[Partition, int]] = field(name="cells")
    """Row counts by the device and config that the rows themselves name."""
    last_line: int | None = None
    deviceless: bool = False
    """The table has no device column: a checkpoint is the same on any."""
    aside: bool = False
    """Its rows are remarks on the source, and do not count among its results."""
    runs: list[str] = []
    """The first two of the runs that its rows name."""
    has_labels: bool = False
    """Some of its rows state labels of their own."""
    has_times: bool = False
    """Some of its rows state when they were measured."""

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.partitions)


class Assertions(_Record, frozen=True):
    """What people say about a source."""

    device: str | None = None
    run: str | None = None
    measured_at: Time | None = None
    origin: str | None = None
    labels: dict[str, str] = {}
    """An empty value removes a label."""

    @property
    def set_labels(self) -> dict[str, str]:
        return {key: value for key, value in sorted(self.labels.items()) if value}

    def over(self, other: "Assertions") -> "Assertions":
        """Merges two sets of assertions. Where both say something, this one wins."""
        return Assertions(
            device=self.device or other.device,
            run=self.run or other.run,
            measured_at=self.measured_at or other.measured_at,
            origin=self.origin or other.origin,
            labels=other.labels | self.labels,
        )


class _Entry(_Record, frozen=True, tag=True):
    pass


class SourceAdded(_Entry, frozen=True):
    source_id: str
    sha256: str | None
    """Of the content without gzip. None for a file that could not be opened."""
    bytes: int | None
    path: str
    modified_at: Time
    folder_device: str | None = None
    asserted: Assertions = Assertions()
    open_list: tuple[int, str] | None = None
    """For a JSON list: the length and hash of all but its closing bracket."""
    described: Assertions = Assertions()
    """What its run files said. `asserted` includes it, below any flags."""
    imported_from: str | None = None
    """The lab whose export brought it, named by the start of that lab's first commit."""
    ingested_at: Time | None = None
    """When that lab took it in."""


class SourceRead(_Entry, frozen=True):
    """The outcome of reading a source. A later one replaces it."""

    source_id: str
    status: str
    readers: str
    """A fingerprint of all readers' versions: any new one may accept a refused source."""
    copy: Stored | None = None
    kind: str | None = None
    version: int = 0
    message: str | None = None
    cut_short: bool = False
    host_faults: int = 0
    """How many times in a row the host, rather than the file, may have caused the refusal."""
    refused_later: str | None = None
    """Why the readers that `readers` stands for refused the source. It keeps the rows that an earlier one gave."""
    tables: list[TableFile] = []


class SourceSeen(_Entry, frozen=True):
    """A path was seen to hold this source."""

    source_id: str
    path: str
    modified_at: Time
    device: str | None = None
    has_left: bool = False
    """It is a refused source that the path no longer holds, or that the settings now ignore there."""


class SourceGrew(_Entry, frozen=True):
    source_id: str
    into: str


class Relabelled(_Entry, frozen=True):
    source_id: str
    correction: Assertions


class Forgotten(_Entry, frozen=True):
    target: str
    """A source or a materialization."""


class Materialized(_Entry, frozen=True):
    materialization_id: str
    asset: str
    partition: Partition = field(name="cell")
    data_version: str
    code_version: str
    at: Time
    host: str
    rows: int
    dagster_run_id: str | None = None
    worker: str | None = None
    note: str | None = None
    settings: dict[str, str] = {}
    libraries: dict[str, str] = {}
    inputs: list[str] = []
    sources: list[str] = []
    extends: str | None = None
    """Its sources are those of this earlier materialization, less `dropped`, plus `sources`. A partition can have
    thousands, and changes by one at a time."""
    dropped: list[str] = []
    is_imported: bool = field(name="fed", default=False)
    """Whether it is of an imported asset, so that its rows are those of its sources."""
    accumulates: bool = False
    """Whether it is a measurement, whose rows stay when the partition is built again."""
    tables: list[TableFile] = []
    artifacts: dict[str, Stored] = {}
    exports: dict[str, str] = {}
    """Artifacts by the path under exports/ where a copy is kept."""
    imported_from: str | None = None
    """The lab whose export brought it."""
    is_history: bool = False
    """It came from another lab, and does not take the place of its partition's current build."""
    takes_labels: bool = False
    """Whether its rows get the labels of its sources. Those from before release 0.7.0 stay without."""

    @property
    def export_path(self) -> str:
        """The path of its only export, or the folder that holds them all."""
        return posixpath.commonpath(list(self.exports))


Entry = SourceAdded | SourceRead | SourceSeen | SourceGrew | Relabelled | Forgotten | Materialized


class AcceptedSeries(_Record, frozen=True):
    """A series that may be as bad as `after`. Without values, it may be missing or invalid."""

    config: str
    subject: str
    metric: str
    origin: str
    before: float | None = None
    after: float | None = None


class Acceptance(_Record, frozen=True):
    """A user's word that a change is intended. One with no series takes back the earlier one with its id."""

    change_id: str
    domain: str
    device: str
    series: list[AcceptedSeries]
    until: Time
    reason: str
    accepted_at: Time
    accepted_by: str


class Commit(_Record, frozen=True):
    commit_id: str
    at: Time
    entries: list[Entry]
    acceptances: list[Acceptance] = []
    """They are no entries, so that a release that does not know them still reads the commit."""
    release: str | None = None
    """The release that wrote it, from 0.6.0 on."""


def stored_files(entry: Entry) -> list[Stored]:
    if isinstance(entry, SourceRead):
        return [file.file for file in entry.tables] + ([entry.copy] if entry.copy else [])
    if isinstance(entry, Materialized):
        return [file.file for file in entry.tables] + list(entry.artifacts.values())
    return []
