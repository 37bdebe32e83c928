"""Writes one device and config's results in the form that Composable Kernel's `train.py` needs."""

from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from hwassets.base.parquet import ParquetSink
from hwassets.gemm.hardware.profiles import DEVICE_PROFILES, HW_COLUMNS
from hwassets.gemm.tables import CANONICAL
from hwassets.output.printing import counted

VERSION = 1

# train.py silently turns a NULL in any of these into a default, such as a 128x128x64 tile.
_FEATURES = [
    column.name
    for column in CANONICAL
    if column.name not in ("arch", "measured_tflops", "latency_ms", "bandwidth_gb_s")
]


@dataclass(frozen=True)
class TrainingSet:
    rows: int
    note: str | None


def hardware_columns(profile: Mapping[str, object]) -> dict[str, object]:
    """The `hw_*` values that are known. train.py fails on a NULL in one."""
    return {column.name: profile[column.name] for column in HW_COLUMNS if profile.get(column.name) is not None}


def with_hardware(batch: pa.Table, hardware: Mapping[str, object]) -> pa.Table:
    for name, value in hardware.items():
        field = DEVICE_PROFILES.schema.field(name)
        batch = batch.append_column(field, pa.repeat(pa.scalar(value, field.type), batch.num_rows))
    return batch


def write_training_set(results: Iterable[pa.RecordBatch], profile: Mapping[str, object], path: Path) -> TrainingSet:
    """Writes the rows that are fit for training as Parquet, or no file if there are none."""
    hardware, left_out = hardware_columns(profile), 0
    with closing(ParquetSink(path)) as sink:
        for batch in results:
            table = pa.Table.from_batches([batch])
            for name in _FEATURES:
                if table[name].null_count:
                    table = table.filter(table[name].is_valid())
            left_out += batch.num_rows - table.num_rows
            if table.num_rows:
                sink.write(with_hardware(table, hardware))
    notes = []
    if left_out:
        notes.append(f"it leaves out {counted(left_out, 'row')} whose kernel name lacks a feature that train.py needs")
    elif not sink.rows:
        notes.append("there is no valid result for this device and config")
    if sink.rows and not hardware:
        notes.append("the device has no hardware profile, so train.py will assume 256 CUs at 2,400 MHz")
    return TrainingSet(sink.rows, "; ".join(notes) or None)
