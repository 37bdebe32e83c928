"""Tables, previews and plots as Dagster shows them."""

import base64
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import dagster as dg
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.tables import Table
from hwassets.defs.events.previews import PREVIEW_ROWS, counted_preview, preview_rows
from hwassets.lab.building.assets import Asset, Png
from hwassets.lab.folder.snapshots import connect
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.warehouse.publish import published
from hwassets.output.figures import to_digits

PENDING, OUT_OF_DATE = "plots", "out of date"
_LISTED_SOURCES = 20


def schema_metadata(name: str, columns: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """Takes each column's name, type and meaning."""
    schema = dg.TableSchema([dg.TableColumn(column, kind, meaning) for column, kind, meaning in columns])
    return {"dagster/table_name": name, "dagster/column_schema": schema}


def table_metadata(table: Table) -> dict[str, Any]:
    return schema_metadata(table.name, ((column.name, column.type.value, column.comment) for column in table.columns))


def table_value(rows: Sequence[Mapping[str, object]]) -> dg.MetadataValue[Any]:
    """A table value, not Markdown, so that users' text stays text."""
    records = [dg.TableRecord({name: _plain(value) for name, value in row.items()}) for row in rows]
    return dg.MetadataValue.table(
        records, schema=dg.TableSchema([dg.TableColumn(name) for row in rows[:1] for name in row])
    )


def contents_metadata(database: DuckDBPyConnection, name: str, is_large: bool = False) -> dict[str, Any]:
    rows, count = counted_preview(database, name, is_large)
    return {"dagster/row_count": count} | ({"preview": table_value(rows)} if rows else {})


def image(png: bytes) -> dg.MetadataValue[Any]:
    return dg.MetadataValue.md(f"![plot](data:image/png;base64,{base64.b64encode(png).decode()})")


def sources_metadata(lab: Lab, built: Materialized) -> dict[str, Any]:
    state = lab.state()
    keys = list(state.sources_in_order(built))
    latest = sorted(state.sources.pick(keys[-_LISTED_SOURCES:]), key=lambda source: source.ingested_at)
    rows = [
        {"path": source.added.path, "status": source.reading.status, "rows": source.rows, "source_id": source.source_id}
        for source in reversed(latest)
    ]
    return {"sources": len(keys), "latest sources": table_value(rows)}


def build_metadata(lab: Lab, asset: Asset, built: Materialized, detailed: bool, plots: bool) -> dict[str, Any]:
    metadata: dict[str, Any] = {"dagster/partition_row_count": built.rows}
    metadata |= {"materialization_id": built.materialization_id, "built at": f"{built.at:%Y-%m-%d %H:%M} UTC"}
    metadata |= {name: value for name, value in built.partition._asdict().items() if value is not None}
    metadata |= {name: text for name, text in (("caveat", built.caveat), ("note", built.note)) if text}
    if built.exports:
        metadata["files"] = f"exports/{built.export_path}"
    for name, stored in built.artifacts.items():
        if stored.path.endswith(".png") and lab.store.has(stored):
            metadata[name] = image(lab.store.path(stored).read_bytes())
    if asset.tables:
        metadata |= table_metadata(asset.tables[0])
    if not detailed:
        hint = "Left out to keep the ingest quick. Materialize this partition to see them."
        return metadata | ({} if asset.measures else {"details": hint})
    if plots:
        metadata |= details_metadata(lab, asset, built)
    elif built.rows and asset.has_details:
        metadata[PENDING] = "Any plots are drawn by `hwassets up`, or when you materialize this partition."
    if asset.tables and built.rows:
        with published(lab) as (database, _):
            metadata["preview"] = table_value(preview_rows(database, asset.tables[0].name, built.partition))
    return metadata


def details_metadata(lab: Lab, asset: Asset, built: Materialized) -> dict[str, Any]:
    details = asset.details(lab, built) if built.rows or not built.note else {}
    return {key: shown for name, value in details.items() for key, shown in _detail(asset, str(name), value).items()}


def _detail(asset: Asset, name: str, value: object) -> dict[str, Any]:
    if isinstance(value, pa.Table):
        with connect() as scratch:
            rows = scratch.from_arrow(value)
            columns = [(column, str(kind), "") for column, kind in zip(rows.columns, rows.types, strict=True)]
            # For an asset that writes no table, these rows are all that shows its columns.
            schema = {"dagster/column_schema": schema_metadata(asset.name, columns)["dagster/column_schema"]}
            return {name: table_value(value.slice(0, PREVIEW_ROWS).to_pylist())} | ({} if asset.tables else schema)
    if isinstance(value, Png):
        return {name: image(value.data)}
    return {name: value if isinstance(value, dg.MetadataValue) else _plain(value)}


def _plain(value: object) -> str | int | float | bool | None:
    if isinstance(value, float):
        return to_digits(value, 6) if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return value if abs(value) < 2**53 else str(value)
    return None if value is None else str(value)
