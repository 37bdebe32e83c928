"""Chooses the lines of a file that a report quotes: a record and its table's header.

A report is sent around, and the other lines of a log may hold anything, such as a dump of the environment.
"""

import re
from collections.abc import Collection, Iterable
from functools import lru_cache

from hwassets.base.delimited import DELIMITERS, split_row
from hwassets.base.masking import masked

_MOST_LINES = 40
"""Of one record."""
_LINE_CHARACTERS = 400
_NUMBER_CELL = re.compile(r'(?:^|[,;\t|])[ "]*(?:-?\d[\d.e+-]*|nan|inf)[ "]*(?:$|[,;\t|])', re.IGNORECASE)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_MEMBER = re.compile(r'\s*"[^"]*"\s*:')
_PART_OF_JSON = re.compile(r'"\s*:|[\[\]{}],?$|^\s*-?\d[\d.e+-]*,?$')

_masked = lru_cache(maxsize=4096)(masked)  # the records of a log have most of their lines in common

Line = tuple[int, str]


class _Headers:
    """The header of each table so far, by its delimiter and its number of cells."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], Line] = {}
        self._pending: dict[tuple[str, int], Line] = {}

    def offer(self, line: Line) -> None:
        """A header is the last line without a number before a table's first row."""
        _, text = line
        if _may_be_header(text):
            self._pending |= dict.fromkeys(_shapes(text), line)
        elif self._pending and _NUMBER_CELL.search(text):
            for shape in self._pending.keys() & _shapes(text):
                header = self._pending[shape]
                if shape not in self._known or _share_most_cells(self._known[shape][1], header[1], shape[0]):
                    self._known[shape] = header
            self._pending.clear()

    def above(self, text: str) -> list[Line]:
        return [self._known[shape] for shape in _shapes(text) if shape in self._known][:1]


class _Record:
    """Is offered the lines after a record's first, and keeps those that belong to it."""

    def __init__(self, first: Line, headers: _Headers) -> None:
        self._start, text = first
        self._is_json = "{" in text or bool(_JSON_MEMBER.match(text))
        # Some tools' records are cited by a member, and so have begun already.
        self._depth = _depth_change(text) or int(bool(_JSON_MEMBER.match(text)))
        header = headers.above(text)
        self.is_open = self._depth > 0 if self._is_json else text[:1].isspace() and not header
        self.lines = [*header, first]

    def offer(self, line: Line) -> None:
        number, text = line
        if number >= self._start + _MOST_LINES:
            self.is_open = False
        elif not self._is_json:  # a printed block goes on while it is indented
            self.is_open = text[:1].isspace() or not text
            self.lines += [line] if self.is_open and text else []
        elif _PART_OF_JSON.search(text):  # another process may have printed in between
            self.lines.append(line)
            self._depth += _depth_change(text)
            self.is_open = self._depth > 0


def excerpts_of(lines: Iterable[Line], cited: Collection[int]) -> dict[int, list[Line]]:
    """Returns the numbered lines to quote for each cited line that the file reaches."""
    records, unfinished, last = dict[int, _Record](), list[_Record](), max(cited)
    headers = _Headers()
    for number, whole in lines:
        if number > last and not unfinished:
            break
        text = whole.rstrip()
        line = number, text
        for record in unfinished:
            record.offer(line)
        headers.offer(line)
        if number in cited:
            records[number] = _Record(line, headers)
            unfinished.append(records[number])
        unfinished = [record for record in unfinished if record.is_open]
    return {start: [(number, _quoted(text)) for number, text in record.lines] for start, record in records.items()}


def _quoted(text: str) -> str:
    """Masks more than it keeps, so that a secret which the cut runs through is still known for one."""
    return _masked(text[: 2 * _LINE_CHARACTERS])[:_LINE_CHARACTERS]


def _may_be_header(text: str) -> bool:
    """Is asked of every line that the report reads, so the cheap tests come first."""
    if text.startswith("#") or "=" in text or '":' in text or _NUMBER_CELL.search(text):
        return False
    has_empty_cell = any(delimiter * 2 in text for delimiter in DELIMITERS)  # as a failed result has
    return not has_empty_cell


def _share_most_cells(header: str, other: str, delimiter: str) -> bool:
    """Tells the header of a file that was joined on from a remark between two rows."""
    cells = set(header.split(delimiter))
    return 2 * len(cells.intersection(other.split(delimiter))) > len(cells)


def _shapes(text: str) -> list[tuple[str, int]]:
    """Returns each delimiter that makes a row of the line, with the number of cells that it gives."""
    used = (delimiter for delimiter in DELIMITERS if text.count(delimiter) >= 2)
    return [(delimiter, len(cells)) for delimiter in used if (cells := split_row(text, delimiter))]


def _depth_change(text: str) -> int:
    bare = _JSON_STRING.sub("", text)
    return bare.count("{") - bare.count("}")
