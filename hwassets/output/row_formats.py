"""Writes rows as an aligned table, CSV, JSON, Markdown or LaTeX."""

import csv
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from hwassets.output import latex, markdown
from hwassets.output.json_values import json_value
from hwassets.output.printing import table_lines

_BLOCK_ROWS = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def write_rows(names: Sequence[str], rows: Iterator[Sequence[object]], form: str, out: TextIO) -> None:
    if form == "csv":
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(map(_csv_cell, names))
        writer.writerows(map(_csv_cell, row) for row in rows)
    elif form == "json":
        opening = "["
        for row in rows:
            out.write(f"{opening}{json.dumps(json_value(dict(zip(names, row, strict=True))))}")
            opening = ",\n"
        out.write("[]\n" if opening == "[" else "]\n")
    elif form in ("markdown", "latex"):
        out.write("\n".join((markdown.table if form == "markdown" else latex.table)(names, rows)) + "\n")
    else:
        # Columns are aligned in blocks, each with a header, so that a long result is never held whole.
        out.write("\n".join(table_lines(names, itertools.islice(rows, _BLOCK_ROWS))) + "\n")
        while block := list(itertools.islice(rows, _BLOCK_ROWS)):
            out.write("\n" + "\n".join(table_lines(names, block)) + "\n")


def write_records(records: Sequence[Mapping[str, object]], form: str, out: TextIO) -> None:
    """Writes rows that all have the same keys."""
    write_rows(list(records[0]) if records else [], (list(record.values()) for record in records), form, out)


def save_records(records: Sequence[Mapping[str, object]], form: str, path: Path) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        write_records(records, form, file)
    return path


def _csv_cell(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, dict | list):
        return json.dumps(json_value(value))
    # A spreadsheet would run it as a formula.
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith(_FORMULA_STARTS)):
        value = f"'{value}"
    return value.replace("\r\n", "\n").replace("\r", "\n") if isinstance(value, str) else value
