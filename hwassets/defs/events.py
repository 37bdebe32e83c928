"""Tells Dagster what the manifest says. Events follow commits, so any run can make up for those that a crash lost.

Dagster gives all partitions of a run one data version, and an ingest learns its partitions only while it runs. So
each cell's event is made here, with the provenance tags that Dagster would have set. Those tags are internal to it;
test_staleness.py pins them.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import dagster as dg

from hwassets.defs.metadata import image, preview, table_metadata
from hwassets.defs.steps import FedStep, Step
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import partition_key
from hwassets.lab.publish import published

_DATA_VERSION, _CODE_VERSION = "dagster/data_version", "dagster/code_version"
_BEFORE_ANY_EVENT = 1
_LISTED_SOURCES = 20


def register_partitions(instance: dg.DagsterInstance, lab: Lab, steps: Sequence[Step]) -> None:
    for family in dict.fromkeys(step.family for step in steps):
        own = [step for step in steps if step.family.name == family.name]
        assets = {step.asset for step in own}
        past = [built.cell for built in lab.state().materializations.values() if built.asset in assets]
        family.register(instance, [cell for step in own for cell in step.cells(lab)], past)


def unannounced(instance: dg.DagsterInstance, lab: Lab, step: Step) -> list[Materialized]:
    """The current materializations that Dagster has no event for."""
    if not lab.state().cells(step.asset):
        return []
    key, kind = dg.AssetKey(step.asset), dg.DagsterEventType.ASSET_MATERIALIZATION
    known = instance.event_log_storage.get_latest_tags_by_partition(key, kind, [_DATA_VERSION])
    new_code = instance.get_latest_materialization_code_versions([key])[key] != step.code_version
    return [
        built
        for cell, built in lab.state().cells(step.asset).items()
        if known.get(partition_key(cell), {}).get(_DATA_VERSION) != built.data_version
        or (new_code and built.code_version == step.code_version)
    ]


def announce(
    instance: dg.DagsterInstance,
    lab: Lab,
    step: Step,
    built: Materialized,
    detailed: bool = True,
    out_of_date: str | None = None,
) -> Iterator[dg.AssetMaterialization]:
    """The caller yields each event to Dagster before asking for the next, which may point at it."""
    state, key = lab.state(), step.family.key(built.cell)
    tags = {_DATA_VERSION: built.data_version, "dagster/data_version_is_user_provided": "true"}
    if isinstance(key, dg.MultiPartitionKey):
        tags |= {f"dagster/partition/{name}": part for name, part in key.keys_by_dimension.items()}
    inputs = [
        (other.asset, other.cell, other.data_version) for other in map(state.materializations.__getitem__, built.inputs)
    ]
    if isinstance(step, FedStep):
        inputs = [(step.inputs, built.cell, built.data_version)]
        if _latest(instance, step.inputs, built.cell)[0] != built.data_version:
            yield dg.AssetMaterialization(step.inputs, partition=key, tags=tags, metadata=_sources(lab, built))
    provenance = {_CODE_VERSION: built.code_version}
    for dep in step.deps:
        used = [(version, _latest(instance, dep, cell)) for asset, cell, version in inputs if asset == dep]
        pointers = [pointer if seen == version else _BEFORE_ANY_EVENT for version, (seen, pointer) in used]
        pointer = _BEFORE_ANY_EVENT if _BEFORE_ANY_EVENT in pointers else _latest(instance, dep, None)[1]
        provenance[f"dagster/input_data_version/{dep}"] = used[0][0] if used else "INITIAL"
        provenance[f"dagster/input_event_pointer/{dep}"] = str(pointer)
    metadata = ({"out of date": out_of_date} if out_of_date else {}) | _metadata(lab, step, built, detailed)
    yield dg.AssetMaterialization(step.asset, partition=key, tags=tags | provenance, metadata=metadata)


def provenance_tags(
    instance: dg.DagsterInstance, data_version: str, code_version: str, deps: Iterable[str]
) -> dict[str, str]:
    """For the event of an unpartitioned asset that was made from the latest of everything."""
    tags = {_DATA_VERSION: data_version, _CODE_VERSION: code_version}
    for dep in deps:
        version, pointer = _latest(instance, dep, None)
        tags |= {
            f"dagster/input_data_version/{dep}": version or "INITIAL",
            f"dagster/input_event_pointer/{dep}": str(pointer),
        }
    return tags


def _latest(instance: dg.DagsterInstance, asset: str, cell: Cell | None) -> tuple[str | None, int]:
    """The data version and storage id of the latest event of a partition, or of any."""
    wanted = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition_key(cell)] if cell else None)
    for record in instance.fetch_materializations(wanted, limit=1).records:
        event = record.asset_materialization
        return (event.tags or {}).get(_DATA_VERSION) if event else None, record.storage_id
    return None, _BEFORE_ANY_EVENT


def _sources(lab: Lab, built: Materialized) -> dict[str, Any]:
    state = lab.state()
    sources = sorted((state.sources[key] for key in state.sources_of(built)), key=lambda source: source.ingested_at)
    columns = ("path", "status", "rows", "source_id")
    records = [
        dg.TableRecord(dict(zip(columns, (s.added.path, s.reading.status, s.rows, s.source_id), strict=True)))
        for s in reversed(sources[-_LISTED_SOURCES:])
    ]
    schema = dg.TableSchema([dg.TableColumn(name) for name in columns])
    return {"sources": len(sources), "latest sources": dg.MetadataValue.table(records, schema=schema)}


def _metadata(lab: Lab, step: Step, built: Materialized, detailed: bool) -> dict[str, Any]:
    # Dagster shows the latest event's row_count as the whole asset's.
    total = sum(other.rows for other in lab.state().live_materializations() if other.asset == step.asset)
    metadata: dict[str, Any] = {"dagster/partition_row_count": built.rows, "dagster/row_count": total}
    metadata |= {"materialization_id": built.materialization_id, "built at": f"{built.at:%Y-%m-%d %H:%M} UTC"}
    metadata |= {name: value for name, value in built.cell._asdict().items() if value is not None}
    if built.note:
        metadata["note"] = built.note
    if built.exports:
        metadata["files"] = f"exports/{built.export_path}"
    for name, stored in built.artifacts.items():
        if stored.path.endswith(".png") and lab.store.has(stored):
            metadata[name] = image(lab.store.path(stored).read_bytes())
    if step.tables:
        metadata |= table_metadata(step.tables[0])
    if not detailed:
        hint = "Left out to keep the ingest quick. Materialize this partition to see them."
        return metadata | ({} if step.measures else {"details": hint})
    if built.rows or not built.note:
        metadata |= step.details(lab, built)
    if step.tables and built.rows:
        with published(lab) as (database, _):
            metadata["preview"] = preview(database, step.tables[0].name, built.cell)
    return metadata
