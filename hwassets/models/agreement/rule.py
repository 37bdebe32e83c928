"""How close is close enough."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from hwassets.models.agreement.figures import Agreement
from hwassets.output.figures import figure
from hwassets.output.printing import listed

DEFAULT_MIN_SNR_DB = {"float32": 80.0, "float16": 40.0, "quantised": 15.0}
"""By precision, from the widest. They are errors of 0.01%, 1% and 18% of the signal."""
DEFAULT_MIN_TOP1 = {"float32": 1.0, "float16": 0.99, "quantised": 0.9}


@dataclass(frozen=True)
class Tolerance:
    min_snr_db: float | None = None
    min_top1: float = 0
    max_abs_error: float | None = None
    mean_abs_error: float | None = None

    def breach(self, found: Agreement) -> str | None:
        """Says how a tensor is beyond the tolerance, if it is."""
        if found.fault or found.n_nonfinite:
            return found.fault or f"{found.n_nonfinite:,} of its values are not finite in one model or both"
        if not found.n_values:
            return None
        if self.max_abs_error is not None and found.max_abs_error > self.max_abs_error:
            return f"its largest error is {found.max_abs_error:.3g}, over {self.max_abs_error:g}"
        if self.mean_abs_error is not None and (mean := found.total_abs_error / found.n_values) > self.mean_abs_error:
            return f"its mean error is {mean:.2g}, over {self.mean_abs_error:g}"
        if found.is_whole:
            is_limited = (self.max_abs_error, self.mean_abs_error) != (None, None)
            return "its whole numbers differ" if found.max_abs_error and not is_limited else None
        if (top1 := found.top1_agreement) is not None and top1 < self.min_top1:
            return f"its top-1 agreement is {figure(100 * top1)}%, under {100 * self.min_top1:g}%"
        if self.min_snr_db is not None and found.snr_db < self.min_snr_db:
            return f"its SNR is {found.snr_db:.1f} dB, under {self.min_snr_db:g}"
        if self.min_snr_db is not None and self.min_snr_db > 0 and found.lost_columns >= 0.5:
            return f"{found.lost_columns:.0%} of its columns are lost in their error, beside columns of a larger scale"
        return None

    def faults(self, outputs: Mapping[str, Agreement]) -> str | None:
        """Says how a run's outputs are beyond the tolerance, if any is."""
        faults = [f"{name}: {breach}" for name, found in outputs.items() if (breach := self.breach(found))]
        return listed(faults, 3, "; ") or None


@dataclass(frozen=True)
class Limits:
    """What the user has stated. The mappings are by precision."""

    min_snr_db: Mapping[str, float] = field(default_factory=dict)
    min_top1: Mapping[str, float] = field(default_factory=dict)
    mean_abs_error: Mapping[str, float | None] = field(default_factory=dict)
    max_abs_error: float | None = None

    def as_settings(self) -> dict[str, str]:
        return {name: json.dumps(stated, sort_keys=True) for name, stated in vars(self).items() if stated}

    def tolerance(self, precision: str) -> Tolerance:
        """A stated absolute error takes the place of the default SNR."""
        top1 = self.min_top1.get(precision, DEFAULT_MIN_TOP1[precision])
        stated = Tolerance(self.min_snr_db.get(precision), top1, self.max_abs_error, self.mean_abs_error.get(precision))
        return replace(stated, min_snr_db=DEFAULT_MIN_SNR_DB[precision]) if stated == Tolerance(None, top1) else stated


def narrower(*precisions: str) -> str:
    return max(precisions, key=list(DEFAULT_MIN_SNR_DB).index)
