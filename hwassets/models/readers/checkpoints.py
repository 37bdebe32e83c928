"""Catalogues any checkpoint file."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.text import joined
from hwassets.base.values import to_text
from hwassets.models.readers.checkpoint_formats import StateDict, format_of, read_state_dict
from hwassets.models.readers.hugging_face import SHARD
from hwassets.models.readers.naming import model_name, unwrapped
from hwassets.models.readers.quantised_weights import quantised
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS
from hwassets.output.printing import listed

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


def state_dict_rows(
    found: StateDict, name: str, shared: Mapping[str, object], model_config: Mapping[str, Any] | None = None
) -> tuple[Row, list[Row]]:
    """`model_config` is the config.json beside it."""
    keys = {unwrapped(key) for key in found.tensors}
    tensors: list[Row] = [
        {"name": name, "tensor": key, "dtype": t.dtype, "shape": str(list(t.shape)), "n_values": t.size, **shared}
        for key, t in found.tensors.items()
    ]
    n_values, notes = _counted(found, model_config or {})
    return {
        "name": name,
        "format": found.format,
        "architecture": next((known for key, known in _ARCHITECTURES.items() if key in keys), None),
        "note": joined(*notes),
        "n_tensors": len(tensors),
        "n_values": n_values,
        **found.progress,
        **shared,
    }, tensors


def _counted(found: StateDict, model_config: Mapping[str, Any]) -> tuple[int | None, list[str]]:
    """Returns the model's number of values, and the notes on how they were counted."""
    narrow, tied = quantised(found.tensors, model_config), found.tied
    notes = [f"the tensors under {_listed(found.left_out)} are not counted"] if found.left_out else []
    if unknown := [key for key, weights in narrow.weights.items() if weights is None]:
        return None, [f"{_listed(unknown[:1])} may hold packed weights, and how many is not known", *notes]
    if narrow.weights:
        notes.append("it is quantised: packed weights count one by one, and scales and zero points not at all")
    if tied:
        notes.append(f"the tied weights of {_listed(tied)} are counted once")
    if masks := sum(tensor.size for key, tensor in found.tensors.items() if _is_attention_mask(key, tensor.shape)):
        notes.append(f"{masks:,} of the values are attention masks, which are buffers and not parameters")
    counted = found.tensors.keys() - narrow.bookkeeping - set(tied)
    n_values = sum(narrow.weights.get(key) or found.tensors[key].size for key in counted)
    if n_values >= 2**62:
        raise Refusal("its shapes promise more values than any file holds")
    return n_values, notes


def _is_attention_mask(key: str, shape: tuple[int, ...]) -> bool:
    """GPT-2 and its kin were saved with a causal mask in each layer, which is 7% of distilgpt2's values."""
    return key.endswith(("attn.bias", "attention.bias")) and len(shape) == 4 and shape[:3] == (1, 1, shape[3])


def _listed(keys: Sequence[str]) -> str:
    return to_text(listed(keys, 5))[:1000]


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
    row |= {"exportable": False, "note": joined(*remarks)}
    yield CHECKPOINTS.batch([row])
    yield CHECKPOINT_TENSORS.batch(tensors)


CHECKPOINT = Reader(
    "checkpoint", 5, (CHECKPOINTS, CHECKPOINT_TENSORS), lambda content: format_of(content.head) is not None, _read
)
