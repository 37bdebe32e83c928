"""The one way to print a figure, and the size of a change. The report's figures.js does the same with these units."""

import math

DIGITS = 4
_TIMES_FROM = 1.5
"""From this ratio on, a change is said as a multiple: "99% faster" would read as a hundredth of the time."""


def _family(unit: str, prefixes: str, first: int = 0) -> dict[str, float]:
    return {f"{prefix.strip()}{unit}": 1000.0**power for power, prefix in enumerate(prefixes, first)}


UNIT_FAMILIES: list[dict[str, float]] = [
    _family("s", "nµm ", first=-3),
    _family("J", "pnµm k", first=-4),
    _family("W", "m k", first=-1),
    *(_family(unit, " kMGTP") for unit in ("B", "B/s", "bit/s", "FLOP/s", "FLOPS")),
    {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30},
]
"""The units that a figure may go between, each with its size, the smallest first."""
SPELLINGS = {"us": "µs", "uJ": "µJ"}


def to_digits(value: float, digits: int = DIGITS) -> float:
    return float(f"{value:.{digits}g}")


def figure(value: float) -> str:
    """Four digits, and all those before the point. A score that falls short of 1 or 100 is never rounded up to it."""
    if not math.isfinite(value) or abs(value) >= 10 ** (DIGITS - 1):
        return f"{value:,.0f}"
    digits = DIGITS
    while (rounded := to_digits(value, digits)) in (1, 100) and value < rounded and digits < 2 * DIGITS:
        digits += 1
    return f"{rounded:,.{digits}g}"


def scale_of(value: float, unit: str) -> tuple[float, str]:
    """Returns the unit that suits a value of this size, after what the value must be multiplied by."""
    family, own, per = _parts(unit)
    if family is None or not 0 < abs(value) < math.inf:
        return 1, own + per
    size = to_digits(abs(value) * family[own])  # 999.99 µs is 1 ms
    chosen = next((name for name in reversed(family) if family[name] <= size), next(iter(family)))
    return family[own] / family[chosen], chosen + per


def _parts(unit: str) -> tuple[dict[str, float] | None, str, str]:
    """Returns a unit's family, its name there, and the rest: `s/op` is `s` and `/op`."""
    for name in (unit, unit.partition("/")[0]):
        own = SPELLINGS.get(name, name)
        if family := next((family for family in UNIT_FAMILIES if own in family), None):
            return family, own, unit.removeprefix(name)
    return None, unit, ""


def with_unit(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    factor, suitable = scale_of(value, unit)
    scaled = value * factor
    if _parts(unit)[0] and abs(scaled) < 1:  # it is no score, so it may round up to 1
        scaled = to_digits(scaled)
    return f"{figure(scaled)} {suitable}".strip()


def change(worse_by: float, is_time: bool = False) -> str:
    """Says "12% slower" or "2.0 times as fast", and for what is no time, "12% worse" or "2.0 times as good"."""
    is_worse = worse_by > 0
    ratio = 1 + worse_by if is_worse else 1 / (1 + worse_by) if worse_by > -1 else math.inf
    adjective, comparative = {
        (True, True): ("slow", "slower"),
        (True, False): ("fast", "faster"),
        (False, True): ("bad", "worse"),
        (False, False): ("good", "better"),
    }[is_time, is_worse]
    if math.isinf(ratio):
        return f"infinitely {comparative}"
    if ratio >= _TIMES_FROM:
        return f"{ratio:,.{1 if ratio < 9.95 else 0}f} times as {adjective}"
    return "the same" if ratio < 1.0005 else f"{100 * (ratio - 1):.{0 if ratio >= 1.0295 else 1}f}% {comparative}"


def range_of_changes(least: float, most: float, is_time: bool = False) -> str:
    """Says the words only once where both ends have the same: "8% to 20% slower", "2.0 to 128 times as slow"."""
    first, last = change(least, is_time), change(most, is_time)
    size, _, words = first.partition(" ")
    return f"{size if last.endswith(f' {words}') else first} to {last}"


def is_time(unit: str) -> bool:
    return _parts(unit)[0] is UNIT_FAMILIES[0]
