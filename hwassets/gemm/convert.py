"""Converts one file of results to Parquet, with no lab: the job of Composable Kernel's `data_pipeline.py`."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hwassets.base.content import Content
from hwassets.base.errors import Refusal, UsageError
from hwassets.base.files import replacing
from hwassets.base.hashes import sha256
from hwassets.base.keys import ID_LENGTH
from hwassets.base.parquet import ParquetSink, open_parquet
from hwassets.base.readers import Notes, choose_reader, read_batches
from hwassets.gemm.hardware.profiles import HW_COLUMNS, gfx_name
from hwassets.gemm.readers.cktile.parquet_results import PARQUET
from hwassets.gemm.readers.formats import EXPLAINERS, READERS
from hwassets.gemm.tables import GEMM_RUNS
from hwassets.gemm.training_set import hardware_columns, with_hardware

_HASHED_BYTES = 2**22
_HW_NAMES = [column.name for column in HW_COLUMNS]


@dataclass
class Summary:
    rows: int = 0
    valid_rows: int = 0
    shapes: set[tuple[int, int, int]] = field(default_factory=set)
    kernels: set[str] = field(default_factory=set)
    lowest_tflops: float = math.inf
    highest_tflops: float = -math.inf
    """Both over valid rows."""
    notes: Notes = field(default_factory=Notes)

    def count(self, batch: pa.Table) -> None:
        self.rows += batch.num_rows
        valid = batch["measured_tflops"].filter(batch["is_valid"])
        self.valid_rows += len(valid)
        lowest, highest = pc.min_max(valid).as_py().values()
        if lowest is not None:
            self.lowest_tflops, self.highest_tflops = min(self.lowest_tflops, lowest), max(self.highest_tflops, highest)
        self.kernels.update(batch["kernel_name"].unique().drop_null().dictionary_decode().to_pylist())
        m, n, k = (axis.to_numpy() for axis in batch.select(["m", "n", "k"]).drop_null().columns)
        changes = np.flatnonzero(np.diff(m, prepend=-1) | np.diff(n, prepend=-1) | np.diff(k, prepend=-1))
        self.shapes.update(zip(m[changes].tolist(), n[changes].tolist(), k[changes].tolist(), strict=True))


def convert(
    source: Path,
    output: Path,
    arch: str | None = None,
    op_type: str | None = None,
    profile: Mapping[str, object] | None = None,
) -> Summary:
    """Converts one file of results to Parquet.

    `arch` fills rows that name none, `op_type` overrides all rows, and `profile` gives the `hw_*` columns.
    """
    if output.exists() and output.samefile(source):
        raise UsageError(f"{output} is the input; give -o another path")
    if output.is_dir():
        raise UsageError(f"{output} is a folder; give -o the path of a file")
    content, summary = Content(source), Summary()
    if arch and gfx_name(arch) != arch:
        summary.notes.warn(f"--arch {arch} is not a gfx target such as gfx942; it is written as given")
    reader = choose_reader(content, READERS, EXPLAINERS)
    if GEMM_RUNS not in reader.tables:
        raise Refusal(f"it is {reader.kind} output, which holds no GEMM results")
    if profile is None and reader is PARQUET:
        profile = _stored_profile(content)
    hardware = hardware_columns(profile or {})
    output.parent.mkdir(parents=True, exist_ok=True)
    with replacing(output) as scratch, closing(ParquetSink(scratch)) as sink:
        run_id = _run_id(source)
        for batch in (batch for table, batch in read_batches(reader, content, summary.notes) if table is GEMM_RUNS):
            summary.count(batch)
            sink.write(with_hardware(_finish(batch, arch, op_type, run_id, summary.notes), hardware))
        if not summary.rows:
            sink.write(GEMM_RUNS.schema.empty_table().drop_columns(["config", "labels", "source_id"]))
    return summary


def _run_id(source: Path) -> str:
    """Hashes the file's size and its two ends, which is quick, and enough to tell logs apart."""
    size = source.stat().st_size
    with source.open("rb") as file:
        start = file.read(_HASHED_BYTES)
        file.seek(max(file.tell(), size - _HASHED_BYTES))
        return sha256(b"%d " % size, start, file.read(_HASHED_BYTES))[:ID_LENGTH]


def _stored_profile(content: Content) -> dict[str, object]:
    """The input's `hw_*` columns that have one value of the right type."""
    file = open_parquet(content)
    table = file.read([name for name in _HW_NAMES if name in file.schema_arrow.names])
    values = {name: table[name].unique().to_pylist() for name in table.column_names}
    return {
        name: found[0]
        for name, found in values.items()
        if len(found) == 1 and isinstance(found[0], str if name.endswith("_name") else int)
    }


def _repeat(text: str, rows: int) -> pa.Array:
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), pa.array([text]), safe=False)


def _finish(batch: pa.Table, arch: str | None, op_type: str | None, run_id: str, notes: Notes) -> pa.Table:
    rows = batch.num_rows
    columns = {name: batch[name] for name in batch.column_names if name != "config"} | {"run_id": _repeat(run_id, rows)}
    stated = set(batch["arch"].unique().to_pylist())
    if arch and stated == {None}:
        columns["arch"] = _repeat(arch, rows)
    elif arch:
        columns["arch"] = batch["arch"].cast(pa.string()).fill_null(arch).dictionary_encode()
        if others := sorted(stated - {None, arch}):
            notes.warn(f"it names {', '.join(others)} itself, which is kept in place of {arch}")
    elif None in stated:
        notes.warn("it names no architecture, so arch is NULL; give one with --arch")
    if op_type:
        columns["op_type"] = _repeat(op_type, rows)
    return pa.table({name: columns[name] for name in GEMM_RUNS.names if name in columns})
