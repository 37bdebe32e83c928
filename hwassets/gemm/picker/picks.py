"""Ranks the kernels for one shape: those measured on it by their speed, then the others by the model."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hwassets.gemm.picker.candidates import doubts, with_kernels
from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.model import load, predict
from hwassets.gemm.picker.shapes import Ints, Mask, Shape, distances
from hwassets.gemm.picker.size_rules import divides
from hwassets.gemm.picker.trained import Picker

if TYPE_CHECKING:
    from lightgbm import Booster

_AT_ONCE = 512
_SCREENING_TREES = 20
_FAVOURITES = 5
_UNTRIED = f"few kernels were measured on this shape, and none of the picker's first {_FAVOURITES}"


class Result(NamedTuple):
    """A kernel's latest result on a shape. One that does not count has no rate."""

    tflops: float | None
    origin: str


class Ranker:
    def __init__(
        self,
        picker: Picker,
        trained_on: str,
        results: Mapping[Shape, Mapping[Kernel, Result]],
        candidates: Sequence[tuple[Shape, Kernel]] | None = None,
    ) -> None:
        """Without `candidates`, it chooses among the kernels that the picker was trained on."""
        self._results = results
        self._picker, self._trained_on, self._n_trained = picker, trained_on, len(picker.kernels)
        self._offered: dict[Shape, set[int]] | None = None
        if candidates is not None:
            self._picker, found = with_kernels(picker, (kernel for _, kernel in candidates), chain(*results.values()))
            self._offered = defaultdict(set)
            for shape, kernel in candidates:
                self._offered[shape].update(found[kernel])

    def rank(self, shape: Shape, top: int, only_unmeasured: bool = False) -> list[dict[str, Any]]:
        """Returns the first `top` picks, or none if no kernel can run the shape."""
        picker, results = self._picker, self._results.get(shape, {})
        picks, away = self._measured(shape, results, top), distances(picker.shapes, shape)
        nearest = shape if picks else Shape(*picker.shapes[away.argmin()].tolist())
        where = {"distance": 0.0 if picks else round(float(away.min()), 2), "nearest_shape": str(nearest)}
        picks = [] if only_unmeasured else picks
        unmeasured = ((index, score) for index, score in self._predicted(shape) if picker.kernels[index] not in results)
        for index, score in islice(unmeasured, top - len(picks)):
            said = {"score": round(score, 4), "origin": "estimated", "trained_on": self._trained_on}
            picks.append(_pick(picker.kernels[index], "predicted", **said, caveat=self._caveat(index, shape)))
        return [{**shape.columns, "rank": rank, **pick, **where} for rank, pick in enumerate(picks, 1)]

    def is_exhausted(self, shape: Shape) -> bool:
        """Whether some kernels can run the shape, and each has a result on it."""
        able = [self._picker.kernels[index] for index, _ in self._predicted(shape)]
        return bool(able) and all(kernel in self._results.get(shape, {}) for kernel in able)

    def why_none(self, shape: Shape) -> str:
        """Says why `rank` gave nothing."""
        rules, indices = self._picker.rules, self._indices(shape)
        if not len(indices):
            return f"there is no candidate for {shape}"
        if rules.allows(shape)[indices].any():
            return f"no kernel can run {shape}: the latest result of each that fits it is invalid or withdrawn"
        index = indices[rules.required[indices].prod(axis=1).argmin()]
        if not divides(rules.required[index], shape):
            need = f"multiples of {'x'.join(map(str, rules.required[index]))}"
        elif rules.least_k[index] > shape.k:
            need = f"a K of at least {rules.least_k[index]}"
        else:
            need = "A, B and C of at most {:,.0f}, {:,.0f} and {:,.0f} elements".format(*rules.most_elements[index])
        return f"no kernel can run {shape}; the least demanding, {self._picker.kernels[index].name}, needs {need}"

    @cached_property
    def _model(self) -> "Booster":
        return load(self._picker.model)

    @cached_property
    def _is_undescribed(self) -> Mask:
        """Whether each kernel is new and has no tile, though the picker's own have one. Its name may be mistyped."""
        lacks_tile = np.isnan(self._picker.features.traits[:, 0])
        return lacks_tile & (np.arange(len(lacks_tile)) >= self._n_trained) & ~lacks_tile[: self._n_trained].all()

    def _indices(self, shape: Shape) -> Ints:
        return np.arange(self._n_trained) if self._offered is None else np.array(sorted(self._offered[shape]), np.int64)

    def _measured(self, shape: Shape, results: Mapping[Kernel, Result], top: int) -> list[dict[str, Any]]:
        kernels, caveat = self._picker.kernels, None
        wanted = results if self._offered is None else {kernels[index] for index in self._offered[shape]}
        valid = [(kernel, result) for kernel, result in results.items() if result.tflops and kernel in wanted]
        if valid and len(results) < np.median(np.diff(self._picker.starts)) / 2:
            favourites = [kernels[index] for index, _ in islice(self._predicted(shape), _FAVOURITES)]
            caveat = _UNTRIED if favourites and results.keys().isdisjoint(favourites) else None
        fastest = heapq.nsmallest(top, valid, key=lambda pair: (-(pair[1].tflops or 0), pair[0][:2]))
        return [_pick(kernel, "measured", **result._asdict(), caveat=caveat) for kernel, result in fastest]

    def _predicted(self, shape: Shape) -> Iterator[tuple[int, float]]:
        """Yields the kernels that can run the shape, best first, with their scores."""
        picker, indices = self._picker, self._indices(shape)
        indices = indices[picker.rules.allows(shape)[indices]]
        grades = doubts(picker, shape)[indices] if self._offered is None else self._is_undescribed[indices]
        for grade in sorted(set(grades.tolist())):
            own = indices[grades == grade]
            rows = picker.features.rows(np.array([shape]), np.zeros_like(own), own)
            parts = [np.arange(len(own))]
            if self._offered is None and len(own) > _AT_ONCE:  # the first trees say which are worth the whole model
                order = np.argsort(-predict(self._model, rows, _SCREENING_TREES), kind="stable")
                parts = np.split(order, [_AT_ONCE])
            for part in parts:
                scores = predict(self._model, rows[part])
                order = np.lexsort((part, -scores))
                yield from zip(own[part[order]].tolist(), scores[order].tolist(), strict=True)

    def _caveat(self, index: int, shape: Shape) -> str | None:
        rules = self._picker.rules
        if self._is_undescribed[index]:
            return "the picker does not know it and is given no tile, so its score is a guess"
        for axis, size, proven, asked in zip("MNK", shape, rules.proven[index], rules.stated[index], strict=False):
            if size % proven:
                return f"it is not known to run unless {axis} is a multiple of {proven}"
            if size % asked:
                return f"its rule has {axis} a multiple of {asked}, but it has run where that is not so"
        return None


def _pick(kernel: Kernel, basis: str, **said: object) -> dict[str, Any]:
    return {**kernel.columns, "basis": basis, **dict.fromkeys(("tflops", "score", "origin", "trained_on"))} | said
