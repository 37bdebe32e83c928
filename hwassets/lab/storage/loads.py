"""Which stored files belong in the warehouse, and what the lab adds to their rows.

Parquet in the store holds only what the file or the build said. The device, run, time and labels come from the
manifest when the rows are published, which is why `relabel` rewrites nothing.
"""

from collections import ChainMap, Counter
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cached_property

from hwassets.base.keys import fingerprint
from hwassets.base.tables import SUITE_CONFIG, UNKNOWN_DEVICE, UNNAMED_CONFIG
from hwassets.host.environment import without_overridden
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized, TableFile
from hwassets.lab.storage.names import names_by_source
from hwassets.lab.storage.outdated import outdated_builds
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import Scope, State
from hwassets.plugins.catalog import Catalog

TIME_ZONE_SLACK = timedelta(days=1)
"""A local time that names no zone is taken as UTC, and so can lie a little in the future."""


@dataclass(frozen=True)
class Stretch:
    """The rows that a shorter version of a log already had. They keep their time, and what was said of them."""

    last_line: int
    earlier_at: datetime
    run_id: str
    measured_at: datetime | None
    origin: str | None
    labels: dict[str, str]


@dataclass(frozen=True)
class Load:
    """A stored file of rows, and what the lab adds to them.

    A field that starts with `default_` fills what a row leaves NULL. The field without that prefix overrides the row.
    """

    file: TableFile
    run_id: str
    default_device: str | None
    default_measured_at: datetime
    default_origin: str
    source_id: str | None = None
    materialization_id: str | None = None
    device: str | None = None
    default_config: str | None = None
    measured_at: datetime | None = None
    origin: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    earlier: tuple[Stretch, ...] = ()
    hosts: dict[str, datetime] = field(default_factory=dict)
    """For a hardware profile of several kinds of hardware: the devices that it was given for, and when."""
    believed_until: datetime | None = None
    """A record's own time is ignored if it is later than this."""
    out_of_date: str | None = None
    removed_labels: tuple[str, ...] = ()
    """Those of its rows' own labels that a correction has taken away."""
    renamed: dict[str, str] = field(default_factory=dict)
    """The configs of its rows that are published under another name: another file had it first, or a suite ran it."""
    renamed_devices: dict[str, str] = field(default_factory=dict)
    """The devices that its rows name and that were renamed, each with today's name."""
    subject_renames: tuple[datetime, ...] = ()
    """The times of the renames that may have changed its subjects."""

    @property
    def naming(self) -> str | None:
        """Says whether the rows of a source name `one` run or `several`. Labels of their own count as one."""
        if not self.source_id or not (self.file.runs or self.file.has_labels):
            return None
        return "several" if len(self.file.runs) > 1 else "one"

    @property
    def owner(self) -> str:
        return self.source_id or self.materialization_id or ""

    def device_of(self, own: str | None) -> str | None:
        """Returns the device that a row is published under, given the one that it names."""
        return self.device or self.renamed_devices.get(own or "", own) or self.default_device

    @cached_property
    def partitions(self) -> Counter[Partition]:
        partitions: Counter[Partition] = Counter()
        for partition, rows in self.file.partitions:
            device = None if self.file.deviceless else self.device_of(partition.device)
            config = self.renamed.get(partition.config or "", partition.config)
            partitions[Partition(device, config or self.default_config)] += rows
        return partitions

    @cached_property
    def token(self) -> str:
        """Changes whenever the published rows would."""
        said = (self.device, self.default_device, self.default_config, self.run_id, self.labels, self.origin)
        return fingerprint(
            self.owner,
            self.file.file.sha256,
            said,
            self.measured_at,
            self.default_measured_at,
            self.earlier,
            self.out_of_date,
            *([self.naming, self.removed_labels] if self.naming else []),
            *([self.renamed] if self.renamed else []),
            *([self.renamed_devices, self.subject_renames] if self.renamed_devices or self.subject_renames else []),
        )


def named_tables(catalog: Catalog) -> set[str]:
    """Returns the tables in which each config stands for one file."""
    return {table.name for feed in catalog.feeds if feed.names_files for table in feed.tables}


def loads_in(scope: Scope, state: State, catalog: Catalog) -> list[Load]:
    """Returns the loads of the live ones among some sources and builds."""
    per_device, named = {table.name for table in catalog.tables if table.per_device}, named_tables(catalog)
    loads = [load for source in scope.sources if source.is_live for load in _source_loads(state, source, per_device)]
    names = names_by_source(state, catalog) if any(load.file.table in named for load in loads) else {}
    of_suites = {table.name for table in catalog.tables if table.takes_suite_config}
    for index, load in enumerate(loads):
        if load.file.table in of_suites and (suite := load.labels.get(SUITE_CONFIG)):
            configs = {
                config: suite if config in ("default", UNNAMED_CONFIG) else f"{suite} {config}"
                for config in load.file.configs
            }
            loads[index] = replace(load, renamed=configs)
        if load.file.table in named:
            own = names.get(load.owner, {})
            loads[index] = replace(load, renamed={proposed: name for proposed, name in own.items() if proposed != name})
    builds = [built for built in scope.builds if built.tables and state.is_live(built)]
    outdated = outdated_builds(state, builds)
    loads += [load for built in builds for load in _built_loads(state, built, outdated)]
    if not state.renames.stored:
        return loads
    without_subjects = {table.name for table in catalog.tables if not table.subject_columns}
    return [_with_renames(state, load, load.file.table not in without_subjects) for load in loads]


def _with_renames(state: State, load: Load, has_subjects: bool) -> Load:
    named = sorted({partition.device for partition, _ in load.file.partitions if partition.device})
    today = {} if load.device else {name: state.renames.today("device", name) for name in named}
    return replace(
        load,
        device=state.renames.device(load.device),
        default_device=state.renames.device(load.default_device),
        renamed_devices={name: new for name, new in today.items() if name != new},
        subject_renames=tuple(rename.at for rename in state.subject_renames_of(load.owner)) if has_subjects else (),
    )


def _source_loads(state: State, source: Source, per_device: set[str]) -> list[Load]:
    said, names_several = source.assertions, len(source.named_devices) > 1
    loads = []
    for file in source.reading.tables:
        places: dict[str | None, datetime] = {None if names_several else said.device: source.added.modified_at}
        if file.table in per_device and not names_several:
            places = {source.devices[0]: source.added.modified_at, **source.places}  # type: ignore[dict-item]
        loads += [
            Load(
                file,
                run_id=said.run or source.source_id,
                default_device=said.device or UNKNOWN_DEVICE,
                default_measured_at=modified_at,
                default_origin="imported",
                source_id=source.source_id,
                device=device,
                measured_at=said.measured_at,
                origin=said.origin,
                labels=source.labels,
                earlier=_earlier(state, source, file.table),
                hosts=source.places if file.table in per_device and names_several else {},
                believed_until=source.ingested_at + TIME_ZONE_SLACK,
                removed_labels=tuple(sorted(said.labels.keys() - source.labels.keys())),
            )
            for device, modified_at in places.items()
        ]
    return loads


def _earlier(state: State, source: Source, table: str) -> tuple[Stretch, ...]:
    stretches: dict[int, Stretch] = {}
    corrected, asserted = source.corrected, source.added.asserted
    for other in sorted(state.shorter_versions(source), key=lambda other: other.added.bytes or 0, reverse=True):
        # A later correction reaches back to these rows. A later flag only fills what was not said of them.
        corrected, asserted = corrected.over(other.corrected), other.added.asserted.over(asserted)
        said = corrected.over(asserted)
        for file in other.reading.tables:
            if file.table == table and file.last_line:
                own = (said.run or source.source_id, said.measured_at, said.origin, said.set_labels)
                stretches[file.last_line] = Stretch(file.last_line, other.added.modified_at, *own)
    return tuple(stretches[line] for line in sorted(stretches))


def _labels_of(state: State, built: Materialized) -> dict[str, str]:
    """Returns the labels of the files that a build read, itself or through other builds. The first file's win."""
    if built.is_imported:  # it stands for any number of files
        return {}
    found = [state.sources[key].labels for key in built.sources]
    found += [_labels_of(state, state.materializations[key]) for key in built.inputs]
    return dict(sorted(ChainMap(*found).items()))


def _built_loads(state: State, built: Materialized, outdated: dict[str, str]) -> list[Load]:
    stated = _labels_of(state, built) if built.takes_labels else {}
    labels = without_overridden(built.labels, stated) | stated
    return [
        Load(
            file,
            run_id=built.materialization_id,
            default_device=built.partition.device or UNKNOWN_DEVICE,
            default_config=built.partition.config,
            default_measured_at=built.at,
            default_origin="measured",
            materialization_id=built.materialization_id,
            labels=labels,
            out_of_date=outdated.get(built.materialization_id),
        )
        for file in built.tables
    ]
