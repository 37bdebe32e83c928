"""The latest results of one device and config, as arrays."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.base.origins import ORIGINS
from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.shapes import Floats, Ints, Mask


@dataclass(frozen=True)
class Sweep:
    """The valid results, sorted by shape and kernel. `shape_of` and `kernel_of` give each result's index in those."""

    shapes: Ints
    kernels: list[Kernel]
    shape_of: Ints
    kernel_of: Ints
    tflops: Floats
    failures: Ints
    """A row for each failed run of one of the kernels: its index, and m, n and k."""
    origin: str
    """The least reliable origin among the results."""
    dtype: str | None
    layout: str | None

    @cached_property
    def counts(self) -> Ints:
        """The number of results of each shape."""
        return np.bincount(self.shape_of, minlength=len(self.shapes))

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def efficiency(self) -> Floats:
        """Each result's TFLOPS over the best of its shape."""
        return self.tflops / np.maximum.reduceat(self.tflops, self.starts)[self.shape_of]

    def results_of(self, shape: int) -> slice:
        return slice(self.starts[shape], self.starts[shape] + self.counts[shape])

    def only(self, shapes: Mask) -> "Sweep":
        """Keeps the results of some shapes. The kernels keep their indices."""
        kept = shapes[self.shape_of]
        return replace(
            self,
            shapes=self.shapes[shapes],
            shape_of=(np.cumsum(shapes) - 1)[self.shape_of[kept]],
            kernel_of=self.kernel_of[kept],
            tflops=self.tflops[kept],
        )


def gather(results: Iterable[tuple[Any, ...]]) -> Sweep:
    """Takes the rows of sql/gemm/assets/gemm_sweep.sql, in any order."""
    ids: dict[tuple[Any, ...], int] = {}
    origins, dtype, layout = set(), None, None

    def numbers() -> Iterable[tuple[Any, ...]]:
        nonlocal dtype, layout
        for m, n, k, batch, tflops, has_failed, origin, dtype, layout, *kernel in results:  # noqa: B007
            if tflops:
                origins.add(origin)
            if tflops or has_failed:
                yield (m, n, k, batch), ids.setdefault(tuple(kernel), len(ids)), tflops or 0

    rows = np.fromiter(numbers(), [("shape", np.int64, 4), ("kernel", np.int64), ("tflops", np.float64)])
    valid, failed = rows[rows["tflops"] > 0], rows[rows["tflops"] == 0]
    if not len(valid):
        raise Unavailable("the main branch has no valid result with a kernel's name, a shape and a rate")
    seen = list(map(Kernel._make, ids))
    order = sorted(np.unique(valid["kernel"]).tolist(), key=lambda i: (seen[i][:2], str(seen[i][2:])))
    index = np.full(len(seen), -1)
    index[order] = np.arange(len(order))
    shapes, shape_of = np.unique(valid["shape"], axis=0, return_inverse=True)
    shape_of, kernel_of = shape_of.ravel(), index[valid["kernel"]]
    # A kernel that ran with several sets of strides counts with its fastest, as in gemm_best.
    ranked = np.lexsort((-valid["tflops"], kernel_of, shape_of))
    kept = ranked[np.unique((shape_of * len(order) + kernel_of)[ranked], return_index=True)[1]]
    failures = np.column_stack([index[failed["kernel"]], failed["shape"][:, :3]])
    return Sweep(
        shapes,
        [seen[i] for i in order],
        shape_of[kept],
        kernel_of[kept],
        valid["tflops"][kept],
        failures[failures[:, 0] >= 0],
        max(origins, key=ORIGINS.index),
        dtype,
        layout,
    )
