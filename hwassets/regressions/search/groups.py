"""Statistics of groups of unequal size, such as the points of each series or of each run."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

_CELLS_AT_ONCE = 100_000


class Groups:
    """Lays the groups out as rows of matrices, one for groups of a similar size, so that NumPy treats many at once."""

    def __init__(self, labels: Ints) -> None:
        """`labels` has each point's group, numbered from 0. A group's points keep their order."""
        self.sizes = np.bincount(labels)
        narrow = labels.astype(np.min_scalar_type(len(self.sizes)))  # NumPy sorts small integers much faster
        order, starts = np.append(np.argsort(narrow, kind="stable"), -1), np.cumsum(self.sizes) - self.sizes
        classes = np.frexp(self.sizes)[1]
        self._blocks: list[tuple[Ints, Ints]] = []
        for size_class in np.unique(classes[self.sizes > 0]):
            members = np.flatnonzero(classes == size_class)
            columns = np.arange(self.sizes[members].max())
            for rows in np.array_split(members, min(len(members), 1 + len(members) * len(columns) // _CELLS_AT_ONCE)):
                places = np.where(columns < self.sizes[rows, None], starts[rows, None] + columns, -1)
                self._blocks.append((rows, order[places]))

    def matrices(self, values: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """Yields some groups, the indices of their points, and their values. Short rows end in -1 and NaN."""
        padded = np.append(values, np.nan)
        return ((rows, points, padded[points]) for rows, points in self._blocks)

    def ranks(self) -> Ints:
        """Returns each point's place in its group, from 0."""
        found = np.zeros(self.sizes.sum() + 1, int)
        for _, points in self._blocks:
            found[points] = np.arange(points.shape[1])
        return found[:-1]

    def jumps(self, values: Floats) -> Floats:
        """Returns how far each value lies above the one before it in its group; 0 for a group's first."""
        found = np.zeros(len(values) + 1)
        for _, points, matrix in self.matrices(values):
            found[points[:, 1:]] = np.diff(matrix)
        return found[:-1]

    def medians(self, values: Floats) -> Floats:
        """Returns each group's median, leaving out NaN."""
        found = np.full(len(self.sizes), np.nan)
        for rows, _, matrix in self.matrices(values):
            found[rows] = row_quantiles(matrix, np.array([0.5]))[:, 0]
        return found


def row_quantiles(matrix: Floats, shares: Floats) -> Floats:
    """Does the work of np.nanquantile, which loops over the rows in Python."""
    places = np.maximum(np.isfinite(matrix).sum(axis=1, keepdims=True) - 1, 0) * shares
    ordered = np.sort(matrix, axis=1)
    low, high = (np.take_along_axis(ordered, side(places).astype(int), axis=1) for side in (np.floor, np.ceil))
    return low + (high - low) * (places % 1)
