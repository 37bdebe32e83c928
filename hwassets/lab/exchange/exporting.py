"""Chooses what an export carries, and writes the archive."""

import io
import tarfile
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from hwassets.base.errors import HwassetsError
from hwassets.base.files import files_of, replacing
from hwassets.base.readers import EXPORT_INDEX
from hwassets.base.release import __version__
from hwassets.base.sql_text import among, identifier, literal
from hwassets.lab.exchange.index import EXPORT_FORMAT, CarriedBuild, CarriedSource, Index
from hwassets.lab.lab import Lab
from hwassets.lab.storage.commits import commit_names
from hwassets.lab.storage.entries import Materialized, Rename, stored_files
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.publish import published

_OWNERS = ("source_id", "materialization_id")


@dataclass(frozen=True)
class Filters:
    """A row matches if it meets all that are given."""

    devices: tuple[str, ...] = ()
    runs: tuple[str, ...] = ()
    labels: dict[str, list[str]] = field(default_factory=dict)
    """Each label must have one of its values."""
    since: datetime | None = None
    until: datetime | None = None

    def conditions(self) -> list[tuple[str, str]]:
        """Each is a column and the SQL that tests it."""
        lists = (("device", self.devices), ("run_id", self.runs))
        bounds = ((">=", self.since), ("<", self.until))
        return [
            *((column, among(column, values)) for column, values in lists if values),
            *(("labels", among(f"labels[{literal(key)}]", values)) for key, values in self.labels.items()),
            *(("measured_at", f"measured_at {sign} TIMESTAMP '{time}'") for sign, time in bounds if time),
        ]


@dataclass(frozen=True)
class Exported:
    sources: int
    builds: int
    wider: list[str]
    """The paths of the sources that also hold rows outside the filters."""
    lost: list[str]
    """The paths of the sources that are left out, since the store has no intact copy of them."""


def export(lab: Lab, filters: Filters, output: Path) -> Exported:
    with published(lab) as (database, state):
        matches = _matches(lab, database, state, filters)
    if not matches:
        raise HwassetsError("no result matches; `hwassets sql runs` lists the runs with their devices and labels")
    builds = state.materializations.pick(state.with_inputs(state.materializations.pick(matches)))
    sources = _with_versions(state, set(matches).union(*map(state.sources_of, builds)))
    whole = [source for source in sources if not state.successor(source)]
    lost = [source for source in whole if not (source.reading.copy and lab.store.is_intact(source.reading.copy))]
    carried = {source.source_id for source in sources} - {source.source_id for source in lost}
    index = Index(
        format=EXPORT_FORMAT,
        release=__version__,
        lab=state.timeline.first_id[:8],
        sources=[_carried_source(state, source, carried) for source in sources if source.source_id in carried],
        sightings=[seen for at_path in state.sightings.values() for seen in at_path if seen.source_id in carried],
        builds=[_carried_build(state, built) for built in builds],
        # They name series and give their values, so they go only with all of a device's results.
        acceptances=[
            one
            for one in state.acceptances.values()
            if filters == Filters(devices=filters.devices) and one.devices.issubset(filters.devices or one.devices)
        ],
        git=state.graph.about(commit_names(sources, builds)),
        renames=_carried_renames(state, sources, builds),
    )
    _write(lab, index, output)
    wider = [source.added.path for source in whole if matches.get(source.source_id) is False]
    results = sum(one.has_files and not one.built.is_imported for one in index.builds)
    return Exported(len(whole) - len(lost), results, wider, [source.added.path for source in lost])


def _matches(lab: Lab, database: DuckDBPyConnection, state: State, filters: Filters) -> dict[str, bool]:
    """Returns the ids of the sources and builds with a matching row, each with whether all of its rows match."""
    if not (conditions := filters.conditions()):
        builds = [built.materialization_id for built in state.live_materializations() if built.tables]
        return dict.fromkeys([*(source.source_id for source in state.live_sources()), *builds], True)
    found: dict[str, bool] = {}
    tables = [table for table in lab.tables() if table.name in state.table_names and set(_OWNERS) & set(table.names)]
    test = " AND ".join(sql for _, sql in conditions)
    devices: set[str] = set()
    for table in (table for table in tables if all(column in table.names for column, _ in conditions)):
        owner = f"coalesce({', '.join(name for name in reversed(_OWNERS) if name in table.names)})"
        device = "device" if "device" in table.names else "NULL"
        query = f"""SELECT {owner}, bool_and(is_match), list(DISTINCT {device}) FILTER (WHERE is_match)
            FROM (SELECT *, ({test}) IS true AS is_match FROM {identifier(table.name)})
            GROUP BY ALL HAVING bool_or(is_match)"""
        for key, is_whole, named in database.execute(query).fetchall():
            found[key] = is_whole and found.get(key, True)
            devices.update(filter(None, named))
    for table in (table for table in tables if devices and (table.per_device or table.is_lookup)):
        wanted = among("device", devices) if table.per_device else "true"  # the devices' hardware profiles
        query = f"SELECT DISTINCT source_id FROM {identifier(table.name)} WHERE {wanted}"
        found |= {key: True for (key,) in database.execute(query).fetchall()}
    return found


def _with_versions(state: State, keys: set[str]) -> list[Source]:
    """Returns these sources with the longer and the shorter versions of each log, in the order of their arrival."""
    chosen = [source for key, source in state.sources.items() if key in keys]
    for source in chosen:
        if (longer := state.successor(source)) and longer.source_id not in keys:
            keys.add(longer.source_id)
            chosen.append(longer)
    keys.update(shorter.source_id for source in chosen for shorter in state.shorter_versions(source))
    return [s for key, s in state.sources.items() if key in keys and not s.forgotten and not s.is_refused]


def _carried_source(state: State, source: Source, carried: set[str]) -> CarriedSource:
    longer = [key for key in source.grew_into if key in carried] or ([""] if state.successor(source) else [])
    return CarriedSource(
        replace(source.added, ingested_at=source.ingested_at), source.reading, source.corrected, longer
    )


def _carried_build(state: State, built: Materialized) -> CarriedBuild:
    is_history = built.is_imported or not state.is_current(built)
    alone = replace(built, sources=sorted(state.sources_of(built)), extends=None, dropped=[], is_history=is_history)
    return CarriedBuild(alone, built.materialization_id in state.retracted)


def _carried_renames(state: State, sources: list[Source], builds: list[Materialized]) -> list[Rename]:
    """Returns the renames of the carried devices, and of all subjects."""
    devices = {state.renames.device(built.partition.device) for built in builds}
    devices.update(device for source in sources for device in (*source.devices, *source.places))
    return [
        replace(rename, holders=[], searched=0)  # those are about this lab's manifest
        for rename in state.renames.standing
        if rename.kind == "subject" or state.renames.today("device", rename.old) in devices
    ]


def _write(lab: Lab, index: Index, output: Path) -> None:
    copies = [one.reading.copy for one in index.sources if one.reading.copy and not one.grew_into]
    paths = [lab.store.path(copy) for copy in copies]
    paths += [lab.store.verified(file) for one in index.builds if one.has_files for file in stored_files(one.built)]
    members = {EXPORT_INDEX: None} | {
        str(file.relative_to(lab.store.root)): file for path in paths for file in files_of(path)
    }
    listing, is_packed = msgspec.json.encode(index), output.suffix in (".gz", ".tgz")
    output.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(output, durable=True) as scratch,
        tarfile.open(scratch, "w:gz", compresslevel=6) if is_packed else tarfile.open(scratch, "w") as archive,
    ):
        for name, file in members.items():
            member = tarfile.TarInfo(name)  # it names no user
            member.size = file.stat().st_size if file else len(listing)
            with file.open("rb") if file else io.BytesIO(listing) as data:
                archive.addfile(member, data)
