"""The typical value of a noisy sample, with an interval. It is given logarithms, so that differences are ratios."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

FEWEST_PAIRS = 6
LEAST_CHANGE = 0.03
"""As for a lasting change in history."""
_TRIMMED_SHARE = 0.2
"""Of each end. Another process slows single runs by far more than the change that is looked for."""


@dataclass(frozen=True)
class Interval:
    low: float
    middle: float
    high: float


def trimmed_mean(values: NDArray[np.float64], doubt: float = 0.01, slack: float = 0) -> Interval:
    """Tukey and McLaughlin's interval, which misses the true mean with the chance `doubt`. `slack` widens both ends."""
    from scipy.special import stdtrit

    ordered, n_cut = np.sort(values), int(_TRIMMED_SHARE * len(values))
    kept = ordered[n_cut : len(ordered) - n_cut]
    winsorized = np.clip(ordered, kept[0], kept[-1])
    squares = float(np.sum((winsorized - winsorized.mean()) ** 2))
    error = (squares / (len(kept) * (len(kept) - 1))) ** 0.5
    middle, reach = float(kept.mean()), float(stdtrit(len(kept) - 1, 1 - doubt / 2)) * error + slack
    return Interval(middle - reach, middle, middle + reach)


def logarithms(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Two zeros are equal, and any other value is far above them."""
    return np.log(np.maximum(values, 1e-300))


def plain(logarithm: float) -> float:
    """Undoes `logarithms`. A ratio to zero is infinite."""
    return 0 if logarithm < -600 else math.inf if logarithm > 600 else math.exp(logarithm)
