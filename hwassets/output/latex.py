"""Writes rows as a LaTeX table in which users' text stays text. The document needs the package booktabs."""

import re
from collections.abc import Iterable, Sequence

from hwassets.base.text import printable
from hwassets.output.printing import number_columns, shown

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    # At the start of a row, the line break before it would take these as its options.
    | {"[": "{[}", "*": "{*}"}
)


def table(names: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    rows = list(rows)
    sides = "".join("r" if is_number else "l" for is_number in number_columns(len(names), rows))
    header, *body = (" & ".join(map(_cell, row)) + r" \\" for row in (names, *rows))
    return [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]


def _cell(value: object) -> str:
    text = "" if value is None else printable(" ".join(shown(value).split())).translate(_ESCAPES)
    if not isinstance(value, str) and text.startswith("-"):
        return f"$-${text[1:]}"
    return re.sub("-(?=-)", "-{}", text)  # two hyphens would become a dash
