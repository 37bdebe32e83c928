"""The names of a model, of its variants and of its tensors."""

import re
from pathlib import PurePath

from hwassets.models.readers.hugging_face import cache_place

_GENERIC = re.compile(r"(?:pytorch_)?model(?:[_-].*)?|checkpoint|ckpt|best(?:_weights)?|last|weights|epoch|step")
_GENERIC_FOLDERS = ("/", "inbox", "onnx", "checkpoints")
# As transformers.js, Optimum and ONNX Runtime's tools end their files' names.
_VARIANT = re.compile(
    r"(?:[_.:-](?:b?fp?(?:16|32)|b?float(?:16|32)|half|quant(?:i[sz]ed)?|qdq|bnb4|O[1-4]|optimi[sz]ed|dynamic|static"
    r"|q[248](?:f16)?|q?u?int[48](?:f16|_arm64|_avx\w+)?))+$",
    re.IGNORECASE,
)


def model_name(path: str) -> str:
    """The file's stem. One that many models share, such as `model`, comes after its folder's name."""
    file = PurePath(path.removesuffix(".gz"))
    if place := cache_place(file):
        return part_name(place.repository, place.file)
    folders = [part for part in file.parts[:-1] if part not in _GENERIC_FOLDERS]
    return f"{folders[-1]}.{file.stem}" if folders and _GENERIC.fullmatch(file.stem) else file.stem


def part_name(model: str, file: PurePath) -> str:
    """Names a file of a model folder. Its `model` file has the model folder's own name, and any other is MODEL:PART."""
    part = file.stem
    if plain := re.fullmatch(r"model(?:[_.-](.+))?", part):
        part = "_".join(filter(None, [*(folder for folder in file.parts[:-1] if folder != "onnx"), plain[1]]))
    return f"{model}:{part}" if part else model


def without_variant(name: str) -> str:
    """Drops the words at the end that name a precision or an optimisation, such as _fp16 or :quantized."""
    return _VARIANT.sub("", name)


def unwrapped(key: str) -> str:
    """A state dict's key without the prefixes of DataParallel and torch.compile."""
    return key.removeprefix("module.").removeprefix("_orig_mod.")
