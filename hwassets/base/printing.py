"""Results go to stdout and everything else to stderr. Users' text never reaches the terminal as control codes."""

import os
import re
import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


@contextmanager
def until_closed(stream: TextIO) -> Iterator[None]:
    """Ends the block quietly if the reader has gone, as `head` does. Later output is dropped, and the work goes on."""
    try:
        yield
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_out(text: str = "") -> None:
    with until_closed(sys.stdout):
        print(printable(text))


def print_err(text: str) -> None:
    with until_closed(sys.stderr):
        print(printable(text), file=sys.stderr)


def print_progress(text: str) -> None:
    """Leaves the line out if a pager has stopped reading, since the work that it describes may hold the host lock."""
    with suppress(OSError, ValueError):  # stderr may be no file
        if not select.select([], [sys.stderr], [], 0)[1]:
            return
    print_err(text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def for_devices(devices: Sequence[str]) -> str:
    return f" for {', '.join(devices)}" if devices else ""


def table_lines(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """Aligned columns, with numbers to the right. Nothing is cut."""
    import tabulate

    tabulate.MIN_PADDING = 0
    rows = list(rows)
    cells = [[printable(text).replace("\n", "\\n") for text in row] for row in (names, *(map(_shown, r) for r in rows))]
    sides = ["right" if all(_is_number(row[index]) for row in rows) else "left" for index in range(len(names))]
    table = tabulate.tabulate(
        cells[1:], cells[0], colalign=sides if rows else None, disable_numparse=True, preserve_whitespace=True
    )
    return table.split("\n")


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    print_out("\n".join(indent + line for line in table_lines(names, rows)))


def print_result(result: "DuckDBPyConnection", indent: str = "") -> None:
    print_table([column[0] for column in result.description], result.fetchall(), indent)


def _is_number(value: object) -> bool:
    return value is None or (hasattr(value, "__float__") and not isinstance(value, bool))


def _shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(float(f"{value:.12g}"))  # drops the noise of binary fractions
    return "NULL" if value is None else str(value)
