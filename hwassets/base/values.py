"""Strict conversion of a record's values. What is not plainly the wanted type is a BadRecord, never a guess."""

import json
import math
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.limits import MAX_NAME_LENGTH
from hwassets.base.text import NOT_UTF8, printable

MS_IN = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "μs": 1e-3, "ms": 1.0, "s": 1e3}
"""The milliseconds in each unit of time. The micro sign and the Greek letter look alike."""
_NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?|[+-]?(?:inf(?:inity)?|nan)", re.I | re.ASCII)
_DIGITS = re.compile(r"(\d+)(?:\.\d*)?", re.ASCII)
_EPOCH = datetime.fromisoformat("1970-01-01")
_EPOCH_UNITS_IN_A_SECOND = {10: 1, 13: 10**3, 16: 10**6, 19: 10**9}
"""By the number's digits. From 2001 to 2286, a time in seconds since 1970 has ten."""
_TRUE = {"true", "1", "1.0", "yes"}
_FALSE = {"false", "0", "0.0", "no"}
_GARBLED = re.compile("[\x00-\x08\x0b-\x1f\ufffd\ud800-\udfff]")


def to_float(value: object, what: str) -> float:
    """A number. `inf` and `nan` pass, as C++ and Python print them."""
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise BadRecord(f"{what} is {'missing' if value is None else f'{excerpt(value)}, not a number'}")
    if isinstance(value, float):
        return value
    if not _NUMBER.fullmatch(str(value)):
        raise BadRecord(f"{what} is {excerpt(value)}, not a number")
    return float(str(value))


def finite_or_none(value: float | None) -> float | None:
    return float(value) if value is not None and abs(float(value)) < 1e308 else None


def number_or_none(value: object) -> float | None:
    """Reads an optional figure, and returns None if it is no number."""
    try:
        return finite_or_none(to_float(value, ""))
    except BadRecord:
        return None


def to_count(value: object, what: str) -> int:
    number = to_float(value, what)
    if not (math.isfinite(number) and number.is_integer() and 0 <= number < 2**53):
        raise BadRecord(f"{what} is {excerpt(value)}, not a whole number from 0 to 2^53")
    return int(number)


def to_bool(value: object, what: str) -> bool:
    word = str(value).lower()
    if word not in _TRUE and word not in _FALSE:
        raise BadRecord(f"{what} is {excerpt(value)}, neither true nor false; write it in English, or as 1 or 0")
    return word in _TRUE


def to_text(value: object) -> str:
    """Any value, as text that can be stored. JSON can hold half of a surrogate pair."""
    return (value if isinstance(value, str) else json.dumps(value, default=str)).encode(errors="replace").decode()


def to_name(value: object, what: str) -> str:
    if not isinstance(value, str) or not value:
        raise BadRecord(f"{what} is {'missing' if value in (None, '') else f'{excerpt(value)}, not text'}")
    if len(value) > MAX_NAME_LENGTH:
        raise BadRecord(f"{what} is longer than the limit of {MAX_NAME_LENGTH:,} characters")
    if "\ufffd" in value:  # what decoding leaves of such a byte
        raise BadRecord(f"{what} is {excerpt(value)}: {NOT_UTF8}")
    if _GARBLED.search(value):
        raise BadRecord(f"{what} holds a byte that is not text: {excerpt(value)}")
    return value


def to_remark(value: object) -> str | None:
    """Free text, such as the cause of a failure. Unlike a name, it may be cut, and loses what cannot be printed."""
    words = printable(str(value)).strip()
    if len(words) > MAX_NAME_LENGTH:  # a traceback ends with its cause
        half = MAX_NAME_LENGTH // 2 - 3
        words = f"{words[:half]} ... {words[-half:]}"
    return words or None


def tidy_name(name: str | None) -> str | None:
    """A device's name without the padding that firmware and drivers leave in it, which would make it another device."""
    return " ".join((name or "").split()) or None


def to_time(value: object, what: str) -> datetime:
    """When something was measured. A time before 1970 is a typo or an unset clock, and would hide its result."""
    time = parse_time(value, what)
    if time < _EPOCH:
        raise BadRecord(f"{what} is {excerpt(value)}, which is before 1970; give the true time, or leave it out")
    return time


def parse_time(value: object, what: str) -> datetime:
    """An ISO 8601 or epoch time, in UTC and without a zone, as the warehouse keeps it. With no zone, it is UTC."""
    try:
        time = value if isinstance(value, datetime) else _time_of_text(str(value))
        return time if time.tzinfo is None else time.astimezone(UTC).replace(tzinfo=None)
    except (ValueError, OverflowError):
        examples = "2026-03-19, 2026-03-19T23:24+01:00, or 1773959040 in seconds or milliseconds since 1970"
        raise BadRecord(f"{what} is {excerpt(value)}, not a time such as {examples}") from None


def _time_of_text(text: str) -> datetime:
    number = _DIGITS.fullmatch(text)
    if number is None or len(text) == len("20260319"):
        return datetime.fromisoformat(text)
    # fromisoformat must not see a longer number: it reads 1791112901836 as 1791-11-29, 18:36.
    if len(number[1]) not in _EPOCH_UNITS_IN_A_SECOND:
        raise ValueError(text)
    return _EPOCH + timedelta(microseconds=int(Decimal(text) * 10**6 / _EPOCH_UNITS_IN_A_SECOND[len(number[1])]))
