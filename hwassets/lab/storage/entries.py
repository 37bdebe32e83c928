"""What the manifest records. This is the store's format.

The manifest is a list of *transactions*. Each holds *entries*, such as "this file was added" or "this was built", which
take effect together or not at all. state.py adds them up.

A new field needs a default. If an older release would misread a change, raise FORMAT_VERSION and add a step to
upgrades.py. The names of the entries' classes and of all fields are written to the store, so a field that is renamed
keeps its stored name in `field(name=...)`. Times are UTC, without a zone.
"""

import posixpath
from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta, Struct, field

from hwassets.lab.partitions import Partition

FORMAT_VERSION = 1

Time = Annotated[datetime, Meta(tz=False)]


def now() -> datetime:
    return datetime.now(UTC).replace(tzinfo=None)


class _Record(Struct, frozen=True, omit_defaults=True, kw_only=True):
    pass


class Stored(_Record, frozen=True):
    """An immutable file or folder in the store."""

    path: str
    sha256: str
    bytes: int


class TableFile(_Record, frozen=True):
    """The Parquet file with the rows that one source or build gives one table."""

    table: str
    file: Stored
    partitions: list[tuple[Partition, int]] = field(name="cells")
    """Row counts by the device and config that the rows themselves name."""
    last_line: int | None = None
    """The highest source_line among its rows. When a log grows, that tells its old rows from its new ones."""
    deviceless: bool = False
    """The table has no device column. A checkpoint, say, is the same on any device."""
    aside: bool = False
    """Its rows describe the source, as its problems do, and so do not count among its results."""
    runs: list[str] = []
    """The first two of the runs that its rows name, which is enough to tell none, one and several apart."""
    has_labels: bool = False
    """Some of its rows state labels of their own."""
    has_times: bool = False
    """Some of its rows state when they were measured."""
    commits: list[str] = []
    """The values of the label `commit` that its rows state."""

    @property
    def rows(self) -> int:
        return sum(rows for _, rows in self.partitions)

    @property
    def configs(self) -> list[str]:
        """Those that its rows name, each once. An empty one stands for none."""
        return list(dict.fromkeys(partition.config or "" for partition, _ in self.partitions))


class Assertions(_Record, frozen=True):
    """What a user says about a source: by flags, in a run file, or with `relabel`."""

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
    """The lab took in a file that it did not have."""

    source_id: str
    sha256: str | None
    """Of the content without gzip. None for a file that could not be opened."""
    bytes: int | None
    path: str
    modified_at: Time
    folder_device: str | None = None
    """The device that its folder names, as inbox/mi300x/ does."""
    asserted: Assertions = Assertions()
    """What its run files and the flags of its ingest said. Where both speak, the flags win."""
    open_list: tuple[int, str] | None = None
    """For a JSON list: the length and hash of all but its closing bracket, which is how a longer version starts."""
    described: Assertions = Assertions()
    """What its run files alone said."""
    imported_from: str | None = None
    """The lab whose export brought it, named by the start of the id of that lab's first transaction."""
    ingested_at: Time | None = None
    """When that lab took it in."""


class SourceRead(_Entry, frozen=True):
    """The outcome of reading a source. A later one replaces it."""

    source_id: str
    status: str
    """ok, refused, or partial if some of its records are damaged."""
    readers: str
    """A hash of the versions of all readers at that time. When it changes, a refused source is tried again."""
    copy: Stored | None = None
    """None if the file could not be opened, was large and refused, or has gone from the store."""
    kind: str | None = None
    """The reader that recognised it, which had this `version`."""
    version: int = 0
    message: str | None = None
    cut_short: bool = False
    """Its gzip stream ended early."""
    host_faults: int = 0
    """How many times in a row the host, rather than the file, may have caused the refusal."""
    refused_later: str | None = None
    """Why a newer reader refused the source. The source keeps the rows that the older reader gave."""
    tables: list[TableFile] = []


class SourceSeen(_Entry, frozen=True):
    """A path was seen to hold this source."""

    source_id: str
    path: str
    modified_at: Time
    device: str | None = None
    has_left: bool = False
    """The source was refused, and its file has since been deleted or added to sensor.ignore."""


class SourceGrew(_Entry, frozen=True):
    """The source `into` is a longer version of this log."""

    source_id: str
    into: str


class Relabelled(_Entry, frozen=True):
    source_id: str
    correction: Assertions


class Forgotten(_Entry, frozen=True):
    target: str
    """A source or a materialization."""


class Materialized(_Entry, frozen=True):
    """A *build*: one partition of an asset was materialized."""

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
    """Why it is empty, or what it left out."""
    caveat: str | None = None
    """Why its figures need care."""
    settings: dict[str, str] = {}
    libraries: dict[str, str] = {}
    inputs: list[str] = []
    """The builds that it was made from."""
    sources: list[str] = []
    """The sources that it read. With `extends`, only those that it adds."""
    extends: str | None = None
    """An earlier build whose sources it has too, apart from `dropped`.

    A partition can have thousands of sources and gain one at a time, so listing all in each build would be too much.
    """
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
    """Whether its rows get the labels of its sources. Stored builds that lack this keep their rows as they were."""
    labels: dict[str, str] = {}
    """The environment that a measurement was made in. The labels of its sources win over these."""
    failed_in: str | None = None
    """Set if it records a failure, and no result: the part of the work that failed. Its note has the cause."""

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
    device: str | None = None
    """Set if `relabel` has moved the series away from its acceptance's device."""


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

    @property
    def devices(self) -> set[str]:
        return {series.device or self.device for series in self.series}


class Rename(_Record, frozen=True):
    """A device or a subject has a new name, in the results so far and in all that arrive later."""

    kind: str
    """device or subject."""
    old: str
    new: str
    at: Time
    undoes: bool = False
    """It ends the standing rename of `old` instead."""
    holders: list[str] = []
    """The sources and builds that had the subject, among those of the first `searched` transactions.

    The manifest lists no subjects, so without this every file would have to be loaded again.
    """
    searched: int = 0


class Commit(_Record, frozen=True):
    """A commit of the measured code."""

    hash: str
    parents: list[str]
    time: Time
    subject: str
    repository: str = ""
    """The name of the clone's folder."""


class GitFacts(_Record, frozen=True):
    """What was read from the lab's repositories."""

    commits: list[Commit] = []
    names: dict[str, str] = {}
    """The full hash behind each value of the label `commit`."""
    tips: list[str] = []
    """Where the main branches have stood, the latest last."""
    joined: dict[str, Time] = {}
    """For each commit that was first seen off main: when it was seen on it."""


class TransactionId(_Record, frozen=True):
    """Reads the id alone from a file of the manifest, which may hold a repository's whole history."""

    transaction_id: str = field(name="commit_id")


class StoredTransaction(TransactionId, frozen=True):
    """One file of the manifest."""

    at: Time
    entries: list[Entry]
    acceptances: list[Acceptance] = []
    """They are stored beside the entries, because a release stops at an unknown entry but skips an unknown field."""
    release: str | None = None
    """The release that wrote it, if that is known."""
    git: GitFacts | None = None
    renames: list[Rename] = []
    """They take effect before the entries."""


def stored_files(entry: Entry) -> list[Stored]:
    if isinstance(entry, SourceRead):
        return [file.file for file in entry.tables] + ([entry.copy] if entry.copy else [])
    if isinstance(entry, Materialized):
        return [file.file for file in entry.tables] + list(entry.artifacts.values())
    return []
