"""A sparse matrix as a list of entries, its description, and synthetic ones."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwassets.base.readers import Batch
from hwassets.base.values import finite_or_none
from hwassets.spmv.tables import MATRICES, MATRIX_BLOCKS

GRID = 100
MAX_SIDE = 2**31 - 1
MAX_ENTRIES = 2_000_000_000


@dataclass(frozen=True)
class Matrix:
    """A sparse matrix. Entries are sorted by row and column, with each place once. Explicit zeros stay."""

    shape: tuple[int, int]
    rows: Any
    cols: Any
    values: Any
    listed: int
    field: str = "real"
    symmetry: str = "general"
    collection_name: str | None = None


def in_order(rows: Any, cols: Any, values: Any, n_cols: int) -> tuple[Any, Any, Any]:
    """Sorts the entries, and adds up those at one place."""
    places = rows.astype(np.int64) * n_cols + cols
    order = places.argsort(kind="stable")
    first = np.flatnonzero(np.diff(places[order], prepend=-1))
    kept = order[first]
    return rows[kept].astype(np.int32), cols[kept].astype(np.int32), np.add.reduceat(values[order], first)


def describe(matrix: Matrix, shared: Mapping[str, object]) -> list[Batch]:
    """Returns a matrix's statistics. It uses no memory for empty rows, of which a header may state billions."""
    (n_rows, n_cols), stored = matrix.shape, len(matrix.values)
    starts = np.flatnonzero(np.diff(matrix.rows, prepend=-1))
    lengths, mean = np.diff(starts, append=stored), stored / n_rows
    with np.errstate(over="ignore", invalid="ignore"):
        norm = np.linalg.norm(np.add.reduceat(matrix.values, starts))
    row = {name: getattr(matrix, name) for name in ("listed", "field", "symmetry", "collection_name")} | {
        "n_rows": n_rows,
        "n_cols": n_cols,
        "stored": stored,
        "nonzero": int(np.count_nonzero(matrix.values)),
        "row_length_min": int(lengths.min()) if len(lengths) == n_rows else 0,
        "row_length_mean": mean,
        "row_length_max": int(lengths.max(initial=0)),
        "row_length_sd": float(np.sqrt((((lengths - mean) ** 2).sum() + (n_rows - len(lengths)) * mean**2) / n_rows)),
        "norm": finite_or_none(float(norm)),
    }
    down, across = (
        index.astype(np.int64) * min(GRID, side) // side
        for index, side in ((matrix.rows, n_rows), (matrix.cols, n_cols))
    )
    blocks = [
        {"block_row": block // GRID, "block_col": block % GRID, "stored": count, **shared}
        for block, count in enumerate(np.bincount(down * GRID + across).tolist())
        if count
    ]
    return [MATRICES.batch([{**row, **shared}]), MATRIX_BLOCKS.batch(blocks)]


@dataclass(frozen=True)
class Synthetic:
    """A square matrix with exactly size² x density entries, placed uniformly, with normal values."""

    size: int
    density: float
    seed: int = 0

    @property
    def name(self) -> str:
        return f"synthetic_{self.size}_{self.density!r}" + (f"_s{self.seed}" if self.seed else "")

    def make(self) -> Matrix:
        rng, total = np.random.default_rng(self.seed), self.size**2
        count = round(total * self.density)
        if 4 * count > total:
            places = np.sort(rng.permutation(total)[:count])
        else:  # NumPy's own choice without replacement would list all size² places
            places = np.empty(0, np.int64)
            while len(places) < count:
                places = np.sort(np.concatenate([places, rng.integers(total, size=count - len(places))]))
                places = places[np.diff(places, prepend=-1) > 0]
        rows, cols = (part.astype(np.int32) for part in np.divmod(places, self.size))
        return Matrix((self.size, self.size), rows, cols, rng.standard_normal(count), count)
