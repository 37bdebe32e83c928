"""Writes users' text into GitHub's Markdown so that it stays text."""

import itertools
import re
from collections.abc import Iterable, Sequence

from hwassets.base.text import printable
from hwassets.output.printing import number_columns, shown

# An underscore inside a word means nothing, and kernels' names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
_LINKING = re.compile(r"[@#]|:(?=[^\s\d]|\d+:(?!\d))|(?<=www)\.")
_WORD_JOINER = "\u2060"
_COMMENT_BYTES = 65_000  # GitHub takes 65,536 characters, and a script may add a line of its own
_CUT = "\nThe rest is too long for a comment; `--format json` has it all.\n"


def text(value: object) -> str:
    """An invisible character keeps @name, #12, :emoji: and addresses from becoming mentions and links."""
    line = printable(" ".join(str(value).split()))
    return _LINKING.sub(rf"\g<0>{_WORD_JOINER}", _MARKUP.sub(r"\\\g<0>", line))


def text_with_code(sentence: str) -> str:
    """Takes a sentence that has its commands between backticks."""
    first, *rest = re.split(r"( ?`[^`\n]+` ?)", sentence)
    return text(first) + "".join(text(part) if place % 2 else printable(part) for place, part in enumerate(rest))


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    rows = list(rows)
    cells = [
        map(text, names),
        ("---:" if is_number else "---" for is_number in number_columns(len(names), rows)),
        *(("" if cell is None else text(shown(cell)) for cell in row) for row in rows),
    ]
    return [f"| {' | '.join(row)} |" for row in cells]


def fits_a_comment(lines: Sequence[str]) -> bool:
    return _size(lines) <= _COMMENT_BYTES


def as_comment(lines: Sequence[str], ending: Sequence[str] = ()) -> list[str]:
    """Returns as many of the lines as fit into a comment on GitHub, and then the ending."""
    if fits_a_comment([*lines, *ending]):
        return [*lines, *ending]
    room = _COMMENT_BYTES - _size([_CUT, *ending])
    sizes = itertools.accumulate(_size([line]) for line in lines)
    return [*(line for line, size in zip(lines, sizes, strict=True) if size <= room), _CUT, *ending]


def _size(lines: Sequence[str]) -> int:
    return sum(len(line.encode()) + 1 for line in lines)
