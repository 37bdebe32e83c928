"""Writes users' text into GitHub's Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence

from hwassets.base.printing import number_columns, printable, shown

# An underscore inside a word means nothing, and kernels' names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$!]|(?<![^\W_])_|_(?![^\W_])")
_LINKING = re.compile(r"[@#]|:(?=[^\s\d]|\d+:(?!\d))|(?<=www)\.")
_WORD_JOINER = "\u2060"


def text(value: object) -> str:
    """An invisible character keeps @name, #12, :emoji: and addresses from becoming mentions and links."""
    line = printable(" ".join(str(value).split()))
    return _LINKING.sub(rf"\g<0>{_WORD_JOINER}", _MARKUP.sub(r"\\\g<0>", line))


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    rows = list(rows)
    cells = [
        map(text, names),
        ("---:" if is_number else "---" for is_number in number_columns(len(names), rows)),
        *(("" if cell is None else text(shown(cell)) for cell in row) for row in rows),
    ]
    return [f"| {' | '.join(row)} |" for row in cells]
