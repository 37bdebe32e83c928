"""Finds a profiler's tables anywhere among what its program printed, also after a spreadsheet has saved them again."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hwassets.base.content import Content
from hwassets.base.csv_row import key_of
from hwassets.base.delimited import DELIMITERS, split_row
from hwassets.base.printed import printed_head


class Header(NamedTuple):
    delimiter: str | None
    """None for columns that are aligned with spaces."""
    names: list[str]
    keys: list[str]


class Tables(NamedTuple):
    sign: str
    """A pattern that is in every header, spelled as a key. Looking for it first is fast."""
    is_header: Callable[[list[str]], bool]
    """Is given a line's cells as keys."""

    def header_in(self, line: str) -> Header | None:
        for delimiter in (*DELIMITERS, None) if re.search(self.sign, key_of(line)) else ():
            names = cells_of(line, delimiter)
            if self.is_header(keys := list(map(key_of, names))):
                return Header(delimiter, names, keys)
        return None

    def are_in(self, content: Content) -> bool:
        head = printed_head(content)
        return bool(re.search(self.sign, key_of(head))) and any(map(self.header_in, head.split("\n")))

    def lines_under(self, lines: Iterable[tuple[int, str]]) -> Iterator[tuple[Header, int, str]]:
        """Yields each line that is not blank or a ruler, with the last header above it."""
        header = None
        for number, line in lines:
            if found := self.header_in(line):
                header = found
            elif header and line.strip('-+|,;\t "'):
                yield header, number, line


def cells_of(line: str, delimiter: str | None) -> list[str]:
    return re.split(r"\s{2,}", line) if delimiter is None else split_row(line.strip("|"), delimiter) or []
