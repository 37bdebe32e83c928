"""The period with queueing: the time that each further input adds to a run whose pipeline is full."""

import math
from dataclasses import dataclass

from hwassets.pim.estimate.costs import CoreCosts
from hwassets.pim.estimate.timeline import Timeline, run_pass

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
    loose_waits: set[tuple[int, int]]
    """The core and pc of each wait that took its tokens from other cores than in a single pass."""
    caveat: str | None = None


def steady_period(costs: list[CoreCosts], one_pass: Timeline, bound_ns: float) -> SteadyPeriod:
    """Takes a run of n passes from one of 2n, so that filling and draining cancel, and doubles n until that settles.

    The first n is the number of inputs that a full pipeline holds.
    """
    loose: set[tuple[int, int]] = set()

    def end_of(passes: int) -> float:
        line = run_pass([core.repeated(passes) for core in costs], traced=False)
        loose.update((core, pc) for core, pc, _ in line.takings - one_pass.takings)
        return max(line.finish_ns)

    if not bound_ns:
        return SteadyPeriod(0, _FEWEST_PASSES, loose)
    passes = max(_FEWEST_PASSES, math.ceil(max(one_pass.finish_ns) / bound_ns))
    ends, periods, steps = [end_of(passes)], list[float](), sum(len(core.steps) for core in costs)
    while True:
        ends.append(end_of(2 * passes))
        periods.append((ends[-1] - ends[-2]) / passes)
        change = abs(periods[-1] / periods[-2] - 1) if periods[1:] else None
        if change is not None and change <= _SETTLED:
            return SteadyPeriod(periods[-1], passes // 2, loose)
        if len(periods) > _DOUBLINGS or 2 * passes * steps > _MOST_STEPS:
            moved = "is too long a run to check" if change is None else f"still moved by {change:.1%}"
            return SteadyPeriod(periods[-1], passes, loose, f"the steady period over {2 * passes} passes {moved}")
        passes *= 2
