"""The period with queueing: the time that each further input adds to a run whose pipeline is full."""

import math
from dataclasses import dataclass

from hwassets.pim.costs import CoreCosts
from hwassets.pim.timeline import run_pass

_FEWEST_PASSES = 3
_DOUBLINGS = 4
_SETTLED = 0.005
_MOST_STEPS = 1_000_000
"""A run with more steps than this is not doubled again."""


@dataclass(frozen=True)
class SteadyPeriod:
    ns: float
    passes: int
    """A run of this many passes and one of twice as many show it."""
    caveat: str | None = None


def steady_period(costs: list[CoreCosts], latency_ns: float, bound_ns: float) -> SteadyPeriod:
    """Takes a run of n passes from one of 2n, so that filling and draining cancel, and doubles n until that settles.

    The first n is the number of inputs that a full pipeline holds.
    """

    def end_of(passes: int) -> float:
        return max(run_pass([core.repeated(passes) for core in costs], traced=False).finish_ns)

    if not bound_ns:
        return SteadyPeriod(0, _FEWEST_PASSES)
    passes, steps = max(_FEWEST_PASSES, math.ceil(latency_ns / bound_ns)), sum(len(core.steps) for core in costs)
    ends, periods = [end_of(passes)], list[float]()
    while True:
        ends.append(end_of(2 * passes))
        periods.append((ends[-1] - ends[-2]) / passes)
        found, change = max(periods[-1], bound_ns), abs(periods[-1] / periods[-2] - 1) if periods[1:] else None
        if change is not None and change <= _SETTLED:
            return SteadyPeriod(found, passes // 2)
        if len(periods) > _DOUBLINGS or 2 * passes * steps > _MOST_STEPS:
            moved = "is too long a run to check" if change is None else f"still moved by {change:.1%}"
            return SteadyPeriod(found, passes, f"the steady period over {2 * passes} passes {moved}")
        passes *= 2
