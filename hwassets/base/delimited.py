"""CSV as programs write it and as spreadsheets save it again."""

import csv
import itertools
import math
import re
import statistics
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

from hwassets.base import text
from hwassets.base.clean_lines import ByColumns, Columns, Layout, Line, Part
from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.number_notation import DECIMAL, GROUPED, decimal_marks, is_point, plain_number
from hwassets.base.readers import Notes
from hwassets.base.values import to_bool, to_count, to_float

T = TypeVar("T")
M = TypeVar("M")

DELIMITERS = ",;\t|"
_JSON_LINE = re.compile(r'[\s\[{]*+"[^"]*+"\s*:')
_TITLE_LINES = 30
_SAMPLE_LINES = 1000
_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_MISSING_WORDS = _MISSING - {"none"}  # as a setting, none is a choice
_TOTAL = re.compile(r"(?:grand |sub)?totals?|summe|gesamt")
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "sum": math.fsum,
    "min": min,
    "max": max,
    "median": statistics.median,
    "geomean": statistics.geometric_mean,
    **dict.fromkeys(("average", "avg", "mean"), statistics.fmean),
}


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    keys: tuple[str, ...]
    names: tuple[str, ...] = ()
    """The columns as they are written."""


@dataclass(frozen=True)
class Row:
    """Cells by column key. An absent column and an empty cell both give None."""

    line: int
    cells: dict[str, str]
    decimal_marks: dict[str, str | None]
    """By column key. The empty key has the mark of any other column."""
    names: tuple[str, ...] = ()
    """The columns as the header writes them."""

    def others(self, known: Collection[str]) -> dict[str, str]:
        """The filled cells of the columns whose keys are not among `known`, by name. Numbers are written plainly."""
        return {
            name: self._plain(cell, key) if self._is_number(cell, key) else cell
            for name in self.names
            if (key := column_key(name)) and key not in known
            if (cell := self.cells.get(key, "")).lower() not in _MISSING_WORDS
        }

    def _is_number(self, cell: str, key: str) -> bool:
        """A column of lists such as 64,64 contradicts the file's decimal mark, and so stays text."""
        is_formatted = cell[-1].isdigit() and bool(GROUPED.fullmatch(cell) or DECIMAL.fullmatch(cell))
        return is_formatted and self.decimal_marks.get(key) == self.decimal_marks[""] in (".", ",")

    def text(self, column: str) -> str | None:
        cell = self.cells.get(column_key(column), "")
        return None if cell.lower() in _MISSING else cell

    def number(self, column: str) -> float | None:
        cell = self.text(column)
        return None if cell is None else to_float(self._plain(cell, column), column)

    def count(self, column: str) -> int | None:
        cell = self.text(column)
        return None if cell is None else to_count(self._plain(cell, column), column)

    def flag(self, column: str) -> bool | None:
        cell = self.text(column)
        return None if cell is None else to_bool(cell, column)

    def _plain(self, cell: str, column: str) -> str:
        return plain_number(cell, column, self.decimal_marks.get(column_key(column), self.decimal_marks[""]))


def find_header(content: Content, columns: Collection[str]) -> Header | None:
    """The first line near the top that has all these columns, whatever its delimiter, case and spacing."""
    if not content.is_text:
        return None
    wanted = {_key(column) for column in columns}
    longest = max(wanted, key=len)
    top = content.text_head.split("\n", _TITLE_LINES)[:_TITLE_LINES]
    for number, line in enumerate(top if longest in _key("\n".join(top)) else (), 1):
        if longest in _key(line) and not _JSON_LINE.match(line):  # the commas in its strings make no header
            for delimiter in DELIMITERS:
                names = tuple(split_row(line, delimiter) or ())
                if wanted.issubset(keys := tuple(map(_key, names))):
                    return Header(number, delimiter, keys, names)
    return None


def missing_column(content: Content, columns: Collection[str]) -> str | None:
    """The one column that keeps a header from having them all."""
    return next((column for column in columns if find_header(content, set(columns) - {column})), None)


def read_rows(
    content: Content,
    columns: Collection[str],
    notes: Notes,
    parse: Callable[[Row], T],
    optional: Collection[str] = (),
    any_name: bool = False,
) -> Iterator[T]:
    """Yields `parse(row)` for each row under the header. A damaged or rejected row becomes a problem.

    `optional` names other columns of numbers that `parse` reads. They too can show the decimal mark. With `any_name`,
    a row that has all of `columns` is a result even if it is called `total` or `mean`.
    """
    rows = CsvRows(content, columns, notes, parse, optional, any_name)
    yield from rows.one_by_one(itertools.chain(rows.sample, rows.rest))


class CsvRows(Generic[T]):
    """Reads the lines under a header, as `read_rows` says. The first show how the file writes its numbers."""

    def __init__(
        self,
        content: Content,
        columns: Collection[str],
        notes: Notes,
        parse: Callable[[Row], T],
        optional: Collection[str] = (),
        any_name: bool = False,
    ) -> None:
        header = find_header(content, columns)
        if header is None:
            raise Refusal(f"it has no header with the columns {', '.join(columns)}")
        _check_unique(header.keys)
        self.rest = _records(itertools.islice(content.lines(), header.line, None), header)
        self.sample = sample = list(itertools.islice(self.rest, _SAMPLE_LINES))
        self.header, self._any_name, self._notes, self._parse = header, any_name, notes, parse
        self._keys, self._names, self._wanted = header.keys, header.names, {_key(column) for column in columns}
        self._sample_cells = [split_row(line, header.delimiter) or [] for _, line in sample]
        numbers = self._wanted.union(map(_key, optional))
        self._marks = decimal_marks(self._sample_cells, header.keys, header.delimiter, numbers)
        self._summaries = _Summaries(self._wanted)

    def one_by_one(self, lines: Iterable[Line]) -> Iterator[T]:
        for number, line in lines:
            try:
                if row := self._row(number, line):
                    yield self._parse(row)
            except BadRecord as error:
                self._notes.problem(number, str(error))

    def by_columns(self, way: ByColumns[T, M]) -> Iterator[T | M]:
        """Gives the rows and the messages of `read_rows`, but each long stretch of clean lines as one item."""
        yield from self.one_by_one(self.sample)
        header, labels = self.header, "|".join((_TOTAL.pattern, *_STATISTICS))
        layout = Layout(header.keys, header.delimiter, way.figures, self._wanted, None if self._any_name else labels)
        has_points = all(is_point(self._marks[key]) for key in way.figures)
        for stretch, is_clean in layout.stretches(self.rest):
            is_usual = self._names == header.names and (self._any_name or self._summaries.has_enough_above)
            many = self._together(Columns(layout, stretch), way) if is_clean and has_points and is_usual else None
            yield from self.one_by_one(stretch) if many is None else [many]

    def _together(self, columns: Columns, way: ByColumns[T, M]) -> M | None:
        """Returns None if a row is bad. Read one by one, each such row then gets its own problem."""
        groups = [columns.groups(keys) for keys in way.parts]
        parsed = {}
        for index in sorted({first for firsts, _ in groups for first in firsts}):  # the warnings keep their order
            number, line = columns.lines[index]
            try:
                parsed[index] = self._parse(self._with_keys(number, _cells(line, self.header.delimiter)))
            except BadRecord:
                return None
        return way.join(columns, *(Part([parsed[first] for first in firsts], which) for firsts, which in groups))

    def _row(self, number: int, line: str) -> Row | None:
        """Returns None for a line that is no result."""
        cells = _cells(line, self.header.delimiter)
        if not any(cells) or line.startswith("```") or _is_comment(number, cells, self._keys, self._notes):
            return None
        row = self._with_keys(number, cells)
        is_result = self._any_name and all(map(row.cells.get, self._wanted))
        if not is_result and self._summaries.is_summary(row, label := next(filter(None, cells))):
            self._notes.warn(f"line {number} is a spreadsheet's summary, {excerpt(label)}, and is left out")
            return None
        if not cells[-1][:1].isdigit() and self._wanted.issubset(map(_key, cells)):  # files joined with cat
            self._keys, self._names = _check_unique(tuple(map(_key, cells))), tuple(cells)
            return None
        _check_length(cells, self._keys)
        if not line.endswith("\n"):
            _check_last_cell(cells, self._sample_cells[:-1])
        return row

    def _with_keys(self, number: int, cells: list[str]) -> Row:
        return Row(number, dict(zip(self._keys, cells, strict=False)), self._marks, self._names)


def _is_comment(number: int, cells: list[str], keys: tuple[str, ...], notes: Notes) -> bool:
    """Whether a line is a comment. If it starts with # and has every cell, a warning says how it was read."""
    if not cells[0].startswith("#"):
        return False
    if len(cells) < len(keys) or (len(keys) > 1 and not any(cells[1:])):
        return True
    spaced = not cells[0][1:2].strip()
    notes.warn(f"line {number} starts with {excerpt(cells[0])}, and is {'left out' if spaced else 'read as a row'}")
    return spaced


@lru_cache(maxsize=1024)
def column_key(column: str) -> str:
    """A column's name without its case, spaces and underscores."""
    return _key(column)


def _key(column: str) -> str:
    return column.lower().replace("_", "").replace(" ", "").replace("\u00a0", "")


def _records(lines: Iterator[Line], header: Header) -> Iterator[Line]:
    """Yields the line number and text of each row. The csv module says where a row with a quoted line break ends."""
    while first := next(lines, None):
        number, line = first
        if line.count('"') % 2:
            lines, ahead = itertools.tee(lines)
            texts = itertools.chain([line], (other for _, other in ahead))
            reader = csv.reader(texts, delimiter=header.delimiter, skipinitialspace=True, strict=True)
            with suppress(csv.Error):  # a stray quote then damages its own row alone
                # Two stray quotes, such as ditto marks, would hide the rows between them in one cell.
                if all(cell.count(header.delimiter) < max(len(header.keys) - 1, 1) for cell in next(reader)):
                    line += "".join(other for _, other in itertools.islice(lines, reader.line_num - 1))
            del ahead, texts, reader  # or they would hold every later line in memory
        yield number, line


def split_row(line: str, delimiter: str) -> list[str] | None:
    try:
        cells = (
            next(csv.reader([line.rstrip()], delimiter=delimiter, skipinitialspace=True))
            if '"' in line
            else line.split(delimiter)
        )
    except csv.Error:
        return None
    return [cell.strip() for cell in cells]


def _cells(line: str, delimiter: str) -> list[str]:
    if text.is_unreadable(line):
        raise BadRecord(text.UNREADABLE_LINE)
    cells = split_row(line, delimiter)
    if cells is None:
        raise BadRecord(f"a quoted cell is longer than the limit of {csv.field_size_limit():,} characters")
    return cells


def _check_unique(keys: tuple[str, ...]) -> tuple[str, ...]:
    if twice := sorted({key for key in keys if key and keys.count(key) > 1}):
        raise Refusal(f"its header has the column {excerpt(twice[0])} twice")
    return keys


def _check_length(cells: list[str], keys: tuple[str, ...]) -> None:
    named = max(index for index, key in enumerate(keys, 1) if key)
    if len(cells) < named or any(cells[len(keys) :]):
        raise BadRecord(f"the row has {len(cells)} cells and the header has {named}")


def _check_last_cell(cells: list[str], earlier: list[list[str]]) -> None:
    """Rejects a last line that was cut inside a number, such as 41 for 417.92."""
    above = [row[-1] for row in earlier if len(row) == len(cells)]
    if above and all(DECIMAL.fullmatch(cell) for cell in above) and not DECIMAL.fullmatch(cells[-1]):
        raise BadRecord(f"the file ends inside the last cell, {excerpt(cells[-1])}")


class _Summaries:
    """Tells a spreadsheet's total or average from a result that has a name such as `max`."""

    def __init__(self, wanted: set[str]) -> None:
        self._wanted = wanted
        self._above: list[Row] = []
        self._names: set[str] = set()
        self._summaries: set[str] = set()

    @property
    def has_enough_above(self) -> bool:
        """Whether a further row with an ordinary name would make no difference."""
        return len(self._above) == _SAMPLE_LINES

    def is_summary(self, row: Row, label: str) -> bool:
        word = label.lower().removesuffix(":")
        if _TOTAL.fullmatch(word) or (word in _STATISTICS and self._is_statistic(row, word)):
            self._summaries.add(word)
            return True
        if word in _STATISTICS:
            self._names.add(word)
        if len(self._above) < _SAMPLE_LINES:
            self._above.append(row)
        return False

    def _is_statistic(self, row: Row, word: str) -> bool:
        """Whether a row called `mean` or the like sums up the rows above.

        The first such row decides for later ones, since each group of rows may have its own average.
        """
        if word in self._summaries or not all(map(row.cells.get, self._wanted)):
            return True
        return word not in self._names and all(self._may_sum_up(row, word, key) for key in self._wanted)

    def _may_sum_up(self, row: Row, word: str, key: str) -> bool:
        if len(self._above) in (0, _SAMPLE_LINES):
            return bool(self._above)
        try:
            values = [value for other in self._above if (value := other.number(key)) is not None]
            return math.isclose(row.number(key) or 0, _STATISTICS[word](values), rel_tol=0.02, abs_tol=0.01)
        except ValueError:  # a column of text
            return True
