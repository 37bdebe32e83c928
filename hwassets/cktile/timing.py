"""Judges printed figures, and recovers a time from them.

A log prints latency, TFLOPS and GB/s with two decimals each, but derives the last two from the unrounded time. So a
kernel under 5 µs shows 0.00 ms, and the figure with the most digits is the best clock.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CLOCKS = ("latency", "tflops", "bandwidth")
FAULTS = (
    "a figure is inf or nan: the timer gave no time",
    "a figure is negative",
    "every figure is zero: nothing was measured",
    "the file gives no figures",
    "TFLOPS is zero, which the shape and the time rule out",
)
CONTRADICTION = "the printed latency and TFLOPS do not fit the shape"

_FINE_ENOUGH = 1e-4  # a latency this exact is kept as printed
_FLOAT32_SLACK = 1e-3  # the tools compute in single precision


@dataclass(frozen=True)
class Timing:
    fault: NDArray[np.int32]
    """An index into FAULTS, or -1."""
    clock: NDArray[np.int32]
    """An index into CLOCKS, or -1 where there is no time."""
    time_ms: Floats
    rel_error: Floats
    tflops: Floats
    contradictory: NDArray[np.bool_]


def recover(latency: Floats, tflops: Floats, bandwidth: Floats, flops: Floats, size: Floats, slack: Floats) -> Timing:
    """NaN marks what is unknown, in and out. `slack` is the relative doubt about `flops`."""
    with np.errstate(all="ignore"):
        half = _half_step(latency)
        low, high = latency - half, latency + half
        time, error = latency, np.where(latency > 0, half / latency, np.inf)
        clock = np.zeros(len(latency), np.int32)
        contradictory = np.zeros(len(latency), np.bool_)
        for index, rate, work, doubt in ((1, tflops, flops / 1e9, slack), (2, bandwidth, size / 1e6, 0.0)):
            half = _half_step(rate)
            earliest = work / (rate + half) * (1 - _FLOAT32_SLACK)
            latest = work / np.maximum(rate - half, 0) * (1 + _FLOAT32_SLACK + doubt)
            clash = (earliest > high) | (latest < low)
            if index == 1:
                contradictory = clash
            own_error = half / rate + doubt
            # A finer figure is believed only where the coarser ones allow it.
            better = (own_error < error) & (error > _FINE_ENOUGH) & (work > 0) & ~clash & ~contradictory
            time, error = np.where(better, work / rate, time), np.where(better, own_error, error)
            clock[better] = index
            low, high = np.fmax(low, earliest), np.fmin(high, latest)
        timed = np.isfinite(error)
        derived = timed & (clock != 1) & ~contradictory & (flops > 0)
        refined = np.where(derived, flops / 1e9 / time, np.where(tflops > 0, tflops, np.nan))
    clock[~timed] = -1
    fault = _fault(latency, tflops, bandwidth, contradictory)
    return Timing(fault, clock, time, np.where(contradictory, np.nan, error), refined, contradictory)


def _fault(latency: Floats, tflops: Floats, bandwidth: Floats, contradictory: NDArray[np.bool_]) -> NDArray[np.int32]:
    highest, lowest = np.fmax(np.fmax(latency, tflops), bandwidth), np.fmin(np.fmin(latency, tflops), bandwidth)
    faults = [np.isinf(highest) | np.isinf(lowest), lowest < 0, highest == 0, np.isnan(highest)]
    return np.select([*faults, contradictory & (tflops == 0)], range(len(FAULTS)), -1).astype(np.int32)


def _half_step(values: Floats) -> Floats:
    """Half of the last decimal place that each value uses, taking two places at the least."""
    half = np.zeros(len(values))
    open_ = np.isfinite(values)
    for places in range(2, 10):
        scaled = values * 10.0**places
        exact = open_ & (np.abs(scaled - np.rint(scaled)) < 1e-6)
        half[exact] = 0.5 * 10.0**-places
        open_ &= ~exact
        if not open_.any():
            break
    return half
