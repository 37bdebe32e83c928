"""The names of a model and of its tensors."""

import re
from pathlib import PurePath

_GENERIC = re.compile(r"(?:pytorch_)?model(?:[_-].*)?|checkpoint|ckpt|best(?:_weights)?|last|weights|epoch|step")
_GENERIC_FOLDERS = ("/", "inbox", "onnx", "checkpoints")


def model_name(path: str) -> str:
    """The file's stem. One that many models share, such as `model`, comes after its folder's name."""
    file = PurePath(path.removesuffix(".gz"))
    folders = [part for part in file.parts[:-1] if part not in _GENERIC_FOLDERS]
    return f"{folders[-1]}.{file.stem}" if folders and _GENERIC.fullmatch(file.stem) else file.stem


def unwrapped(key: str) -> str:
    """A state dict's key without the prefixes of DataParallel and torch.compile."""
    return key.removeprefix("module.").removeprefix("_orig_mod.")
