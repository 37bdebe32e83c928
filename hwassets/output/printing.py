"""Results go to stdout and everything else to stderr. Users' text never reaches the terminal as control codes."""

import os
import select
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import TextIO

from hwassets.base.text import printable
from hwassets.output.figures import to_digits

WIDTH = 120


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


def print_warning(text: str) -> None:
    print_err(f"warning: {text}")


warn_once = cache(print_warning)


def print_progress(text: str) -> None:
    """Leaves the line out if a pager has stopped reading, since the work that it describes may hold the host lock."""
    with suppress(OSError, ValueError):  # stderr may be no file
        if not select.select([], [sys.stderr], [], 0)[1]:
            return
    print_err(text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Sequence[str], most: int, between: str = ", ") -> str:
    return between.join(items[:most]) + f" and {len(items) - most:,} more" * (len(items) > most)


def for_devices(devices: Sequence[str]) -> str:
    return f" for {', '.join(devices)}" if devices else ""


def table_lines(names: Sequence[str], rows: Iterable[Sequence[object]], missing: str = "NULL") -> list[str]:
    """Aligned columns, with numbers to the right. Nothing is cut."""
    import tabulate

    tabulate.MIN_PADDING = 0
    rows = list(rows)
    texts = ([missing if value is None else shown(value) for value in row] for row in rows)
    cells = [[printable(text).replace("\n", "\\n") for text in row] for row in (names, *texts)]
    sides = ["right" if is_number else "left" for is_number in number_columns(len(names), rows)]
    table = tabulate.tabulate(
        cells[1:], cells[0], colalign=sides if rows else None, disable_numparse=True, preserve_whitespace=True
    )
    return table.split("\n")


def print_table(names: Sequence[str], rows: Iterable[Sequence[object]], indent: str = "") -> None:
    print_out("\n".join(indent + line for line in table_lines(names, rows)))


def wrapped(text: str, indent: str = "") -> list[str]:
    """Breaks each line of the text so that it fits 120 columns. What is carried over is indented further."""
    import textwrap

    wrapper = textwrap.TextWrapper(WIDTH, indent, indent + "  ", break_on_hyphens=False)
    return [part for line in printable(text).split("\n") for part in wrapper.wrap(line)]


def number_columns(count: int, rows: Sequence[Sequence[object]]) -> list[bool]:
    return [all(_is_number(row[index]) for row in rows) for index in range(count)]


def _is_number(value: object) -> bool:
    return value is None or (hasattr(value, "__float__") and not isinstance(value, bool))


def shown(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(to_digits(value, 12))  # drops the noise of binary fractions
    return "NULL" if value is None else str(value)
