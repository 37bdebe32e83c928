"""One row of a CSV file, whose cells are read as text, numbers or flags."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

from hwassets.base.number_notation import DECIMAL, GROUPED, plain_number
from hwassets.base.values import to_bool, to_count, to_float

_MISSING = {"", "na", "n/a", "#n/a", "null", "none"}
_MISSING_WORDS = _MISSING - {"none"}  # as a setting, none is a choice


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


@lru_cache(maxsize=1024)
def column_key(column: str) -> str:
    """A column's name without its case, spaces and underscores."""
    return key_of(column)


def key_of(column: str) -> str:
    """Is `column_key` without the cache, for text that may be long or come only once."""
    return column.lower().replace("_", "").replace(" ", "").replace("\u00a0", "")
