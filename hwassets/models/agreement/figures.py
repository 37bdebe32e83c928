"""How closely one run's tensor follows the reference's.

The *signal* is how much the reference varies, and not how large it is: a constant that all values share says nothing.
A *row* is the values along the last axis, such as one token's logits.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwassets.models.agreement.outputs import classes_last, holds_class_scores, holds_logits, masked_in_both, unpadded
from hwassets.models.graphs.inputs import Feed

NEAR_TIE = 0.05
"""Two classes tie if their scores differ by less than this share of the scores' standard deviation."""
_ROUNDING_DB = 120
"""An error so far below the values themselves is float32's rounding, however little those vary."""
_FEWEST_ROWS = 20
"""It takes so many to tell how a column varies."""


@dataclass
class Scale:
    """How much a reference varies. Agreements may share one, so that a call with a few flat values is no harder."""

    count: int = 0
    mean: float = 0
    about_mean: float = 0
    """The sum of squares, like the next."""
    within_rows: float = 0

    def add(self, values: Any, within_rows: float) -> None:
        if values.size:
            count, step = self.count + values.size, values.mean() - self.mean
            self.about_mean += float(values.var() * values.size + step**2 * self.count * values.size / count)
            self.mean += float(step * values.size / count)
            self.count, self.within_rows = count, self.within_rows + within_rows

    @property
    def about_zero(self) -> float:
        return self.about_mean + self.count * self.mean**2


@dataclass
class Agreement:
    name: str = ""
    scale: Scale = field(default_factory=Scale)
    n_values: int = 0
    n_nonfinite: int = 0
    max_abs_error: float = 0
    total_abs_error: float = 0
    is_whole: bool = False
    """It holds labels or indices, which are right or wrong."""
    fault: str | None = None
    _noise: float = 0
    _noise_within_rows: float = 0
    _products: Any = field(default_factory=lambda: np.zeros(3))
    """The sums of a·a, b·b and a·b."""
    _columns: dict[int, Any] = field(default_factory=dict)
    """By the rows' length: for each column, the count and the sums of a, a·a and the squared error."""
    _shortfalls: list[Any] = field(default_factory=list)
    """For each row of class scores: how far below its best the reference puts the class that the other chose."""

    def add(self, reference: Any, other: Any, feed: Mapping[str, Any] | None = None) -> None:
        """Adds one call's outputs. `feed` has its inputs."""
        if not all(isinstance(one, np.ndarray) and one.dtype.kind in "fiub" for one in (reference, other)):
            self.fault = "it is no tensor of numbers, so it cannot be compared"
            return
        if reference.shape != other.shape:
            self.fault = f"its shape is {list(other.shape)}, and the reference's is {list(reference.shape)}"
            return
        self.is_whole = reference.dtype.kind != "f"
        has_classes = holds_class_scores(self.name, reference)
        for a, b in zip(*(unpadded(self.name, one, feed or {}) for one in (reference, other)), strict=True):
            a, b = (classes_last(a), classes_last(b)) if has_classes else (a, b)
            if a.size:
                width = a.shape[-1] if has_classes or a.ndim in (2, 3) else 1
                self._add_rows(a.reshape(-1, width).astype(float), b.reshape(-1, width).astype(float), has_classes)

    def _add_rows(self, a: Any, b: Any, has_classes: bool) -> None:
        is_masked = masked_in_both(a, b)
        kept = np.isfinite(a) & np.isfinite(b) & ~is_masked
        self.n_nonfinite += int((~kept & ~is_masked).sum())
        if has_classes and a.shape[1] > 1:
            scores, chosen = np.where(kept, a, -np.inf), np.where(kept, b, -np.inf).argmax(1)
            live = kept.any(1)
            self._shortfalls.append(scores.max(1)[live] - scores[live, chosen[live]])
        a, b = np.where(kept, a, 0), np.where(kept, b, 0)
        gaps = a - b
        self.scale.add(a[kept], _within_rows(a, kept))
        self.n_values += int(kept.sum())
        self.max_abs_error = max(self.max_abs_error, float(np.abs(gaps).max()))
        self.total_abs_error += float(np.abs(gaps).sum())
        self._noise += float(np.vdot(gaps, gaps))
        self._noise_within_rows += _within_rows(gaps, kept)
        self._products += np.vdot(a, a), np.vdot(b, b), np.vdot(a, b)
        if not holds_logits(self.name):
            sums = np.array([kept.sum(0), a.sum(0), (a * a).sum(0), (gaps * gaps).sum(0)])
            self._columns[a.shape[1]] = self._columns.get(a.shape[1], 0) + sums

    @property
    def snr_db(self) -> float:
        """The lower of two ratios: over all values, and within the rows. It is infinite if there is no error."""
        scale = self.scale
        if (of_values := self._ratio_db(scale.about_zero, self._noise)) >= _ROUNDING_DB:
            return of_values
        ratios = [of_values]
        if scale.about_mean and not holds_logits(self.name):
            ratios.append(self._ratio_db(scale.about_mean, self._noise))
        if scale.within_rows:
            ratios.append(self._ratio_db(scale.within_rows, self._noise_within_rows))
        return min(ratios)

    def _ratio_db(self, signal: float, noise: float) -> float:
        if not noise or not signal:
            return -math.inf if noise else math.inf
        return 10 * math.log10(signal / self.scale.count / (noise / self.n_values))

    @property
    def top1_agreement(self) -> float | None:
        """The share of rows in which the other's best class is the reference's, or ties with it."""
        if not self._shortfalls or not self.n_values:
            return None
        tie = NEAR_TIE * math.sqrt(self.scale.within_rows / self.scale.count)
        return float(np.mean(np.concatenate(self._shortfalls) <= tie))

    @property
    def lost_columns(self) -> float:
        """The share of columns whose error is over half of what they vary by. Columns of a larger scale hide that."""
        lost = []
        for count, total, squares, noise in self._columns.values():
            signal = squares - total**2 / np.maximum(count, 1)
            varies = (count >= _FEWEST_ROWS) & (signal > squares * 1e-10)
            lost += list(noise[varies] > signal[varies] / 2)
        return float(np.mean(lost)) if lost else 0

    @property
    def cosine(self) -> float | None:
        norms = math.sqrt(self._products[0]) * math.sqrt(self._products[1])
        return max(-1, min(1, float(self._products[2] / norms))) if norms else None

    def columns(self) -> dict[str, float | None]:
        figures = {"max_abs_error": self.max_abs_error, "cosine": self.cosine, "snr_db": self.snr_db}
        figures["mean_abs_error"] = self.total_abs_error / max(self.n_values, 1)
        figures["top1_agreement"] = self.top1_agreement
        return dict.fromkeys(figures) if self.fault or not self.n_values else figures


def _within_rows(values: Any, kept: Any) -> float:
    """The sum of squares about each row's own mean."""
    means = values.sum(1, keepdims=True) / np.maximum(kept.sum(1, keepdims=True), 1)
    deviations = np.where(kept, values - means, 0)
    return float(np.vdot(deviations, deviations))


def worst_of(outputs: Iterable[Agreement]) -> dict[str, float | None]:
    """Each figure of a whole model is that of its worst output, so that a large output cannot hide a small one."""
    rows = [output.columns() for output in outputs]
    worst = {"max_abs_error": max, "mean_abs_error": max, "cosine": min, "snr_db": min, "top1_agreement": min}
    return {
        name: pick((value for row in rows if (value := row[name]) is not None), default=None)
        for name, pick in worst.items()
    }


def agreements(
    partners: Mapping[str, str],
    reference: Any,
    other: Any,
    feeds: Iterable[tuple[Feed, Feed]],
    scales: Mapping[str, Scale] | None = None,
) -> dict[str, Agreement]:
    """Runs two sessions, each on its side of the feeds. `partners` has the other's name for each tensor."""
    found = {name: Agreement(name, scales[name] if scales else Scale()) for name in partners}
    for first, second in feeds:
        wanted, got = reference.run(list(partners), first), other.run(list(partners.values()), second)
        for own, a, b in zip(found.values(), wanted, got, strict=True):
            own.add(a, b, first)
    return found
