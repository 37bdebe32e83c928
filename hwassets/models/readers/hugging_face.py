"""How a Hugging Face model lies on disk: in the hub's cache, as a download into a folder, or as it was saved.

The cache has models--ORG--NAME/snapshots/REVISION/, whose files are links into blobs/. Those may in turn be links into
a blobs/ that all repositories share. A download into a folder has .cache/huggingface/download/FILE.metadata, whose
first line is the revision.
"""

import fnmatch
import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.files import files_of
from hwassets.base.json_records import load_json

SHARD = re.compile(r"-(\d+)-of-(\d+)(?=\.)")
_DOWNLOADS = PurePath(".cache/huggingface/download")
_CONFIGS = ("config.json", "adapter_config.json")
_CONFIG_KEY = re.compile(rb'"(model_type|architectures?|pretrained_cfg|peft_type|_class_name)"\s*:')
_CONFIG_BYTES = 2**22
_REPOSITORY = re.compile(r"(?:models|datasets|spaces|kernels)--.+")
_REPOSITORY_PARTS = ("blobs", "refs", "trees")
_CACHE_PARTS = ("blobs", "CACHEDIR.TAG", "version.txt", "version_diffusers_cache.txt")
_SHARED_BLOBS_MARK = "blobs/.huggingface-shared-blobs"
# What lies beside hub/ in $HF_HOME. The first two hold the user's access tokens, which no lab should store.
_HOME_PARTS = ("token", "stored_tokens", "xet", "assets", "datasets", "modules", "accelerate", "evaluate", "sandbox")


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)))


_WEIGHTS = _any_of("*.onnx", "*.safetensors", "*pytorch_model*.bin", "adapter_model.bin", "*.pt", "*.pth", "*.ckpt")
_INDEX = _any_of("*.safetensors.*index*.json", "*.bin.*index*.json")
_NOT_WEIGHTS = _any_of(".*", "optimizer*.pt", "scheduler.pt", "scaler.pt", "rng_state*.pth")
_SIDE_FILES = _any_of(
    *("*config.json", "config_*.json", "modules.json", "*.onnx.json", "*.index.json", "*.jinja"),
    *(
        "tokenizer.json",
        "vocab.txt",
        "vocab.json",
        "merges.txt",
        "special_tokens_map.json",
        "added_tokens.json",
        "normalizer.json",
    ),
    *("*.md", "LICENSE*", "NOTICE*", "*.py", "*.png", "*.jpg", "trainer_state.json", "training_args.bin"),
    *("*.model", "*.spm", "*.h5", "*.msgpack", "*.ot", "*.tflite", "*.gguf", "*.mlmodel"),
)
_SIDE_FOLDERS = _any_of(
    *("coreml", "openvino", "[0-9]_Pooling", "[0-9]_Normalize"),
    *("scheduler", "tokenizer", "tokenizer_[0-9]", "feature_extractor", "image_processor", "processor"),
)


@dataclass(frozen=True)
class CachePlace:
    repository: str
    revision: str
    file: PurePath
    """The path inside the model folder."""


def cache_place(path: PurePath) -> CachePlace | None:
    """Says where in the hub's cache a path is, if it is in a model folder."""
    found = re.search(r"(?:^|/)models--([^/]+)/snapshots/([^/]+)/?(.*)", path.as_posix(), re.DOTALL)
    return CachePlace(found[1].replace("--", "/"), found[2], PurePath(found[3])) if found else None


def is_in_the_cache(path: PurePath) -> bool:
    return path.parent.name == "snapshots" and path.parent.parent.name.startswith("models--")


def is_model_folder(folder: Path, path: PurePath) -> bool:
    """Whether the folder holds a Hugging Face model. `path` is where it came from, if it is a copy."""
    if is_in_the_cache(path) or (folder / _DOWNLOADS).is_dir():
        return True
    return any(_is_model_config(folder / name) for name in _CONFIGS) or any(folder.glob("*-of-[0-9]*.safetensors"))


def _is_model_config(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _CONFIG_KEY.search(file.read(_CONFIG_BYTES)) is not None


def model_config(folder: Path) -> dict[str, Any]:
    """Returns the folder's config.json, or nothing if it has none that can be read."""
    try:
        stated = load_json(Content(folder / _CONFIGS[0])) if (folder / _CONFIGS[0]).is_file() else {}
    except Refusal:
        return {}
    return stated if isinstance(stated, dict) else {}


def is_weights(file: PurePath) -> bool:
    return bool(_WEIGHTS.match(file.name)) and not _NOT_WEIGHTS.match(file.name)


def is_index(file: PurePath) -> bool:
    return _INDEX.match(file.name) is not None


def own_files(folder: Path) -> list[Path]:
    """Lists the files that came with the model. In a folder of the user's, others may be results, and are not its."""
    if is_in_the_cache(folder):  # a link whose blob is gone is listed, so that it is reported
        return sorted(path for path in folder.rglob("*") if not path.is_dir())
    records = files_of(folder / _DOWNLOADS) if (folder / _DOWNLOADS).is_dir() else []
    listed = [folder / path.relative_to(folder / _DOWNLOADS).with_suffix("") for path in records if _is_record(path)]
    known = filter(_is_known, (*folder.iterdir(), *(folder / "onnx").glob("*")))
    return sorted({*(path for path in listed if path.is_file()), *known})


def _is_known(path: Path) -> bool:
    return any(
        names.match(path.name) for names in ([_SIDE_FOLDERS] if path.is_dir() else [_WEIGHTS, _INDEX, _SIDE_FILES])
    )


def _is_record(path: Path) -> bool:
    return path.suffix == ".metadata"


def describing_files(folder: Path, weights: list[Path]) -> list[Path]:
    """Lists what must be stored with the weights, for their copy to be read as this model folder."""
    records = [folder / _DOWNLOADS / f"{path.relative_to(folder)}.metadata" for path in weights]
    return [path for path in (*(folder / name for name in _CONFIGS), *records) if path.is_file()]


def downloaded_revision(folder: Path, file: PurePath) -> str | None:
    record = folder / _DOWNLOADS / f"{file}.metadata"
    found = re.match(rb"[0-9a-f]{40}\b", record.read_bytes()) if record.is_file() else None
    return found[0].decode() if found else None


def cache_clutter(folder: Path) -> list[Path]:
    """Lists what is no model folder in a repository of the cache, in the cache, or in $HF_HOME."""
    if _is_repository(folder):
        return [folder / name for name in _REPOSITORY_PARTS]
    if _is_cache(folder):
        others = (path for path in folder.glob("*--*") if _is_repository(path) and not path.name.startswith("models--"))
        return [*others, *(folder / name for name in _CACHE_PARTS)]
    return [folder / name for name in _HOME_PARTS] if _is_cache(folder / "hub") else []


def _is_repository(folder: Path) -> bool:
    parts = ("snapshots", *_REPOSITORY_PARTS)
    return bool(_REPOSITORY.fullmatch(folder.name)) and any(_exists(folder / name) for name in parts)


def _is_cache(folder: Path) -> bool:
    return _exists(folder / _SHARED_BLOBS_MARK) or any(map(_is_repository, folder.glob("*--*")))


def _exists(path: Path) -> bool:
    return os.path.exists(path)  # noqa: PTH110  # Path.exists raises in a folder that is another user's


def pipeline_clutter(folder: Path) -> list[Path]:
    """Lists the side files of a diffusers pipeline. Its parts that have weights are model folders of their own."""
    if not _is_model_config(index := folder / "model_index.json"):
        return []
    side = (path for path in folder.iterdir() if (_SIDE_FOLDERS if path.is_dir() else _SIDE_FILES).match(path.name))
    return [index, *side]
