"""A kernel as the picker sees it, whichever reader gave it, and its traits as a row of numbers.

A trait is a number that describes a kernel, such as `tile_m`. A word is the trait `pipeline=compv3`, which is 1.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwassets.base.parameters import unspelled
from hwassets.gemm.rows.kernel_names import Kernel as CkTileKernel
from hwassets.gemm.rows.kernel_names import parse_kernel_name

Traits = dict[str, float]
Matrix = NDArray[np.float32]

BASIC_TRAITS = ("tile_m", "tile_n", "tile_k", "split_k", "stages", "warps")
"""Every picker has these first, since the features of a shape are computed with them."""
IN_NAME = "name:"

_OWN_TRAITS = BASIC_TRAITS[:4]
_FACTORS = {
    "stages": (("num_stages",), ("numstages",)),
    "warps": (("num_warps",), ("numwarps",), ("warp_m", "warp_n", "warp_k"), ("warps_m", "warps_n", "warps_k")),
}
"""The other ways in which a table gives these two: each is the product of some traits."""
_FLAGS = dict.fromkeys(("true", "yes", "y"), "1") | dict.fromkeys(("false", "no", "n"), "0")
_MOST_TRAITS = 100
_MOST_READ = 1000
_CK_TILE_TRAITS = CkTileKernel._fields[CkTileKernel._fields.index("pipeline") :]
_TOKEN = re.compile(r"([A-Za-z]*)[=: ]*(\d{1,9})|([A-Za-z]+)")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d+)?")


class Kernel(NamedTuple):
    name: str
    split_k: int = 1
    """0 in a candidate that does not say."""
    variant: str | None = None
    """As in `gemm_runs`, but without strides, which belong to the problem."""
    tile_m: int | None = None
    tile_n: int | None = None
    tile_k: int | None = None

    @property
    def columns(self) -> dict[str, object]:
        return {"kernel_name": self.name, "split_k": self.split_k, "variant": self.variant}


def stated(kernel: Kernel) -> dict[str, str]:
    """What its file says of a kernel, and its name if that is CK Tile's."""
    parsed = parse_kernel_name(kernel.name)
    said = [(name, getattr(parsed, name)) for name in _CK_TILE_TRAITS] if parsed.known else []
    said += [*unspelled(kernel.variant or ""), *((name, getattr(kernel, name) or None) for name in _OWN_TRAITS)]
    texts = ((name, str(value).lower()) for name, value in said if value is not None)
    return {name: _FLAGS.get(text, text) for name, text in texts}


def stated_traits(kernel: Kernel) -> Traits:
    traits = dict(_trait(name, value) for name, value in stated(kernel).items())
    for name, ways in _FACTORS.items():
        for factors in ways:
            if name not in traits and all(factor in traits for factor in factors):
                traits[name] = math.prod(traits[factor] for factor in factors)
    return traits


@cache
def _trait(name: str, value: str) -> tuple[str, float]:
    return (name, float(value)) if _NUMBER.fullmatch(value) else (f"{name}={value}", 1)


def name_traits(kernel: Kernel) -> Traits:
    """Reads any name: `MT64x32_tn` gives MT = 64, MT.1 = 32 and the word tn."""
    traits: Traits = {}
    label, seen = "", defaultdict[str, int](int)
    for prefix, number, word in _TOKEN.findall(kernel.name):
        label = word or (label if prefix in ("", "x") else prefix)
        if word:
            traits[f"{IN_NAME}word={word}"] = 1
        else:
            traits[f"{IN_NAME}{label}.{seen[label]}" if seen[label] else IN_NAME + label] = float(number)
            seen[label] += 1
    return traits


def describe(kernels: Sequence[Kernel]) -> tuple[list[str], Matrix]:
    """Chooses the traits that tell these kernels apart. Returns their names, and a row for each kernel."""
    columns = _columns(kernels, stated_traits)
    if len({row.tobytes() for row in _matrix(list(columns), columns, len(kernels))}) < len(kernels):
        columns |= _columns(kernels, name_traits)
    distinct = {columns[name].tobytes(): name for name in BASIC_TRAITS if name in columns}
    for name, values in columns.items():
        if len(np.unique(values)) > 1:
            distinct.setdefault(values.tobytes(), name)
    others = (name for name in distinct.values() if name not in BASIC_TRAITS)
    commonest = sorted(others, key=lambda name: -np.count_nonzero(np.nan_to_num(columns[name])))
    names = [*BASIC_TRAITS, *sorted(commonest[:_MOST_TRAITS])]
    return names, _matrix(names, columns, len(kernels))


def encode(kernels: Sequence[Kernel], names: Sequence[str]) -> Matrix:
    """Describes other kernels by the traits that `describe` chose."""
    reads_names, rows = any(name.startswith(IN_NAME) for name in names), []
    for kernel in kernels:
        traits = stated_traits(kernel) | (name_traits(kernel) if reads_names else {})
        rows.append([traits.get(name, _absent(name)) for name in names])
    return np.array(rows, np.float32).reshape(len(kernels), len(names))


def _absent(name: str) -> float:
    return 0 if "=" in name else math.nan


def _columns(kernels: Sequence[Kernel], read: Callable[[Kernel], Traits]) -> dict[str, Matrix]:
    columns: dict[str, Matrix] = {}
    for index, kernel in enumerate(kernels):
        for name, value in read(kernel).items():
            if name not in columns and len(columns) < _MOST_READ:  # names that hold hashes have words without end
                columns[name] = np.full(len(kernels), _absent(name), np.float32)
            if name in columns:
                columns[name][index] = value
    return columns


def _matrix(names: Sequence[str], columns: dict[str, Matrix], count: int) -> Matrix:
    return np.column_stack([columns.get(name, np.full(count, math.nan, np.float32)) for name in names])
