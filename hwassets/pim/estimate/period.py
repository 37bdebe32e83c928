"""A lower bound on the period: the largest ratio of delay to iterations on any cycle of dependencies."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwassets.pim.estimate.timeline import Timeline

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Period:
    delay_ns: float
    distance: int
    upper_ns: float
    cycle: list[dict[str, int]]
    """The stretches of the critical cycle, in order. Empty if global memory's total service is the limit."""

    @property
    def lower_ns(self) -> float:
        return self.delay_ns / self.distance


def period_of(line: Timeline, loose_waits: Collection[tuple[int, int]] = ()) -> Period:
    """Finds the slowest cycle of dependencies. The `loose_waits`, by core and pc, depend on no particular token.

    Only a core's restart crosses iterations, so it is enough to know the longest paths within one pass.
    """
    nodes = [replace(n, causes=n.causes[:1]) if (n.core, n.pc) in loose_waits else n for n in line.nodes]
    longest = _longest_paths(line := replace(line, nodes=nodes))
    mean, cores = _maximum_cycle_mean(longest)
    if line.memory_ns > mean:
        return Period(line.memory_ns, 1, line.memory_ns, [])
    hops = list(zip(cores, cores[1:] + cores[:1], strict=True))
    delay = float(sum(longest[hop] for hop in hops))
    stretches = [stretch for start, end in hops for stretch in _stretches(line, start, end)]
    return Period(delay, len(hops), max(mean, delay / len(hops)) * (1 + _ROUNDING), stretches)


def _longest_paths(line: Timeline) -> Any:
    """Returns the longest path from each core's start to each core's end."""
    count = len(line.ends)
    uses = Counter(cause for causes in (line.ends, *(node.causes for node in line.nodes)) for cause, _ in causes)
    times = dict(enumerate(np.where(np.eye(count, dtype=bool), 0, -np.inf)))
    for index, node in enumerate(line.nodes[count:], count):
        times[index] = np.maximum.reduce([times[cause] + delay for cause, delay in node.causes])
        for cause, _ in node.causes:
            uses[cause] -= 1
            if not uses[cause]:
                del times[cause]
    return np.stack([times[node] + delay for node, delay in line.ends], 1)


def _maximum_cycle_mean(weights: Any) -> tuple[float, list[int]]:
    """Karp's algorithm. Every cycle on the best walk of full length attains the mean."""
    count = len(weights)
    best, came_from = np.zeros((count + 1, count)), np.zeros((count + 1, count), int)
    for length in range(count):
        walks = best[length][:, None] + weights
        best[length + 1], came_from[length + 1] = walks.max(0), walks.argmax(0)
    means = ((best[count] - best[:count]) / np.arange(count, 0, -1)[:, None]).min(0)
    walk = [int(means.argmax())]
    while walk[-1] not in walk[:-1]:
        walk.append(int(came_from[count + 1 - len(walk)][walk[-1]]))
    return float(means.max()), walk[walk.index(walk[-1]) : -1][::-1]


def _stretches(line: Timeline, start: int, end: int) -> list[dict[str, int]]:
    times, previous = [0.0 if core == start else -np.inf for core in range(len(line.ends))], {}
    for index, node in enumerate(line.nodes[len(times) :], len(times)):
        time, previous[index] = max((times[cause] + delay, cause) for cause, delay in node.causes)
        times.append(time)
    path = [line.ends[end][0]]
    while path[-1] in previous:
        path.append(previous[path[-1]])
    stretches: list[dict[str, int]] = []
    for node in (line.nodes[index] for index in reversed(path)):
        if not stretches or stretches[-1]["core"] != node.core:
            stretches.append({"core": node.core, "from_pc": node.pc})
        stretches[-1]["to_pc"] = node.pc
    return stretches
