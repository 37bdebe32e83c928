"""The user's calibration samples, as feeds for a model."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.base.values import numpy_dtype

_FEWEST = 3


def load_samples(path: Path, inputs: Sequence[Any], count: int) -> tuple[list[dict[str, Any]], str]:
    """Returns up to `count` evenly spaced samples for a session's `inputs`, and the file's stated origin."""
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        arrays = {inputs[0].name: loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise HwassetsError(f"{path} is not a readable .npy or .npz file without pickles: {error}") from error
    origin = str(arrays.pop("origin", ""))
    if len(inputs) == len(arrays) == 1:
        arrays = {inputs[0].name: next(iter(arrays.values()))}
    if missing := [stated.name for stated in inputs if np.ndim(arrays.get(stated.name, 0)) == 0]:
        raise HwassetsError(f"{path} has no array of samples for the input {missing[0]!r}")
    total = min(len(arrays[stated.name]) for stated in inputs)
    if total < _FEWEST:
        raise HwassetsError(f"{path} has {total} samples along its first axis; it needs {_FEWEST} or more")
    chosen = np.linspace(0, total - 1, min(count, total)).round().astype(int)
    return [
        {stated.name: _sample(path, arrays[stated.name][index], stated) for stated in inputs} for index in chosen
    ], origin


def _sample(path: Path, values: Any, stated: Any) -> Any:
    values = values[None] if values.ndim == len(stated.shape) - 1 else values
    if values.ndim != len(stated.shape) or any(
        isinstance(a, int) and a != b for a, b in zip(stated.shape, values.shape, strict=True)
    ):
        raise HwassetsError(f"{path} has samples of shape {list(values.shape)}, and {stated.name} takes {stated.shape}")
    if values.dtype.kind not in "fiub" or not np.isfinite(values).all():
        raise HwassetsError(f"{path} has a value that is not a finite number")
    return np.ascontiguousarray(values, numpy_dtype(stated.type))
