"""Judges printed figures, and recovers a time from them.

A log prints latency, TFLOPS and GB/s with two decimals each, but derives the last two from the unrounded time. So a
kernel under 5 µs shows 0.00 ms, and the figure with the most digits is the best clock.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

CLOCKS = ("latency", "tflops", "bandwidth")
FAULTS = (
    "a figure is inf or nan: the timer gave no time",
    "a figure is negative",
    "every figure is zero: nothing was measured",
    "the file gives no figures",
    "its time is too short for any GPU to compute the shape, and no rate confirms it",
)
CONTRADICTION = "the printed latency and TFLOPS do not fit the shape"

_FINE_ENOUGH = 1e-4  # a latency this exact is kept as printed
_FLOAT32_SLACK = 1e-3  # the tools compute in single precision
_TUNER_HALF_STEP_MS = 5e-8  # aiter rounds to four decimals of a µs, and drops the zeros at the end
_IMPOSSIBLE_TFLOPS = 100_000


@dataclass(frozen=True)
class Timing:
    fault: NDArray[np.int32]
    """An index into FAULTS, or -1."""
    clock: NDArray[np.int32]
    """An index into CLOCKS, or -1 where there is no time."""
    time_ms: Floats
    rel_error: Floats
    tflops: Floats
    contradictory: Flags
    lacks_rates: Flags
    """TFLOPS is printed as 0 where the shape and the time rule that out: it was never worked out."""


def recover(
    latency: Floats,
    tflops: Floats,
    bandwidth: Floats,
    flops: Floats,
    size: Floats,
    slack: Floats,
    from_tuner: Flags,
    half_steps: tuple[Floats, Floats] | None = None,
) -> Timing:
    """Works out each time from the printed figure with the most digits. NaN marks what is unknown.

    `slack` is the relative uncertainty of `flops`. A tuner's table derives its rates from its printed time, so there
    the rates add nothing. `half_steps` is the rounding of the latency and of TFLOPS, where that is known.
    """
    with np.errstate(all="ignore"):
        from_tuner = from_tuner & (latency > 0)
        half = np.where(from_tuner, _TUNER_HALF_STEP_MS, _half_step(latency))
        if half_steps:
            half = np.where(np.isnan(half_steps[0]), half, half_steps[0])
        low, high = latency - half, latency + half
        time, error = latency, np.where(latency > 0, half / latency, np.inf)
        clock = np.zeros(len(latency), np.int32)
        disputed = np.zeros(len(latency), np.bool_)
        for index, rate, work, doubt in ((1, tflops, flops / 1e9, slack), (2, bandwidth, size / 1e6, 0.0)):
            half = _half_step(rate)
            if half_steps and index == 1:
                half = np.where(np.isnan(half_steps[1]), half, half_steps[1])
            earliest = work / (rate + half) * (1 - _FLOAT32_SLACK)
            latest = work / np.maximum(rate - half, 0) * (1 + _FLOAT32_SLACK + doubt)
            clash = (earliest > high) | (latest < low)
            if index == 1:
                disputed = clash
            own_error = half / rate + doubt
            # A finer figure is believed only where the coarser ones allow it.
            better = (own_error < error) & (error > _FINE_ENOUGH) & (work > 0) & ~clash & ~disputed & ~from_tuner
            time, error = np.where(better, work / rate, time), np.where(better, own_error, error)
            clock[better] = index
            low, high = np.fmax(low, earliest), np.fmin(high, latest)
        timed = np.isfinite(error)
        derived = timed & (clock != 1) & (flops > 0)
        refined = np.where(derived, flops / 1e9 / time, np.where(tflops > 0, tflops, np.nan))
        impossible = (disputed | np.isnan(tflops)) & ~(refined <= _IMPOSSIBLE_TFLOPS) & (flops > 0)
    clock[~timed] = -1
    lacks_rates = disputed & (tflops == 0)
    contradictory = disputed & ~lacks_rates
    fault = _fault(latency, tflops, bandwidth, impossible)
    return Timing(fault, clock, time, np.where(contradictory, np.nan, error), refined, contradictory, lacks_rates)


def _fault(latency: Floats, tflops: Floats, bandwidth: Floats, impossible: Flags) -> NDArray[np.int32]:
    highest, lowest = np.fmax(np.fmax(latency, tflops), bandwidth), np.fmin(np.fmin(latency, tflops), bandwidth)
    faults = [np.isinf(highest) | np.isinf(lowest), lowest < 0, highest == 0, np.isnan(highest)]
    return np.select([*faults, impossible], range(len(FAULTS)), -1).astype(np.int32)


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
