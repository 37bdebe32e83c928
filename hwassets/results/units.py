"""Converts a unit to its base unit, so that 1.5 ms and 1500 us are one series, and knows which way is better."""

import re
from functools import lru_cache
from typing import NamedTuple


class Unit(NamedTuple):
    base: str
    times: float = 1
    over: float = 1
    """Dividing by 1000 is exact where multiplying by 0.001 is not."""
    metric: str | None = None
    better: str | None = None

    def convert(self, value: float | None) -> float | None:
        return None if value is None else value * self.times / self.over


def _spellings(base: str, metric: str, scales: dict[str, float], better: str | None = "lower") -> dict[str, Unit]:
    return {
        spelling: Unit(base, max(scale, 1), round(1 / min(scale, 1)), metric, better)
        for spellings, scale in scales.items()
        for spelling in spellings.split()
    }


_PREFIXES = {"k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "p": 1e15}
_SECONDS = {
    "ns nsec nanosecond nanoseconds": 1e-9,
    "us µs μs usec microsecond microseconds": 1e-6,
    "ms msec millisecond milliseconds": 1e-3,
    "s sec secs second seconds": 1,
    "min minute minutes": 60,
    "h hour hours": 3600,
}
_ANY_CASE = {
    **_spellings("s", "time", _SECONDS),
    **_spellings("B", "memory", {"byte bytes": 1, "kib": 2**10, "mib": 2**20, "gib": 2**30, "tib": 2**40}),
    **_spellings("bit", "size", {"bit bits": 1} | {f"{p}bit {p}bits": scale for p, scale in _PREFIXES.items()}),
    **_spellings("J", "energy", {"joule joules": 1, "wh": 3600, "kwh": 3.6e6}),
    **_spellings("W", "power", {"watt watts": 1}),
    **_spellings("cycles", "cycles", {"cycle cycles": 1}),
    **_spellings("instructions", "instructions", {"instruction instructions": 1}),
    **_spellings("allocations", "allocations", {"allocs allocations": 1}),
    **_spellings("ops", "ops", {"op ops": 1} | {f"{p}op {p}ops": scale for p, scale in _PREFIXES.items()}, None),
    **_spellings("FLOP", "flop", {"flop": 1} | {f"{p}flop": scale for p, scale in _PREFIXES.items()}, None),
}
# Mb is not MB, and mJ is not MJ.
_BY_CASE = {
    **_spellings("B", "memory", {"B": 1, "kB KB": 1e3, "MB": 1e6, "GB": 1e9, "TB": 1e12}),
    **_spellings("bit", "size", {"b": 1, "kb Kb": 1e3, "Mb": 1e6, "Gb": 1e9, "Tb": 1e12}),
    **_spellings("J", "energy", {"pJ": 1e-12, "nJ": 1e-9, "uJ µJ μJ": 1e-6, "mJ": 1e-3, "J": 1, "kJ": 1e3}),
    **_spellings("W", "power", {"uW µW μW": 1e-6, "mW": 1e-3, "W": 1, "kW": 1e3}),
}
_SHORT_RATES = re.compile(r"([kKMGT]?[bB])ps|(?i:([kmgtp]?flop|[kmgtp]op)s(?:/s)?)|(?i:(f|q|r|t|io)ps)")
_COUNTED = {"f": "frames", "q": "queries", "r": "requests", "t": "transactions", "io": "IO"}
_RATE_METRICS = {"B": "bandwidth", "bit": "bit_rate", "FLOP": "flops"}
_UNWANTED = re.compile(r"err|fail|miss|fault|drop|stall|retr|timeout|switch|alloc|cost|usd|eur|\$")
_ITEM = re.compile(
    r"(?:op|iter|iteration|it|call|token|sample|image|item|element|request|frame|step|batch|inference)s?"
)


def _simple(text: str) -> Unit | None:
    return _BY_CASE.get(text) or _ANY_CASE.get(text.lower())


@lru_cache(maxsize=1024)
def unit_of(text: str) -> Unit:
    """A unit that is not known is its own base, and has no `better`."""
    if text.endswith("FLOPs"):  # papers mean a count by it, and some tools a rate
        return Unit(text)
    if short := _SHORT_RATES.fullmatch(text):
        text = f"{short[1] or short[2] or _COUNTED[short[3].lower()]}/s"
    if found := _simple(text):
        return found
    top, slash, bottom = (part.strip() for part in text.replace(" per ", "/").partition("/"))
    amount, each = _simple(top), _simple(bottom)
    if not (slash and top):
        return Unit(text)
    if each and each.base in ("s", "J", "W") and not (amount and amount.base in ("s", "J", "W")):
        amount, better = amount or Unit(top), None if _UNWANTED.search(top.lower()) else "higher"
        metric = _RATE_METRICS.get(amount.base) if each.base == "s" else None
        return Unit(f"{amount.base}/{each.base}", amount.times * each.over, amount.over * each.times, metric, better)
    if amount and each and amount.base in ("s", "J") and each.base in ("B", "bit"):
        return Unit(f"{amount.base}/{each.base}", amount.times * each.over, amount.over * each.times, None, "lower")
    if amount and _ITEM.fullmatch(bottom.lower()):
        return amount._replace(base=f"{amount.base}/{bottom.lower()}")
    return Unit(text)
