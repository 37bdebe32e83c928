"""A trained picker, and the one file that stores it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.gemm.picker.features import Features
from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.shapes import Ints
from hwassets.gemm.picker.size_rules import SizeRules

VERSION = "2"
"""Change it with the features, the traits or the file. A picker of another version must be trained again."""

_TEXTS = ("trait_names", "dtype", "layout")
_ARRAYS = ("shapes", "starts", "kernel_of")
_KERNELS_A_BLOCK = 256


@dataclass(frozen=True)
class Picker:
    model: str
    """In LightGBM's text format."""
    trait_names: list[str]
    dtype: str | None
    layout: str | None
    kernels: Sequence[Kernel]
    features: Features
    rules: SizeRules
    shapes: Ints
    starts: Ints
    """`kernel_of[starts[i] : starts[i + 1]]` are the kernels that were measured on shape i."""
    kernel_of: Ints

    def save(self, path: Path) -> Path:
        texts = {"model": self.model, "about": json.dumps({name: getattr(self, name) for name in _TEXTS})}
        for block, start in enumerate(range(0, len(self.kernels), _KERNELS_A_BLOCK)):
            texts[f"kernels{block}"] = json.dumps(self.kernels[start : start + _KERNELS_A_BLOCK])
        arrays = {name: getattr(self, name) for name in _ARRAYS} | self.rules._asdict() | self.features._asdict()
        arrays |= {name: np.frombuffer(text.encode(), np.uint8) for name, text in texts.items()}
        np.savez(path, **arrays)
        return path

    @staticmethod
    def read(file: Mapping[str, Any]) -> "Picker":
        """Takes what `numpy.load` gives, which must stay open while the picker is used."""
        return Picker(
            model=file["model"].tobytes().decode(),
            kernels=_StoredKernels(file, len(file["least_k"])),
            features=Features(file["traits"], int(file["compute_units"]), file["tilings"]),
            rules=SizeRules._make(file[name] for name in SizeRules._fields),
            **json.loads(file["about"].tobytes()),
            **{name: file[name] for name in _ARRAYS},
        )


class _StoredKernels(Sequence[Kernel]):
    """Reads a block of kernels when one of them is asked for. The names of a large sweep fill tens of megabytes."""

    def __init__(self, file: Mapping[str, Any], count: int) -> None:
        self._file, self._count, self._blocks = file, count, dict[int, list[Any]]()

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        block, place = divmod(range(self._count)[index], _KERNELS_A_BLOCK)
        if block not in self._blocks:
            self._blocks[block] = json.loads(self._file[f"kernels{block}"].tobytes())
        return Kernel._make(self._blocks[block][place])
