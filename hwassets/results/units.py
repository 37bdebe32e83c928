"""Converts a unit to its base unit, so that 1.5 ms and 1500 us are one series, and knows which way is better.

A rate and the cost of one item are each other's inverse, as tokens/s and s/token are. They have one *quantity*.
"""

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
    cost: str | None = None
    """The unit of time or energy that it is, or is the inverse of: s/token for both ms/token and tokens/s."""

    def convert(self, value: float | None) -> float | None:
        return None if value is None else value * self.times / self.over


class Figure(NamedTuple):
    metric: str
    better: str | None
    quantity: str | None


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
    **_spellings("B", "memory", {"kilobyte kilobytes": 1e3, "megabyte megabytes": 1e6, "gigabyte gigabytes": 1e9}),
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
_COST_METRICS = {"s": "time", "J": "energy"}
_ITEMS = {
    spelling: spellings.split()[0]
    for spellings in (
        *("iteration iterations iter iters it its", "element elements elem elems", "request requests req reqs"),
        *("token tokens tok toks", "image images img imgs", "message messages msg msgs", "pixel pixels px"),
        *("query queries", "batch batches", "hash hashes", "io ios", "op ops", "call calls", "sample samples"),
        *("item items", "frame frames", "step steps", "inference inferences", "transaction transactions"),
        *("row rows", "record records", "event events", "packet packets", "char chars", "line lines"),
    )
    for spelling in spellings.split()
}
"""The things that benchmarks count, by their spellings."""
_COUNT_PREFIXES = {"k": 1e3} | {p.upper(): scale for p, scale in _PREFIXES.items()}
_COUNT_PREFIXES |= {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
# Only a word that is known can follow a prefix directly: Packets and Tiles start like one.
_PREFIXED = re.compile(
    rf"({'|'.join(_COUNT_PREFIXES)})"
    rf"( [A-Za-z]{{3,}}|(?i:{'|'.join(_ITEMS)}|(?:byte|bit|cycle|instruction|alloc|allocation|flop)s?))"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])")
_UNWANTED = re.compile(
    r"""(?:
        err(?:or)?s? | fail(?:s|ed|ures?)? | (?<!dis)miss(?:es|ed)? | (?<!\bde)faults? | drop(?:s|ped)?
        | (?<!\bin)stall(?:s|ed)? | retr(?:y|ies|ied|ans|ansmits?|ansmissions?) | timeouts? | switch(?:es)?
        | alloc(?:s|ated|ations?)? | costs? | \busd | \beur(?:os?)?
    )(?:rate|count)?\b | \$""",
    re.VERBOSE,
)
"""It matches the end of a word, as in pagefaults or mallocs."""


def _simple(text: str) -> Unit | None:
    if found := _BY_CASE.get(text) or _ANY_CASE.get(text.lower()):
        return found
    if not (prefixed := _PREFIXED.fullmatch(text)):
        return None
    counted = _simple(prefixed[2].strip()) or Unit(prefixed[2].strip())
    return counted._replace(times=counted.times * _COUNT_PREFIXES[prefixed[1]])


def _is_unwanted(name: str) -> bool:
    """Whether it names something like errors, of which a higher rate is no better."""
    return _UNWANTED.search(re.sub(r"[_\d]", " ", _WORD_BREAK.sub(" ", name).lower())) is not None


def _cost(spent: str, item: str) -> str | None:
    if spent not in _COST_METRICS:
        return None
    return spent if item == "1" else f"{spent}/{_ITEMS.get(item.lower(), item)}"


@lru_cache(maxsize=1024)
def unit_of(text: str) -> Unit:
    """A unit that is not known is its own base, and has no `better`."""
    if text.endswith("FLOPs"):  # papers mean a count by it, and some tools a rate
        return Unit(text)
    if short := _SHORT_RATES.fullmatch(text):
        text = f"{short[1] or short[2] or _COUNTED[short[3].lower()]}/s"
    if found := _simple(text):
        return found._replace(cost=_cost(found.base, "1"))
    top, slash, bottom = (part.strip() for part in text.replace(" per ", "/").partition("/"))
    if not (slash and top):
        return Unit(text)
    amount, each = _simple(top) or Unit(top), _simple(bottom) or Unit(bottom)
    ratio = Unit(f"{amount.base}/{each.base}", amount.times * each.over, amount.over * each.times)
    if each.base in ("s", "J", "W") and amount.base not in ("s", "J", "W"):
        metric = _RATE_METRICS.get(amount.base) if each.base == "s" else None
        if _is_unwanted(top):
            return ratio._replace(metric=metric)
        return ratio._replace(metric=metric, better="higher", cost=_cost(each.base, amount.base))
    if amount.base in _COST_METRICS and each.base in ("B", "bit"):
        return ratio._replace(better="lower", cost=_cost(amount.base, each.base))
    if _simple(top) and each.base.lower() in _ITEMS:
        item = bottom.lower() if each.times == 1 else each.base.lower()
        return Unit(
            f"{amount.base}/{item}", ratio.times, ratio.over, amount.metric, amount.better, _cost(amount.base, item)
        )
    return Unit(text)


@lru_cache(maxsize=1024)
def figure_of(stated_unit: str, metric: str | None = None, better: str | None = None) -> Figure:
    """Fills in what a result leaves open."""
    unit = unit_of(stated_unit)
    metric = metric or unit.metric or unit.base or "value"
    better = better or (None if unit.better == "higher" and _is_unwanted(metric) else unit.better)
    return Figure(metric, better, _quantity(unit.cost, metric) if unit.cost and better == unit.better else None)


def _quantity(cost: str, metric: str) -> str:
    """The metric that either form has by default, such as time or tokens/s, counts as none."""
    spent, _, item = cost.partition("/")
    as_unit = unit_of(metric)
    if metric == _RATE_METRICS.get(item) or (as_unit.base, as_unit.cost) == (metric, cost):
        metric = _COST_METRICS[spent]
    return metric if cost == "s" else f"{metric} [{cost}]"
