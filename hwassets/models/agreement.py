"""Whether an ONNX file agrees with another: how closely its tensors follow that one's, and how close is enough.

The verdict on an export against PyTorch is in sql/models/marts/onnx_parity.sql.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwassets.models.graphs.inputs import Feed

DEFAULT_MIN_SNR_DB = {"float32": 80.0, "float16": 40.0, "quantised": 20.0}
"""By precision, from the widest. They are errors of 0.01%, 1% and 10% of the signal."""

_HALF_LOWEST = -65504


@dataclass
class Agreement:
    n_values: int = 0
    n_nonfinite: int = 0
    max_abs_error: float = 0
    total_abs_error: float = 0
    signal: float = 0
    """Like the next three, a sum of products."""
    other_signal: float = 0
    product: float = 0
    noise: float = 0
    is_whole: bool = False
    """It holds labels or indices, which are right or wrong."""
    fault: str | None = None

    def add(self, reference: Any, other: Any) -> None:
        if not all(isinstance(one, np.ndarray) and one.dtype.kind in "fiub" for one in (reference, other)):
            self.fault = "it is no tensor of numbers, so it cannot be compared"
            return
        if reference.shape != other.shape:
            self.fault = f"its shape is {list(other.shape)}, and the reference's is {list(reference.shape)}"
            return
        self.is_whole = reference.dtype.kind != "f"
        a, b = reference.astype(float).ravel(), other.astype(float).ravel()
        is_masked = _masked(a, b)
        kept = np.isfinite(a) & np.isfinite(b) & ~is_masked
        self.n_nonfinite += int((~kept & ~is_masked).sum())
        a, b = a[kept], b[kept]
        gaps = np.abs(a - b)
        self.n_values += len(a)
        self.max_abs_error = max(self.max_abs_error, float(gaps.max(initial=0)))
        self.total_abs_error += float(gaps.sum())
        self.signal, self.other_signal = self.signal + float(a @ a), self.other_signal + float(b @ b)
        self.product, self.noise = self.product + float(a @ b), self.noise + float(gaps @ gaps)

    @property
    def snr_db(self) -> float:
        """It is infinite if there is no error."""
        if not self.noise or not self.signal:
            return -math.inf if self.noise else math.inf
        return 10 * math.log10(self.signal / self.noise)

    @property
    def cosine(self) -> float | None:
        norms = math.sqrt(self.signal) * math.sqrt(self.other_signal)
        return max(-1, min(1, self.product / norms)) if norms else None

    def columns(self) -> dict[str, float | None]:
        figures = {"max_abs_error": self.max_abs_error, "cosine": self.cosine, "snr_db": self.snr_db}
        figures["mean_abs_error"] = self.total_abs_error / max(self.n_values, 1)
        return dict.fromkeys(figures) if self.fault or not self.n_values else figures


def _masked(a: Any, b: Any) -> Any:
    """Finds the places that both have masked. They are no signal, and would drown out any error."""
    masked = np.isinf(a) & (a == b)
    low = np.flatnonzero((a < -9e3) & (b < -9e3))
    if len(low) < len(a):  # else they are data
        masked[low] = (a[low] == b[low]) | (_is_mask(a[low]) & _is_mask(b[low]))
    return masked


def _is_mask(values: Any) -> Any:
    """A mask is huge or, give or take the score that it was added to, a power of ten or float16's lowest."""
    nearest = -(10 ** np.log10(-values).round())
    return (values <= -1e9) | np.isclose(values, nearest, 0.005) | np.isclose(values, _HALF_LOWEST, 0.005)


def agreements(
    partners: Mapping[str, str], reference: Any, other: Any, feeds: Iterable[tuple[Feed, Feed]]
) -> dict[str, Agreement]:
    """Runs two sessions, each on its side of the feeds. `partners` has the other's name for each tensor."""
    found = {name: Agreement() for name in partners}
    for first, second in feeds:
        wanted, got = reference.run(list(partners), first), other.run(list(partners.values()), second)
        for own, a, b in zip(found.values(), wanted, got, strict=True):
            own.add(a, b)
    return found


@dataclass(frozen=True)
class Tolerance:
    min_snr_db: float | None = None
    max_abs_error: float | None = None

    def breach(self, found: Agreement) -> str | None:
        """Says how a tensor is beyond the tolerance, if it is."""
        if found.fault or found.n_nonfinite:
            return found.fault or f"{found.n_nonfinite:,} of its values are not finite in one model or both"
        if self.max_abs_error is not None and found.max_abs_error > self.max_abs_error:
            return f"its largest error is {found.max_abs_error:.3g}, over {self.max_abs_error:g}"
        if self.max_abs_error is None and found.is_whole and found.max_abs_error:
            return "its whole numbers differ"
        if self.min_snr_db is not None and not found.is_whole and found.snr_db < self.min_snr_db:
            return f"its SNR is {found.snr_db:.1f} dB, under {self.min_snr_db:g}"
        return None
