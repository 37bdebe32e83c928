import struct

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from array_record.python.array_record_module import ArrayRecordWriter

from hwassets.base.errors import HwassetsError
from hwassets.mlpf.event_sets import write_event_set
from hwassets.mlpf.events import Split
from hwassets.mlpf.settings import DataPlan


def field(number, payload):
    size, length = len(payload), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + payload


def example(**lists):
    """A tf.train.Example, from the wire format."""
    packed = {key: struct.pack(f"<{array.size}f", *array.flat) for key, array in lists.items()}
    entries = (field(1, field(1, key.encode()) + field(2, field(2, field(1, data)))) for key, data in packed.items())
    return field(1, b"".join(entries))


def cms_event(mark):
    x, y = np.zeros((3, 55)), np.zeros((3, 13))
    x[:, :7] = [[1, 2, 0, 0, 1, 4, mark], [10, 99, 1, 0, 1, 3, mark], [8, 1, 0, 0, 1, 1, mark]]
    y[:, :7] = [[5, 0, 4, 0, 0, 1, 8], [0] * 7, [2, 0, 1, 0, 0, 1, 1]]
    return example(X=x, ytarget=y, genmet=np.zeros(1))


def shards(folder, **marks):
    for part, found in marks.items():
        writer = ArrayRecordWriter(str(folder / f"cms_pf_ttbar-{part}.array_record-00000-of-00001"), "group_size:1")
        for mark in found:
            writer.write(cms_event(mark))
        writer.close()


def events_of(folder, **plan):
    rows, note = write_event_set(DataPlan(**{"n_train": 2, "n_valid": 1, "n_test": 1} | plan), folder, folder / "out")
    return rows.to_pylist(), note, {path.name: Split(path) for path in (folder / "out").iterdir()}


def test_cms_shards_get_upstreams_preprocessing_and_no_event_is_in_two_splits(tmp_path):
    shards(tmp_path, train=[1, 2], test=[3, 4])
    rows, note, splits = events_of(tmp_path, dataset=".", n_train=5)
    marks = {name: split.batch(range(len(split)), 1)[0][:, 0, 6].tolist() for name, split in splits.items()}
    assert (marks, note) == ({"train": [1, 2], "test": [3], "valid": [4]}, "the data set has only 2 of 5 train events")
    [x], [y] = splits["train"].batch([0], 4)
    assert x[:, 1] == pytest.approx([2, 3 / np.cosh(1), 1, 0])
    assert y[:, [0, 2, 6]].ravel() == pytest.approx([1, np.log(2), np.log(2), 0, 0, 0, 4, 0, 0, 0, 0, 0])
    assert {row["origin"] for row in rows} == {"imported"}


def test_a_wrong_detector_or_a_cut_shard_is_named(tmp_path):
    shards(tmp_path, train=[1, 2], test=[3, 4])
    with pytest.raises(HwassetsError, match=r"train.array_record.*check the detector setting"):
        events_of(tmp_path, dataset=".", detector="clic")
    [path] = tmp_path.glob("*-train.*")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(HwassetsError, match=r"train.array_record.* is a damaged ArrayRecord shard"):
        write_event_set(DataPlan("."), tmp_path, tmp_path / "again")


def test_clic_parquet_puts_tracks_first_and_turns_pdg_codes_into_classes(tmp_path):
    track, cluster = [1.0] * 16, [2.0] + [1.0] * 16
    columns = {
        "X_track": [[track], [], [], [track]],
        "X_cluster": [[cluster], [], [cluster], []],
        "ytarget_track": [[[211.0] + [1.0] * 12], [], [], [[13.0] + [1.0] * 12]],
        "ytarget_cluster": [[[22.0] + [1.0] * 12], [], [[0.0] * 13], []],
    }
    pq.write_table(pa.table({key: [events] for key, events in columns.items()}), tmp_path / "a.parquet")
    _, _, splits = events_of(tmp_path, dataset="a.parquet", detector="clic", n_train=1)
    [x], [y] = splits["test"].batch([0], 1)
    assert (x[:, 0].tolist(), x[:, 16].tolist(), y[:, 0].tolist()) == ([1, 2], [0, 1], [1, 3])
    assert splits["train"].batch([0], 1)[1][0, :, 0].tolist() == [5]
