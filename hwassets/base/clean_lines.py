"""Reads the clean lines of a large CSV file by columns, which is many times faster than row by row.

A line is *clean* if it has exactly the header's cells, plain numbers for its figures, and nothing that delimited.py
would pass over, mend or warn of. All but the figures repeat from row to row, so each distinct combination of cells is
given to the reader's own function for a row, and no rule is written twice.
"""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

T = TypeVar("T")
M = TypeVar("M")
Line = tuple[int, str]
"""Its number and its text."""

LINES_AT_ONCE, FEWEST_LINES = 65_536, 200
_NUMBER = r"[0-9]{1,30}(?:\.[0-9]{1,30})?(?:[eE][+-]?[0-9]{1,2})?"
"""It is finite, and not below 0."""
_CONTROLS = r"\x00-\x1f\x7f-\x9f"
_LONGEST_LINE = 100_000


class Layout:
    """What the clean lines under one header look like."""

    def __init__(
        self, keys: Sequence[str], delimiter: str, figures: Collection[str], filled: Collection[str], labels: str | None
    ) -> None:
        """Takes the keys of the figures and of the other cells that must be filled.

        `labels` is a pattern for the words that may make a line a summary if they come first.
        """
        self.keys, self.delimiter = keys, delimiter
        cells = [
            f" *{_NUMBER} *" if key in figures else self._text_cell(is_filled=key in filled or index == 0)
            for index, key in enumerate(keys)
        ]
        self._pattern = rf"\A{re.escape(delimiter).join(cells)}\n\z"
        summary = rf'|(?i:{labels})[:\pZ"{delimiter}]' if labels else ""
        self._exception = rf'\A *"? *(?:[#`]{summary})'

    def stretches(self, lines: Iterator[Line]) -> Iterator[tuple[list[Line], bool]]:
        """Yields the lines in their order, cut into stretches, each with whether it is long and clean."""
        while batch := list(itertools.islice(lines, LINES_AT_ONCE)):
            is_clean = self._are_clean([line for _, line in batch])
            ends = [*np.flatnonzero(np.diff(is_clean)) + 1, len(batch)]
            for start, end in itertools.pairwise([0, *ends]):
                yield batch[start:end], bool(is_clean[start]) and end - start >= FEWEST_LINES

    def _are_clean(self, lines: list[str]) -> NDArray[np.bool_]:
        texts = pa.array(lines, pa.large_string())
        fits, is_exception = (pc.match_substring_regex(texts, pattern) for pattern in (self._pattern, self._exception))
        is_clean = pc.and_(pc.and_not(fits, is_exception), pc.less(pc.binary_length(texts), _LONGEST_LINE))
        return np.asarray(is_clean)

    def _text_cell(self, is_filled: bool) -> str:
        plain, quoted = f'[^"{self.delimiter}{_CONTROLS}]', f'(?:[^"{_CONTROLS}]|"")'
        start = rf' *[^"{self.delimiter}{_CONTROLS}\pZ]' if is_filled else ""
        if self.delimiter == "\t":  # beside a quote, a line's last tabs would count as spaces
            return f"{start}{plain}*"
        return f'(?:{start}{plain}*|"{start}{quoted}*")'


class Columns:
    """A stretch of clean lines."""

    def __init__(self, layout: Layout, lines: list[Line]) -> None:
        from pyarrow import csv

        self.lines, self.keys = lines, layout.keys
        self.line_numbers = np.array([number for number, _ in lines])
        data, names = "".join(line for _, line in lines).encode(), [str(index) for index in range(len(layout.keys))]
        self._cells = csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            csv.ParseOptions(delimiter=layout.delimiter),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ).combine_chunks()

    def numbers(self, key: str) -> NDArray[np.float64]:
        """Takes the key of a figure."""
        return np.asarray(pc.ascii_trim_whitespace(self._cells[self.keys.index(key)]).cast(pa.float64()))

    def groups(self, keys: Iterable[str]) -> tuple[list[int], NDArray[np.int64]]:
        """Groups the rows with the same cells in these columns. Returns each group's first, and each row's group."""
        group, chosen = np.zeros(len(self.lines), np.int64), set(keys)
        for column in (column for key, column in zip(self.keys, self._cells.columns, strict=True) if key in chosen):
            group = _numbered(pa.array(group * len(group) + _numbered(column.chunk(0))))
        return np.unique(group, return_index=True)[1].tolist(), group


class Part(NamedTuple, Generic[T]):
    """What some columns say, such as those that describe the run."""

    firsts: list[T]
    """For each distinct combination of their cells, the first row that has it, as the reader has read that."""
    which: NDArray[np.int64]
    """For each row, its place in `firsts`."""


class ByColumns(NamedTuple, Generic[T, M]):
    """How a reader takes a stretch of clean lines."""

    figures: Sequence[str]
    """The keys of the columns whose numbers it takes itself."""
    parts: Sequence[Collection[str]]
    """All other keys, in sets. What a row's cells of one set mean does not depend on those of another."""
    join: Callable[..., M]
    """Takes the Columns, and then a Part for each of `parts`."""


def _numbered(values: pa.Array) -> NDArray[np.int64]:
    """Numbers the distinct values in the order of their coming."""
    return np.asarray(values.dictionary_encode().indices, np.int64)
