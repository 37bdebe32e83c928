"""The tables that every domain shares, and their rows as the manifest gives them."""

from collections.abc import Collection, Iterable, Mapping

from hwassets.base.tables import (
    CONFIG,
    DEVICE,
    LABELS,
    MATERIALIZATION_ID,
    OUT_OF_DATE,
    RUN_ID,
    SOURCE_ID,
    Column,
    Table,
    Type,
)
from hwassets.base.text import joined
from hwassets.lab.partitions import partition_key
from hwassets.lab.storage import upgrades
from hwassets.lab.storage.entries import Materialized, SourceRead
from hwassets.lab.storage.outdated import has_newer_reader, outdated_builds
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog

KEEPS_ROWS = "it keeps its earlier rows, though it would be refused now"
_ARRIVED_BY = Column(
    "arrived_by", Type.TIME, "When this lab stored it, or earlier if its clock then ran ahead of a later one.", "UTC"
)

SOURCES = Table(
    "sources",
    "One row per version of a source: a file, or a folder that only means something whole.",
    (
        Column("source_id", Type.TEXT, "The start of sha256: it follows the content, unless another run has the same."),
        Column("path", Type.TEXT, "Where it was first seen; relative if inside the lab."),
        Column("sha256", Type.TEXT, "The hash of the content without gzip; NULL if the file could not be opened."),
        Column("bytes", Type.INT, "The size of the content without gzip.", "bytes"),
        Column("kind", Type.TEXT, "The reader that recognised it."),
        Column("device", Type.TEXT, "Its device; NULL if the file names several."),
        Column("status", Type.TEXT, "ok, partial, refused, or superseded by a longer or a mended version."),
        Column("message", Type.TEXT, "Why it was refused, its first problem, and any warnings."),
        Column("ingested_at", Type.TIME, "When it was stored.", "UTC"),
        Column("n_rows", Type.INT, "The rows that were read from it."),
        RUN_ID,
        LABELS,
        Column("modified_at", Type.TIME, "The file's modification time; its arrival, if that is earlier.", "UTC"),
        Column("reader_version", Type.INT, "The version of the reader that gave its rows."),
        Column("superseded_by", Type.TEXT, "The longer version whose rows replace its own."),
        Column("stored_path", Type.TEXT, "Its copy, relative to the lab; NULL if superseded, or large and refused."),
        Column("replaced_by", Type.TEXT, "The source that its path holds now, if that is another of its kind."),
        Column("has_newer_reader", Type.BOOL, "Whether an older reader gave its rows. The next ingest reads it again."),
        _ARRIVED_BY,
    ),
)
SOURCE_PATHS = Table(
    "source_paths",
    "One row per path that was ingested, with the source that it held when last seen.",
    (
        Column("path", Type.TEXT, "Relative if inside the lab."),
        SOURCE_ID,
        Column("device", Type.TEXT, "The device that its folder or --device named."),
    ),
)
SOURCE_PROBLEMS = Table(
    "source_problems",
    "One row per damaged record, which was not loaded.",
    (
        SOURCE_ID,
        Column("line", Type.INT, "The line where the damage is; the row in Parquet; NULL for the file as a whole."),
        Column("message", Type.TEXT, "What is wrong."),
    ),
    aside=True,
)
MATERIALIZATIONS = Table(
    "materializations",
    "One row per time that a partition of an asset was built.",
    (
        Column("materialization_id", Type.TEXT, "The build's id."),
        Column("asset", Type.TEXT, "The asset's name in Dagster."),
        Column("partition", Type.TEXT, "The partition's key in Dagster."),
        DEVICE,
        CONFIG,
        Column("is_current", Type.BOOL, "Whether it is the partition's latest build."),
        Column("n_rows", Type.INT, "The rows that it holds."),
        Column("note", Type.TEXT, "Why it is empty, or what it left out."),
        Column("data_version", Type.TEXT, "A hash of its content."),
        Column("code_version", Type.TEXT, "The version of the code that built it."),
        Column("settings", Type.TEXT_MAP, "The settings that it depends on."),
        Column("libraries", Type.TEXT_MAP, "The versions of the libraries and outside tools that it used."),
        Column("dagster_run_id", Type.TEXT, "The Dagster run; NULL for the effect of relabel, forget or rebuild."),
        Column("host", Type.TEXT, "The machine that built it."),
        Column("worker", Type.TEXT, "The cluster's worker that built it, as DEVICE@HOST:PID."),
        Column("materialized_at", Type.TIME, "When it was built.", "UTC"),
        OUT_OF_DATE,
        _ARRIVED_BY,
        Column("build_caveat", Type.TEXT, "Why its figures need care."),
    ),
)
LINEAGE = Table(
    "lineage",
    "One row per edge from a materialization to what it was built from, for all that the warehouse's rows rest on.",
    (
        MATERIALIZATION_ID,
        Column("upstream_materialization_id", Type.TEXT, "The materialization that it was built from, or NULL."),
        Column("source_id", Type.TEXT, "The source that it was built from, or NULL."),
    ),
)
RENAMES = Table(
    "renames",
    "One row per rename that stands. Results that arrive under the old name get the new one.",
    (
        Column("kind", Type.TEXT, "device or subject."),
        Column("old_name", Type.TEXT, "The name before."),
        Column("new_name", Type.TEXT, "The name that it got, which a later rename may have changed again."),
        Column("renamed_at", Type.TIME, "When it was renamed.", "UTC"),
    ),
)
PLUGINS = Table(
    "plugins",
    "One row per plugin that is installed or named in hwassets.toml.",
    (
        Column("plugin", Type.TEXT, "Its file or module."),
        Column("domain", Type.TEXT, "The domain that it declares; NULL if it did not load."),
        Column("error", Type.TEXT, "Why it, or a part of it, does not work; NULL if all does."),
    ),
)
BOOKKEEPING = (SOURCES, SOURCE_PATHS, MATERIALIZATIONS, LINEAGE)
"""A built-in mart reads these only to describe results, so it is empty if its other tables are."""

Rows = Iterable[Mapping[str, object]]


def rows_for_sources(state: State, catalog: Catalog, sources: Iterable[Source]) -> Rows:
    for source in (source for source in sources if not source.forgotten):
        source_id, added, reading, longer = source.source_id, source.added, source.reading, state.successor(source)
        yield {
            "source_id": source_id,
            "path": added.path,
            "sha256": added.sha256,
            "bytes": added.bytes,
            "kind": reading.kind,
            "device": devices[0] if len(devices := source.devices) == 1 else None,
            "status": reading.status if source.is_standing else "superseded",
            "message": _message(reading),
            "ingested_at": source.ingested_at,
            "n_rows": source.rows,
            "run_id": source.run or source.assertions.run or source_id,
            "labels": source.labels,
            "modified_at": added.modified_at,
            "reader_version": reading.version or None,
            "superseded_by": longer and longer.source_id,
            "stored_path": f"store/{reading.copy.path}" if reading.copy and source.is_standing else None,
            "replaced_by": (replacement := state.replacement(source)) and replacement.source_id,
            "has_newer_reader": source.is_standing and source.rows > 0 and has_newer_reader(source.traits, catalog),
            "arrived_by": state.timeline.arrived_by(source_id),
        }


def _message(reading: SourceRead) -> str | None:
    kept = reading.refused_later and f"{KEEPS_ROWS}: {reading.refused_later}"
    return joined(reading.message, kept)


def path_rows(state: State, paths: Iterable[str]) -> Rows:
    for seen in filter(None, map(state.occupant, paths)):
        if not state.sources[seen.source_id].forgotten:
            yield {"path": seen.path, "source_id": seen.source_id, "device": state.renames.device(seen.device)}


def rename_rows(state: State) -> Rows:
    for rename in state.renames.standing:
        yield {"kind": rename.kind, "old_name": rename.old, "new_name": rename.new, "renamed_at": rename.at}


def build_rows(state: State, builds: Collection[Materialized]) -> Rows:
    outdated = outdated_builds(state, builds)
    for built in builds:
        if (key := built.materialization_id) not in state.retracted:
            yield {
                "materialization_id": key,
                "asset": built.asset,
                "partition": partition_key(built.partition),
                "device": built.partition.device,
                "config": built.partition.config,
                "is_current": state.is_current(built),
                "n_rows": built.rows,
                "note": built.note,
                "build_caveat": built.caveat or upgrades.caveat_in_note(built),
                "data_version": built.data_version,
                "code_version": built.code_version,
                "settings": built.settings,
                "libraries": built.libraries,
                "dagster_run_id": built.dagster_run_id,
                "host": built.host,
                "worker": built.worker,
                "materialized_at": built.at,
                "out_of_date": outdated.get(key),
                "arrived_by": state.timeline.arrived_by(key),
            }
