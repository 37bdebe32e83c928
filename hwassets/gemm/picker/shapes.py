"""A GEMM's shape, how far two shapes lie apart, and the fold in which one is held out."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwassets.base.errors import UsageError, excerpt
from hwassets.base.hashes import sha256

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

FOLDS = 5


class Shape(NamedTuple):
    """An array of shapes has these four columns."""

    m: int
    n: int
    k: int
    batch: int = 1

    @property
    def sizes(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"

    @property
    def columns(self) -> dict[str, int | None]:
        """The shape as a table has it."""
        return {"m": self.m, "n": self.n, "k": self.k, "batch_count": None if self.batch == 1 else self.batch}

    def __str__(self) -> str:
        return self.sizes if self.batch == 1 else f"{self.sizes} batch={self.batch}"


def parse_shape(text: str, batch: int) -> Shape:
    found = re.fullmatch(r"(\d{1,12})[xX\u00d7](\d{1,12})[xX\u00d7](\d{1,12})", text.strip())
    if not found or not all(sizes := list(map(int, found.groups()))):
        raise UsageError(f"{excerpt(text)} is not a shape; write three sizes above 0 as MxNxK, such as 4096x1024x512")
    return Shape(sizes[0], sizes[1], sizes[2], batch)


def as_shapes(shapes: Ints) -> list[Shape]:
    return [Shape(*sizes) for sizes in shapes.tolist()]


def distances(shapes: Ints, shape: Shape) -> Floats:
    """The Euclidean distances in log2 of the sizes, so a shape with one size doubled lies at 1."""
    found: Floats = np.linalg.norm(np.log2(shapes) - np.log2(shape), axis=1)
    return found.round(9)  # so that equal distances are equal, and the first shape wins


def folds_of(shapes: Ints) -> Ints:
    """A fold depends on its shape alone, so scores stay comparable as shapes are added."""
    return np.array([int(sha256(shape.sizes.encode())[:8], 16) % FOLDS for shape in as_shapes(shapes)], np.int64)
