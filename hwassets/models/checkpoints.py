"""Catalogues any checkpoint file."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath

from hwassets.base.content import Content
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import to_text
from hwassets.models.hugging_face import SHARD
from hwassets.models.naming import model_name, unwrapped
from hwassets.models.state_dicts import StateDict, format_of, read_state_dict
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS

_ARCHITECTURES = {
    "nn0_id.0.weight": "MLPF v3",
    "nn0_id.0.0.weight": "MLPF v2",
    "classification_query": "MLPF with a shared backbone",
}

Row = dict[str, object]


def state_dict_of(content: Content) -> StateDict:
    with content.unpacked() as path:
        return read_state_dict(path, format_of(content.head))


def checkpoint_rows(content: Content, name: str, shared: Mapping[str, object]) -> tuple[Row, list[Row]]:
    return state_dict_rows(state_dict_of(content), name, shared)


def state_dict_rows(found: StateDict, name: str, shared: Mapping[str, object]) -> tuple[Row, list[Row]]:
    keys = {unwrapped(key) for key in found.tensors}
    sizes = {key: math.prod(tensor.shape) for key, tensor in found.tensors.items()}
    tensors: list[Row] = [
        {"name": name, "tensor": key, "dtype": t.dtype, "shape": str(list(t.shape)), "n_values": sizes[key], **shared}
        for key, t in found.tensors.items()
    ]
    architecture = next((known for key, known in _ARCHITECTURES.items() if key in keys), None)
    counts = {
        "n_tensors": len(sizes),
        "n_values": sum(sizes.values()) - sum(map(sizes.__getitem__, found.tied)),
        "step": found.step,
    }
    notes = [f"the tensors under {_listed(found.left_out)} are not counted"] if found.left_out else []
    notes += [f"the tied weights of {_listed(found.tied)} are counted once"] if found.tied else []
    return {
        "name": name,
        "format": found.format,
        "architecture": architecture,
        "note": "; ".join(notes) or None,
        **counts,
        **shared,
    }, tensors


def _listed(keys: Sequence[str]) -> str:
    return to_text(", ".join(keys))[:200]


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    # The checkpoints of one training run share a config, or each would be a partition.
    path = PurePath(content.name.removesuffix(".gz"))
    config = model_name(str(path.with_stem(re.sub(r"[-_](?:epoch|step)?[\d=][\w=.-]*$", "", path.stem) or path.stem)))
    row, tensors = checkpoint_rows(content, path.name, {"config": config})
    note = "to export it, ingest its whole experiment folder: the number of heads is only in the configuration"
    shard = "it is one shard, so its counts are of that part; ingest its folder to have the whole"
    remarks = [
        shard if SHARD.search(path.name) else None,
        note if row["architecture"] == "MLPF v3" else None,
        row["note"],
    ]
    row |= {"exportable": False, "note": "; ".join(str(remark) for remark in remarks if remark) or None}
    yield CHECKPOINTS, CHECKPOINTS.from_rows([row])
    yield CHECKPOINT_TENSORS, CHECKPOINT_TENSORS.from_rows(tensors)


CHECKPOINT = Reader(
    "checkpoint", 3, (CHECKPOINTS, CHECKPOINT_TENSORS), lambda content: format_of(content.head) is not None, _read
)
