"""Lists the tensors of a PyTorch or safetensors file, without PyTorch and without running its pickle."""

import json
import math
import re
import struct
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

from hwassets.base import limits
from hwassets.base.content import check_expansion
from hwassets.base.errors import Refusal
from hwassets.models.readers.inert_pickle import Inert, load_inert
from hwassets.models.readers.progress import progress_in
from hwassets.models.readers.training_state import Keys, SavedTensor, keys_left_out, model_tensors

_LEGACY_MAGIC = b"\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19"
_WEIGHT_KEY = re.compile(r"(?:^|\.)(?:weight|bias)$")
_SCRIPT_CLASS = re.compile(r"^class (\w+)\(Module\):\n  __parameters__ = (\[.*\])(?:\n  __buffers__ = (\[.*\]))?", re.M)
_MAX_INDEX_BYTES = 100 * limits.MIB
_MAX_OBJECTS = 2_000_000
_STORAGES = {"Float": "float32", "Double": "float64", "Half": "float16", "BFloat16": "bfloat16", "Bool": "bool"}
_STORAGES |= {"Long": "int64", "Int": "int32", "Short": "int16", "Char": "int8", "Byte": "uint8"}
_STORAGES |= {"ComplexFloat": "complex64", "ComplexDouble": "complex128"}
_SAFETENSORS_KINDS = {"F": "float", "BF": "bfloat", "I": "int", "U": "uint", "C": "complex"}


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    view: tuple[Any, ...] | None = None
    """Its storage, offset and strides. Two tensors with the same are one."""
    stated_shape: tuple[int, ...] = ()
    """The values of a `weight_shape` in safetensors, which give the shape of a packed tensor."""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class StateDict:
    format: str
    tensors: dict[str, Tensor]
    progress: Mapping[str, Any] = field(default_factory=dict)
    """The step, epoch and metrics that it states."""
    left_out: tuple[str, ...] = ()
    """The keys that hold tensors too, and are not the model's."""

    @staticmethod
    def joined(shards: Sequence["StateDict"]) -> "StateDict":
        """Each shard numbers its own storages, so no tensor is tied to one in another."""
        tensors = {
            key: replace(tensor, view=tensor.view and (index, *tensor.view))
            for index, shard in enumerate(shards)
            for key, tensor in shard.tensors.items()
        }
        if len(tensors) < sum(len(shard.tensors) for shard in shards):
            raise Refusal("its shards hold tensors of the same names, so they are not parts of one model")
        return replace(shards[0], tensors=tensors, left_out=tuple(key for shard in shards for key in shard.left_out))

    @property
    def tied(self) -> list[str]:
        """The keys whose values are those of an earlier key."""
        first = {tensor: key for key, tensor in reversed(self.tensors.items())}
        return [key for key, t in self.tensors.items() if t.view and first[t] != key and t.size]


@dataclass(frozen=True)
class _Storage:
    dtype: str
    key: str
    bytes: int


def format_of(head: bytes) -> str | None:
    if head.startswith(b"PK\3\4") and re.search(rb"/(data\.pkl|data/\d|version|\.format_version)", head[:400]):
        return "pytorch"
    if head.startswith(b"\x80") and _LEGACY_MAGIC in head[:32]:
        return "pytorch-legacy"
    return "safetensors" if head[8:9] == b"{" and head[4:8] == b"\0" * 4 and b'"' in head[9:64] else None


def read_state_dict(path: Path, form: str | None) -> StateDict:
    readers = {"pytorch": _zipped, "pytorch-legacy": _legacy, "safetensors": _safetensors}
    if form not in readers:
        raise Refusal("it is not a PyTorch or safetensors file")
    try:
        with path.open("rb") as file:
            found = readers[form](file, path.stat().st_size)
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError) as error:
        raise Refusal(f"it is a damaged {form} file ({error!r:.100})") from error
    if not found.tensors:
        raise Refusal("it holds no state dict; a frozen or packed module keeps its weights where they are not read")
    if sum(tensor.size for tensor in found.tensors.values()) >= 2**62:
        raise Refusal("its shapes promise more values than any file holds")
    return found


def bits_of(dtype: str) -> int:
    return int(width[0]) if (width := re.search(r"\d+", dtype)) else 8


def _load(file: IO[bytes], storages: dict[str, _Storage]) -> Any:
    def storage(reference: Any) -> Any:
        if reference[0] != "storage":
            return reference[1]  # the legacy format's classes, beside their source
        kind = reference[1].qualified_name.rpartition(".")[2].removesuffix("Storage")
        dtype = _STORAGES.get(kind, kind.lower())
        return storages.setdefault(reference[2], _Storage(dtype, reference[2], int(reference[4]) * bits_of(dtype) // 8))

    return load_inert(file, storage)


def _zipped(file: IO[bytes], size: int) -> StateDict:
    storages: dict[str, _Storage] = {}
    try:
        with zipfile.ZipFile(file) as archive:
            sizes = {member.filename.partition("/")[2]: member for member in archive.infolist()}
            check_expansion(size, sum(member.file_size for member in archive.infolist()))
            if "data.pkl" not in sizes or sizes["data.pkl"].file_size > _MAX_INDEX_BYTES:
                raise Refusal("it is a zip archive with no usable data.pkl, so not a checkpoint")
            if any(member.CRC for member in archive.infolist()) and (damaged := archive.testzip()):
                raise Refusal(f"it is damaged: the checksum of {damaged} is wrong")
            with archive.open(sizes["data.pkl"]) as index:
                saved = _load(index, storages)
            kept = _script_tensors(archive, sizes)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError) as error:
        raise Refusal(f"it is a cut or damaged PyTorch checkpoint ({error})") from error
    for storage in storages.values():
        if f"data/{storage.key}" not in sizes or sizes[f"data/{storage.key}"].file_size < storage.bytes:
            raise Refusal("it is damaged: a tensor's data is missing")
    if "constants.pkl" not in sizes:
        return _describe("pytorch", saved)
    everything, tensors = (
        {".".join(place.keys): tensor for place, tensor in _tensors(saved, attributes).items()}
        for attributes in ({}, kept)
    )
    return StateDict("torchscript", tensors, left_out=tuple(key for key in everything if key not in tensors))


def _script_tensors(archive: zipfile.ZipFile, members: dict[str, zipfile.ZipInfo]) -> dict[str, set[str]]:
    """The parameters and buffers of each TorchScript class. Its pickle does not tell them from other attributes."""
    kept = {}
    for name, member in members.items():
        if name.startswith("code/") and name.endswith(".py") and member.file_size <= _MAX_INDEX_BYTES:
            module = name.removeprefix("code/").removesuffix(".py").replace("/", ".")
            for own, *lists in _SCRIPT_CLASS.findall(archive.read(member).decode(errors="replace")):
                kept[f"{module}.{own}"] = set(re.findall(r'"([^"]*)"', "".join(lists)))
    return kept


def _legacy(file: IO[bytes], size: int) -> StateDict:
    storages: dict[str, _Storage] = {}
    _magic, _protocol, _system, saved, keys = (_load(file, storages) for _ in range(5))
    if file.tell() + sum(8 + storages[key].bytes for key in keys) > size:
        raise Refusal("it is a PyTorch checkpoint that is cut short")
    return _describe("pytorch-legacy", saved)


def _safetensors(file: IO[bytes], size: int) -> StateDict:
    length = int.from_bytes(file.read(8), "little")
    if length > min(_MAX_INDEX_BYTES, size - 8):
        raise Refusal("it is a safetensors file that is cut inside its header")
    tensors, header = {}, json.loads(file.read(length))
    for name, entry in header.items():
        if name != "__metadata__":
            dtype = re.sub(r"^(BF|[FIUC])(?=\d)", lambda kind: _SAFETENSORS_KINDS[kind[0]], entry["dtype"]).lower()
            tensors[name], (start, end) = _tensor(dtype, entry["shape"]), entry["data_offsets"]
            if 8 + length + end > size:
                raise Refusal(f"it is a safetensors file that is cut short, inside {name}")
            if 8 * (end - start) != math.prod(entry["shape"]) * bits_of(dtype):
                raise Refusal(f"it is damaged: the shape of {name} does not fit its data")
            if name.endswith("weight_shape") and dtype in ("int32", "int64") and 0 <= start < end <= start + 64:
                file.seek(8 + length + start)
                values = struct.iter_unpack("<I" if dtype == "int32" else "<Q", file.read(end - start))
                tensors[name] = replace(tensors[name], stated_shape=tuple(value for (value,) in values))
    return StateDict("safetensors", tensors, progress_in(header.get("__metadata__") or {}))


def _tensor(dtype: str, shape: Any, view: tuple[Any, ...] | None = None) -> Tensor:
    if not all(isinstance(size, int) and size >= 0 for size in shape):
        raise ValueError("a shape is not made of whole numbers")
    return Tensor(dtype, tuple(shape), view)


def _describe(form: str, saved: Any) -> StateDict:
    top = saved if isinstance(saved, dict) else saved.items if isinstance(saved, Inert) else {}
    tensors = _tensors(saved, {})
    own = model_tensors(list(tensors))
    left_out = keys_left_out(list(tensors), list(own.values()))
    return StateDict(form, {name: tensors[place] for name, place in own.items()}, progress_in(top), left_out)


def _tensors(saved: Any, kept: dict[str, set[str]]) -> dict[SavedTensor, Tensor]:
    """Finds every tensor but an optimiser's. For a class in `kept`, only the listed attributes count."""
    found, budget = {}, _MAX_OBJECTS

    def search(holder: Any, keys: Keys, prefix: str, depth: int) -> None:
        nonlocal budget
        children, is_module = _children(holder, kept)
        budget -= len(children)
        if budget < 0 or depth > limits.MAX_NESTING:
            raise Refusal(
                f"it is nested deeper than the limit of {limits.MAX_NESTING} levels, or holds too many objects"
            )
        has_weights = any(isinstance(name, str) and _WEIGHT_KEY.search(name) for name in children)
        for name, child in children.items():
            way = (*keys, f"{prefix}{name}")
            if tensor := _as_tensor(child):
                is_like_weights = has_weights or "._rebuild_parameter" in child.qualified_name
                found[SavedTensor(way, tensor.dtype, tensor.shape, is_module, is_like_weights)] = tensor
            elif is_module and isinstance(child, Inert):  # a submodule's name is a part of its tensors' keys
                search(child, keys, f"{way[-1]}.", depth + 1)
            else:
                search(child, way, "", depth + 1)

    search({"tensor": saved} if _as_tensor(saved) else saved, (), "", 0)
    return found


def _as_tensor(value: Any) -> Tensor | None:
    name = value.qualified_name if isinstance(value, Inert) else ""
    if "._rebuild_parameter" in name:
        return _as_tensor(value.arguments[0])
    if "._rebuild_from_type" in name:
        return _as_tensor(value.arguments[0](*value.arguments[2]))
    if "._rebuild_tensor" in name or "._rebuild_qtensor" in name:
        stated = value.arguments[6].qualified_name.removeprefix("torch.") if name.endswith("_v3") else None
        storage, offset, shape, strides = value.arguments[:4]
        return _tensor(stated or storage.dtype, shape, (str(storage.key), int(offset), *map(int, strides)))
    if name.startswith("torch._utils._rebuild_"):  # to pass over it would make n_values wrong
        raise Refusal(f"it holds a kind of tensor that hwassets does not read ({name})")
    return None


def _children(value: Any, kept: dict[str, set[str]]) -> tuple[dict[Any, Any], bool]:
    """Returns what an object holds, and whether it is a module or a module's state dict."""
    if isinstance(value, Inert):
        own, value = kept.get(value.qualified_name), value.items or value.state
        if own is not None and isinstance(value, dict):
            modules = {name for name, part in value.items() if isinstance(part, Inert) and not _as_tensor(part)}
            return {name: part for name, part in value.items() if name in own or name in modules}, True
        if isinstance(value, dict) and "_modules" in value:  # a whole module: what its state_dict() would hold
            hidden = value.get("_non_persistent_buffers_set") or ()
            hidden = hidden.arguments[0] if isinstance(hidden, Inert) else hidden
            buffers = {name: buffer for name, buffer in value["_buffers"].items() if name not in hidden}
            return value["_parameters"] | buffers | value["_modules"], True
    if isinstance(value, dict):
        is_optimiser = "param_groups" in value  # under any name
        return {} if is_optimiser else value, hasattr(value, "_metadata")  # which state_dict() sets
    return dict(enumerate(value)) if isinstance(value, list | tuple) else {}, False
