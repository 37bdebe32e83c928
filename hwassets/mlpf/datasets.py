"""Reads events from a TFDS data set's ArrayRecord shards, or from CLIC and CLD Parquet."""

import itertools
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from hwassets.base.errors import HwassetsError
from hwassets.mlpf.architecture import Detector
from hwassets.mlpf.events import TARGET_COLUMNS, Event

_COLUMNS = ("X_track", "X_cluster", "ytarget_track", "ytarget_cluster")


def dataset_files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(path.rglob("*.array_record-*")) or sorted(path.rglob("*.parquet"))
    return [file for file in found if file.is_file()]


def read_splits(path: Path, detector: Detector, counts: dict[str, int]) -> Iterator[tuple[str, Iterator[Event]]]:
    """Each split's events, to be used up in order. No event is in two. A split may come out shorter than asked."""
    files = dataset_files(path)
    if not files:
        raise HwassetsError(f"{path} holds no ArrayRecord shards and no Parquet files")
    if ".array_record-" in files[0].name:
        if len({file.name.rsplit("-", 4)[0] for file in files}) > 1 or len({file.parent.name for file in files}) > 1:
            raise HwassetsError(f"{path} holds several data sets or versions; name the folder of one")
        train, held_out = (_shards(files, part, detector) for part in ("train", "test"))
        streams = {"train": train, "test": held_out, "valid": held_out}
    else:
        events = (event for file in files for event in _parquet(file, detector))
        streams = dict.fromkeys(("test", "valid", "train"), events)
    for split, stream in streams.items():
        yield split, itertools.islice(stream, counts[split])


def _checked(file: Path, number: int, features: Any, targets: Any, detector: Detector) -> Event:
    where = f"{file}, event {number}"
    if len(features) != len(targets) or targets.shape[1] < TARGET_COLUMNS:
        raise HwassetsError(f"{where}: {len(features)} elements, but targets of shape {targets.shape}")
    if not (np.isfinite(features).all() and np.isfinite(targets[:, :TARGET_COLUMNS]).all()):
        raise HwassetsError(f"{where}: a value is inf or nan")
    if not np.isin(targets[:, 0], range(len(detector.pdg_codes))).all():
        raise HwassetsError(f"{where}: a class is not one of {detector.name}'s; check the detector setting")
    return features, targets


def _shards(files: list[Path], part: str, detector: Detector) -> Iterator[Event]:
    for file in files:
        if f"-{part}.array_record-" in file.name:
            yield from _shard(file, detector)


def _shard(file: Path, detector: Detector) -> Iterator[Event]:
    from google.protobuf.message import DecodeError

    try:
        from array_record.python.array_record_module import ArrayRecordReader
    except ImportError as error:
        raise HwassetsError("ArrayRecord shards need the extra: pip install 'hwassets[arrayrecord]'") from error
    reader = ArrayRecordReader(str(file))
    try:
        if not reader.ok():
            reader.close()  # raises the cause
        for number in range(reader.num_records()):
            entries = _example_class().FromString(reader.read()).features.entries
            lists = {entry.key: entry.value.floats.values for entry in entries}
            x, y = (np.array(lists.get(key, ()), np.float32) for key in ("X", "ytarget"))
            size = len(x) // detector.features
            if "X" not in lists or len(x) % detector.features or len(y) not in (13 * size, 14 * size):
                raise HwassetsError(
                    f"{file}, event {number}: {len(x)} features and {len(y)} targets do not fit {detector.name}, "
                    f"which has {detector.features} and 13 or 14 for each element; check the detector setting"
                )
            if size:
                yield _checked(file, number, x.reshape(size, -1), y.reshape(size, -1), detector)
    except (RuntimeError, DecodeError) as error:
        raise HwassetsError(f"{file} is a damaged ArrayRecord shard: {error}") from error


@cache
def _example_class() -> Any:
    """The part of tf.train.Example that holds float lists, so that TensorFlow is not needed."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field = descriptor_pb2.FieldDescriptorProto
    one, many = field.LABEL_OPTIONAL, field.LABEL_REPEATED
    messages: dict[str, list[Any]] = {
        "Floats": [field(name="values", number=1, label=many, type=field.TYPE_FLOAT)],
        "Feature": [field(name="floats", number=2, label=one, type_name="Floats")],
        "Entry": [
            field(name="key", number=1, label=one, type=field.TYPE_STRING),
            field(name="value", number=2, label=one, type_name="Feature"),
        ],
        "Features": [field(name="entries", number=1, label=many, type_name="Entry")],
        "Example": [field(name="features", number=1, label=one, type_name="Features")],
    }
    described = [descriptor_pb2.DescriptorProto(name=name, field=fields) for name, fields in messages.items()]
    pool: Any = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3", message_type=described))
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def _parquet(file: Path, detector: Detector) -> Iterator[Event]:
    if detector.name == "cms":
        raise HwassetsError(f'{file} is Parquet, which only CLIC and CLD use; set detector = "clic" or "cld"')
    try:
        with pq.ParquetFile(file) as parquet:
            if missing := [name for name in _COLUMNS if name not in parquet.schema_arrow.names]:
                raise HwassetsError(f"{file} has no column {missing[0]}")
            table = parquet.read(list(_COLUMNS))
        # An Awkward record is one row, with a list of events in each column.
        columns = [_storage(table[name].combine_chunks()).flatten() for name in _COLUMNS]
        for number, parts in enumerate(zip(*map(_storage, columns), strict=True)):
            tracks, clusters, *targets = (_matrix(part) for part in parts)
            if len(tracks) + len(clusters):
                x = np.concatenate([_widen(part, detector.features) for part in (tracks, clusters)])
                y = np.concatenate([part[:, :TARGET_COLUMNS] for part in targets if len(part)])
                known = np.abs(y[:, :1]) == np.array(detector.pdg_codes)
                y[:, 0] = np.where(known.any(1), known.argmax(1), -1)
                yield _checked(file, number, x, y, detector)
    except (pa.ArrowException, OSError, ValueError, AttributeError) as error:
        raise HwassetsError(f"{file} is not MLPF's Parquet, or is damaged: {error}") from error


def _storage(array: pa.Array) -> pa.Array:
    return array.storage if isinstance(array, pa.ExtensionArray) else array


def _matrix(elements: pa.Scalar) -> Any:
    rows = np.array(elements.as_py() or [], np.float32)
    return rows if len(rows) else np.zeros((0, 0), np.float32)


def _widen(rows: Any, width: int) -> Any:
    return np.pad(rows, ((0, 0), (0, width - rows.shape[1])))
