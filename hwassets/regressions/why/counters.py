"""Finds the counters that moved: a kernel's from a profiler, and a benchmark's own, such as those of `perf stat`."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hwassets.output.figures import figure
from hwassets.output.printing import listed
from hwassets.output.short_names import clipped
from hwassets.regressions.why.profiles import Pair, Profile
from hwassets.regressions.why.times import LEAST_SHARE, Times

_LEAST_CHANGE = 0.1
_KERNELS, _NAMED = 2, 5


@dataclass(frozen=True)
class Counter:
    of: str
    """A kernel, or the subject of a result."""
    name: str
    a: float
    b: float

    @property
    def change(self) -> float:
        """From 0 to 1, whichever way it went."""
        return abs(self.b - self.a) / max(abs(self.a), abs(self.b), math.ulp(0))


def paired(of: str, a: Mapping[str, float], b: Mapping[str, float]) -> list[Counter]:
    """Returns the counters that both sides have, those that moved most first."""
    both = [Counter(of, name, a[name], b[name]) for name in sorted(a.keys() & b.keys())]
    return sorted(both, key=lambda counter: -counter.change)


def of_kernels(pairs: Sequence[Pair], times: Times | None) -> list[Counter]:
    """Returns those of the kernels that account for most of the difference, or else of the largest."""
    shown = [pair for pair in pairs if times and (pair.a.path, pair.b.path) == times.files]
    others = [pair for pair in pairs if pair not in shown]
    of_a, of_b = (_by_kernel(pair[side] for pair in (*shown, *others)) for side in (0, 1))
    known = sorted(of_a.keys() & of_b.keys())
    if times and times.has_moved:
        changes = [
            one for one in sorted(times.changes, key=times.share, reverse=True) if times.share(one) >= LEAST_SHARE
        ]
    else:
        changes = sorted(times.changes, key=lambda one: -one.a_ms) if times else []
    wanted = [change.name for change in changes] if times else known
    names = list(dict.fromkeys(name for kernel in wanted[:_KERNELS] for name in _spellings(kernel, known)))
    return [counter for name in names for counter in paired(name, of_a[name], of_b[name])]


def _spellings(kernel: str, known: Sequence[str]) -> list[str]:
    """Tools spell a kernel's arguments differently. Its bare name will do, unless several kernels have that."""
    alike = [name for name in known if _bare(name) == _bare(kernel)]
    return [kernel] if kernel in known else alike if len(alike) == 1 else []


def _bare(kernel: str) -> str:
    return kernel.removeprefix("void ").partition("(")[0].partition("<")[0].rpartition("::")[2]


def _by_kernel(profiles: Iterable[Profile]) -> dict[str, dict[str, float]]:
    """Where several profiles have a counter, the first counts."""
    counters: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for entry in (entry for profile in profiles for entry in profile.entries if entry.counters):
        counters[entry.name] = (entry.counters or {}) | counters[entry.name]
    return counters


def counter_sentences(counters: Sequence[Counter]) -> Iterator[str]:
    moved: defaultdict[str, list[str]] = defaultdict(list)
    for counter in counters:
        if counter.change >= _LEAST_CHANGE:
            moved[counter.of].append(f"{counter.name} {figure(counter.a)} -> {figure(counter.b)}")
    yield from (f"Counters of {clipped(of)} that moved: {listed(own, _NAMED)}." for of, own in moved.items())
    if counters and not moved:
        owners = " or ".join(dict.fromkeys(clipped(counter.of) for counter in counters))
        yield f"No counter of {owners} moved by {_LEAST_CHANGE:.0%}."
