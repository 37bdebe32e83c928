"""Chooses what a report quotes of a file: a record, with the names of its cells or numbers.

A report is sent around, and the other lines of a log may hold anything, such as a dump of the environment.
"""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

import ijson

from hwassets.base.delimited import DELIMITERS, split_row
from hwassets.base.masking import MASK, masked

_MOST_LINES = 40
"""Of one record."""
_LINE_CHARACTERS, _ROW_CHARACTERS = 400, 50_000
_JSON_CHARACTERS, _MOST_NUMBERS, _NUMBERS_OF_A_LIST = 4_000_000, 20_000, 100
"""Of one record that is too long to quote."""
_NUMBER = re.compile(r"-?\d[\d.]*(e[-+]?\d+)?", re.IGNORECASE)
_NOT_JSON = re.compile(r"(?<![\w\"])-?(?:NaN|Infinity)\b")
_NUMBER_CELL = re.compile(r'(?:^|[,;\t|])[ "]*(?:-?\d[\d.e+-]*|nan|inf)[ "]*(?:$|[,;\t|])', re.IGNORECASE)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_JSON_MEMBER = re.compile(r'\s*"[^"]*"\s*:')
_PART_OF_JSON = re.compile(r'"\s*:|[\[\]{}],?$|^\s*-?\d[\d.e+-]*,?$')

_masked = lru_cache(maxsize=4096)(masked)  # the records of a log have most of their lines in common

Line = tuple[int, str]


class Excerpt(NamedTuple):
    lines: list[Line]
    names: list[str]
    values: list[str]
    """The cells of a table's row, in place of its line. Or the numbers of a JSON record that `lines` cuts short."""


class _Headers:
    """The header of each table so far, by its delimiter and its number of cells."""

    def __init__(self) -> None:
        self._known: dict[tuple[str, int], Line] = {}
        self._pending: dict[tuple[str, int], Line] = {}

    def offer(self, line: Line) -> None:
        """A header is the last line without a number before a table's first row. Of two cells, only a first line is."""
        number, text = line
        if _may_be_header(text, is_first=number == 1):
            self._pending |= dict.fromkeys((shape for shape in _shapes(text) if number == 1 or shape[1] > 2), line)
        elif self._pending and _NUMBER_CELL.search(text):
            for shape in self._pending.keys() & _shapes(text):
                header = self._pending[shape]
                if shape not in self._known or _share_most_cells(self._known[shape][1], header[1], shape[0]):
                    self._known[shape] = header
            self._pending.clear()

    def cells(self, text: str) -> tuple[list[str], list[str]] | None:
        """Returns the names and the cells of a line, if it is a row of a table."""
        for shape in (shape for shape in _shapes(text) if shape in self._known):
            names, cells = (_masked_cells(row, shape[0]) for row in (self._known[shape][1], text))
            if len(names) == len(cells):
                return names, cells
        return None


class _Record:
    """Is offered the lines after a record's first, and keeps those that belong to it."""

    def __init__(self, first: Line, headers: _Headers) -> None:
        _, text = first
        self._is_json = "{" in text or bool(_JSON_MEMBER.match(text))
        # Some tools' records are cited by a member, and so have begun already.
        self._depth = _depth_change(text) or int(bool(_JSON_MEMBER.match(text)))
        self._row = headers.cells(text)
        self._lines, self._texts, self._size = [first], [text], len(text)
        self.is_open = not self._row and (self._depth > 0 if self._is_json else text[:1].isspace())

    def offer(self, line: Line) -> None:
        number, text = line
        self._texts.append(text)
        self._size += len(text) + 1
        if not self._is_json:  # a printed block goes on while it is indented
            self.is_open = (text[:1].isspace() or not text) and number < self._lines[0][0] + _MOST_LINES
            self._lines += [line] if self.is_open and text else []
        elif self._size > _JSON_CHARACTERS:
            self.is_open = False
        elif _PART_OF_JSON.search(text):  # another process may have printed in between
            self._lines.append(line)
            self._depth += _depth_change(text)
            self.is_open = self._depth > 0

    def excerpt(self) -> Excerpt:
        if self._row:
            return Excerpt([], *self._row)
        start = self._lines[0][0]
        quoted = [(number, _quoted(text)) for number, text in self._lines if number < start + _MOST_LINES]
        is_cut = len(self._texts) > _MOST_LINES or max(map(len, self._texts)) > _LINE_CHARACTERS
        found = _numbers("".join(self._texts)) if is_cut and self._is_json else ()
        numbers = list(itertools.islice(found, _MOST_NUMBERS))
        return Excerpt(quoted, [name for name, _ in numbers], [value for _, value in numbers])


def excerpts_of(lines: Iterable[Line], cited: Collection[int]) -> dict[int, Excerpt]:
    """Returns what to quote for each cited line that the file reaches."""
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
    return {start: record.excerpt() for start, record in records.items()}


def _numbers(record: str) -> Iterator[tuple[str, str]]:
    """Yields each number of a JSON record with the keys that lead to it, as far as the text is JSON.

    An object in a list goes by its name, if that comes before the number.
    """
    text = "{" + record if _JSON_MEMBER.match(record) else record[record.find("{") :]
    counts, names = Counter[str](), dict[str, str]()
    with suppress(ijson.JSONError):
        for keys, kind, value in ijson.parse(_NOT_JSON.sub("null", text).encode()):
            parent, _, key = keys.rpartition(".")
            if kind == "start_map":
                names.pop(keys, None)
            elif kind == "number" or (kind == "string" and _NUMBER.fullmatch(value)):
                lists = (found.end() for found in re.finditer(r"\.item\b", keys))
                named = [names[keys[:end]] for end in lists if keys[:end] in names]
                name = " ".join([*named, keys.replace(".item", "")])
                counts[name] += 1
                if counts[name] <= _NUMBERS_OF_A_LIST and MASK not in _masked(f"{name}=0"):
                    yield name[-_LINE_CHARACTERS:], str(value).lower()
            elif kind == "string" and key in ("name", "tag"):
                names.setdefault(parent, value)


def _masked_cells(row: str, delimiter: str) -> list[str]:
    return [cell[:_LINE_CHARACTERS] for cell in split_row(_masked(row[:_ROW_CHARACTERS]), delimiter) or ()]


def _quoted(text: str) -> str:
    """Masks more than it keeps, so that a secret which the cut runs through is still known for one."""
    return _masked(text[: 2 * _LINE_CHARACTERS])[:_LINE_CHARACTERS]


def _may_be_header(text: str, is_first: bool) -> bool:
    """Is asked of every line that the report reads, so the cheap tests come first."""
    if text.startswith("#") or ("=" in text and not is_first) or '":' in text or _NUMBER_CELL.search(text):
        return False
    has_empty_cell = any(delimiter * 2 in text for delimiter in DELIMITERS)  # as a failed result has
    return not has_empty_cell


def _share_most_cells(header: str, other: str, delimiter: str) -> bool:
    """Tells the header of a file that was joined on from a remark between two rows."""
    cells = set(header.split(delimiter))
    return 2 * len(cells.intersection(other.split(delimiter))) > len(cells)


def _shapes(text: str) -> list[tuple[str, int]]:
    """Returns each delimiter that makes a row of the line, with the number of cells that it gives."""
    used = (delimiter for delimiter in DELIMITERS if delimiter in text)
    return [(delimiter, len(cells)) for delimiter in used if (cells := split_row(text, delimiter))]


def _depth_change(text: str) -> int:
    bare = _JSON_STRING.sub("", text)
    return bare.count("{") - bare.count("}")
