"""Reads the Parquet that Composable Kernel's data pipeline writes, and our own.

pandas writes it without a schema, so integers may be doubles, a column may be of type null, and order varies.
A kernel's fields come from its name again, since the JSON converter overwrites its pad flags.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import pyarrow as pa

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal
from hwassets.base.origins import ORIGINS
from hwassets.base.parquet import open_parquet, parquet_rows
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import tidy_name, to_bool, to_count, to_float, to_name, to_time
from hwassets.gemm.rows.batches import gemm_batches
from hwassets.gemm.rows.records import Context, Record, dtype_name, figure, optional_name
from hwassets.gemm.tables import GEMM_RUNS

_REQUIRED = {"kernel_name", "m", "n", "k", "measured_tflops"}
_FIGURES = ("latency_ms", "measured_tflops", "bandwidth_gb_s")
_CONTEXT = (*Context._fields[: Context._fields.index("tile")], "is_valid")
_EXPORTED = (
    "it is a query's result from a lab, and its rows become one run here, without their labels; to keep those, "
    "move results with `hwassets export` and `hwassets import`"
)
_ROUNDED_BANDWIDTH = "upstream's JSON converter derived bandwidth_gb_s from the rounded time, at 2 bytes an element"


def _recognise(content: Content) -> bool:
    return content.head.startswith(b"PAR1") and _REQUIRED.issubset(open_parquet(content).schema_arrow.names)


@lru_cache(maxsize=4096)
def _context(*items: tuple[str, Any]) -> Context:
    fields = {key: value for key, value in items if value is not None and value == value}  # NaN is pandas' NULL

    def count(key: str) -> int | None:
        return to_count(fields[key], key) if key in fields else None

    def name(key: str) -> str | None:
        value = optional_name(fields.get(key), key)
        return None if value == "unknown" else value

    m, n, k = (count(key) or None for key in "mnk")  # upstream writes 0 where it has no shape
    return Context(
        m,
        n,
        k,
        count("split_k"),
        op_type=name("op_type"),
        dtype=dtype_name(name("dtype"), "dtype"),
        layout=name("layout"),
        arch=name("arch"),
        device=tidy_name(name("device") or name("arch")),
        gpu_index=count("gpu_index"),
        rocm_version=name("rocm_version"),
        library=name("library"),
        variant=name("variant"),
        error_ratio=to_float(fields["error_ratio"], "error_ratio") if "error_ratio" in fields else None,
        invalid_reason=name("invalid_reason"),
        caveat=name("caveat"),
        measured_at=to_time(fields["measured_at"], "measured_at") if "measured_at" in fields else None,
        origin=name("origin") if name("origin") in ORIGINS[1:] else None,
        batch_count=count("batch_count"),
        work=name("work"),
        is_winner=to_bool(fields["is_winner"], "is_winner") if "is_winner" in fields else None,
    )


def _record(number: int, row: dict[str, Any], from_json: bool) -> Record:
    latency, tflops, bandwidth = (figure(_unless_nan(row.get(key)), key) for key in _FIGURES)
    context = _context(*((key, row[key]) for key in Context._fields if key in row))
    marked = _unless_nan(row.get("is_valid"))
    # Upstream marks every kernel under 5 µs invalid, so its mark counts only where the figures do not explain it.
    if marked is not None and not to_bool(marked, "is_valid") and latency > 0 and tflops > 0:
        context = context.over(Context(invalid_reason="the file marks it invalid"))
    if from_json and bandwidth >= 0:
        context = context._replace(caveat=context.caveat or _ROUNDED_BANDWIDTH)
        bandwidth = bandwidth or math.nan
    return Record(number, to_name(row["kernel_name"], "kernel_name"), context, latency, tflops, bandwidth)


def _unless_nan(value: Any) -> Any:
    return value if value == value else None


def _records(content: Content, notes: Notes) -> Iterator[Record]:
    schema = open_parquet(content).schema_arrow
    columns = [name for name in ("kernel_name", *_FIGURES, *_CONTEXT) if name in schema.names]
    if nested := [name for name in columns if pa.types.is_nested(schema.field(name).type)]:
        raise Refusal(f"its column {nested[0]} holds lists or structures, not single values")
    from_json = "run_id" in schema.names and pa.types.is_integer(schema.field("run_id").type)
    for number, row in parquet_rows(content, columns + [name for name in schema.names if name == "source_id"]):
        if number == 1 and row.get("source_id"):
            notes.warn(_EXPORTED)
        try:
            yield _record(number, row, from_json)
        except BadRecord as error:
            notes.problem(number, str(error))


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    return gemm_batches(_records(content, notes), notes)


PARQUET = Reader("cktile_parquet", 3, (GEMM_RUNS,), _recognise, _read, by_structure=True)
