"""Numbers as spreadsheets write them, with a decimal point or comma and with thousands separators."""

import re
from collections import defaultdict
from collections.abc import Sequence

from hwassets.base.errors import BadRecord, excerpt

DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' \u00a0\u202f\u2019])\d{3}(?:\1\d{3})*(?:([.,])\d+)?")
_POINT_ONLY = "point only"
"""In place of a decimal mark: a point is one, and an unread column leaves it open whether a comma is too."""


def decimal_marks(
    rows: list[list[str]], keys: Sequence[str], delimiter: str, wanted: set[str]
) -> dict[str, str | None]:
    """Returns each column's decimal mark, as its own cells and those of the wanted columns show it.

    Other columns are no evidence, since they may hold lists such as 0,1.
    """
    proven: defaultdict[str, set[str]] = defaultdict(set)
    for cells in rows:
        for key, cell in zip(keys, cells, strict=False):
            proven[key].update(_proven_mark(cell) or ())
    shared = set().union(*(proven[key] for key in wanted))
    usual = {"."} if delimiter == "," else set()
    if usual and any("," in found for found in proven.values()):
        usual = {_POINT_ONLY}
    marks = {key: (proven[key] | shared) or usual for key in ("", *keys)}
    return {key: min(found) if len(found) == 1 else None for key, found in marks.items()}


def is_point(column_mark: str | None) -> bool:
    """Whether 1.234 means a little over 1 in such a column."""
    return column_mark in (".", _POINT_ONLY)


def plain_number(cell: str, column: str, column_mark: str | None) -> str:
    """Returns the number with a decimal point and no thousands separators. An ambiguous one is a bad record."""
    mark = _proven_mark(cell) or column_mark
    if mark == _POINT_ONLY:
        mark = None if "," in cell else "."
    if grouped := GROUPED.fullmatch(cell):
        if mark is None and grouped[1] in ".,":
            raise BadRecord(
                f"{column} is {excerpt(cell)}, and no other figure shows whether {grouped[1]!r} marks "
                "decimals or thousands; save it without thousands separators, with commas between the cells"
            )
        if grouped[1] != mark:
            cell = cell.replace(grouped[1], "")
    return cell.replace(",", ".")


def _proven_mark(cell: str) -> str | None:
    """The decimal mark of a number that can be read in only one way."""
    if grouped := GROUPED.fullmatch(cell):
        if grouped[2]:
            return grouped[2]
        return {".": ",", ",": "."}.get(grouped[1]) if cell.count(grouped[1]) > 1 else None
    decimal = DECIMAL.fullmatch(cell)
    return decimal[1] if decimal else None
