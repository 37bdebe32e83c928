"""Reads Matrix Market. SciPy's reader takes 1.5D+02 for 1.5, cuts fractions in integer files and doubles entries."""

import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.errors import Refusal, excerpt
from hwassets.base.readers import Notes
from hwassets.spmv.matrices import MAX_ENTRIES, MAX_SIDE, Matrix, in_order

BANNER = re.compile(r"\s*%%?MatrixMarket\b(.*)", re.IGNORECASE)
_VALUES = {"real": 1, "double": 1, "integer": 1, "unsigned-integer": 1, "complex": 2, "pattern": 0}
_MIRRORS: dict[str, Any] = {
    "general": None,
    "symmetric": np.positive,
    "skew-symmetric": np.negative,
    "hermitian": np.conj,
}
_FORTRAN = bytes.maketrans(b"Dd", b"ee")


@dataclass(frozen=True)
class _Header:
    dense: bool
    field: str
    symmetry: str
    shape: tuple[int, int]
    entries: int
    last_line: int
    collection_name: str | None


def read_matrix_market(content: Content, notes: Notes) -> Matrix:
    """Reads a Matrix Market file. Any damage refuses it, since part of a matrix is another matrix."""
    header = _header(content)
    width = _VALUES[header.field] + (0 if header.dense else 2)
    table = np.concatenate([np.empty((0, width)), *_blocks(content, header, width, notes)])
    if len(table) != header.entries:
        raise Refusal(f"its header promises {header.entries:,} entries, and it has {len(table):,}")
    rows, cols = _dense_places(header) if header.dense else (table[:, axis].astype(np.int64) - 1 for axis in (0, 1))
    values = table[:, -2] + 1j * table[:, -1] if header.field == "complex" else table[:, -1]
    rows, cols, values = in_order(
        rows, cols, np.ones(len(table)) if header.field == "pattern" else values, header.shape[1]
    )
    if len(values) < len(table):
        notes.warn(f"{len(table) - len(values):,} entries repeat another's place, and are added to it")
    if header.symmetry != "general":
        rows, cols, values = _mirrored(rows, cols, values, header)
    return Matrix(header.shape, rows, cols, values, len(table), header.field, header.symmetry, header.collection_name)


def _header(content: Content) -> _Header:
    banner = BANNER.match(content.text_head)
    words = banner[1].lower().split() if banner else []
    kinds = (("matrix",), ("coordinate", "array"), _VALUES, _MIRRORS)
    if len(words) != 4 or not all(word in kind for word, kind in zip(words, kinds, strict=True)):
        raise Refusal(f"its banner, {excerpt(' '.join(words))}, is not `matrix FORMAT FIELD SYMMETRY`")
    field = words[2].replace("double", "real").removeprefix("unsigned-")  # SciPy writes that for unsigned types
    dense, symmetry, name = words[1] == "array", words[3], None
    for number, line in content.lines():
        if line.strip() and not line.lstrip().startswith("%"):
            if not re.fullmatch(r"\s*[0-9]{1,18}" + r"\s+[0-9]{1,18}" * (1 if dense else 2) + r"\s*", line):
                raise Refusal(f"line {number}: {excerpt(line.strip())} is not the matrix's size")
            break
        if found := re.match(r"%+ *name: *([\w.+-]+/[\w.+-]+)\s*$", line):
            name = found[1]
    else:
        raise Refusal("it ends before the matrix's size")
    m, n, *listed = map(int, line.split())
    triangle = n * (n + (-1 if symmetry == "skew-symmetric" else 1)) // 2
    entries = listed[0] if listed else m * n if symmetry == "general" else triangle
    if not 0 < min(m, n) <= max(m, n) <= MAX_SIDE or entries > MAX_ENTRIES:
        raise Refusal(f"line {number}: a side must be from 1 to {MAX_SIDE:,}, and entries at most {MAX_ENTRIES:,}")
    if (symmetry != "general" and m != n) or (dense and field == "pattern"):
        raise Refusal(f"a {m} x {n} matrix cannot be {' '.join(words[1:])}")
    return _Header(dense, field, symmetry, (m, n), entries, number, name)


def _blocks(content: Content, header: _Header, width: int, notes: Notes) -> Iterator[Any]:
    done = 0
    for block in content.text_blocks():
        skipped = max(0, header.last_line - done)
        body = b"".join(block.split(b"\n", skipped)[skipped:])
        try:
            yield _entries(body, header, width)
        except ValueError:
            _name_line(body.split(b"\n"), done + skipped + 1, header, width)
        done += block.count(b"\n")
        if body.strip() and not body.endswith(b"\n"):
            notes.warn("its last line has no line end, so its last number may be cut")


def _entries(data: bytes, header: _Header, width: int) -> Any:
    if text.HOLE in data:
        raise ValueError(text.UNREADABLE_LINE)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # for a block of comments alone
        try:
            table = np.loadtxt(io.BytesIO(data.translate(_FORTRAN)), comments="%", ndmin=2, encoding="latin1")
        except ValueError:
            raise ValueError("it holds something that is not a number") from None
    if not len(table):
        return np.empty((0, width))
    if table.shape[1] != width:
        raise ValueError(f"an entry of a {header.field} matrix has {width} numbers")
    if not np.isfinite(table).all():
        raise ValueError("a value is inf or nan")
    places = table[:, :2]
    if not header.dense and ((places % 1).any() or places.min() < 1 or (places > header.shape).any()):
        raise ValueError(f"its place is outside the {header.shape[0]} x {header.shape[1]} matrix, counted from 1")
    if header.field == "integer" and (table % 1).any():
        raise ValueError("its value has a fraction, in a file that declares integers")
    return table


def _name_line(lines: list[bytes], first: int, header: _Header, width: int) -> None:
    """Raises Refusal for the first wrong line, found by halving."""
    try:
        _entries(b"\n".join(lines), header, width)
    except ValueError as error:
        if len(lines) == 1:
            raise Refusal(f"line {first}, {excerpt(lines[0].decode(errors='replace'))}: {error}") from error
        half = len(lines) // 2
        _name_line(lines[:half], first, header, width)
        _name_line(lines[half:], first + half, header, width)
        raise Refusal(f"lines {first} to {first + len(lines)}: {error}") from error


def _dense_places(header: _Header) -> tuple[Any, Any]:
    """Returns the places of a dense file's values: column by column, and only the lower triangle if mirrored."""
    if header.symmetry == "general":
        cols, rows = np.divmod(np.arange(header.entries), header.shape[0])
    else:
        cols, rows = np.triu_indices(header.shape[0], int(header.symmetry == "skew-symmetric"))
    return rows, cols


def _mirrored(rows: Any, cols: Any, values: Any, header: _Header) -> tuple[Any, Any, Any]:
    mirror, off = _MIRRORS[header.symmetry], rows != cols
    if (mirror(values[~off]) != values[~off]).any():
        raise Refusal(f"its diagonal is not that of a {header.symmetry} matrix")
    pairs = ((rows, cols[off]), (cols, rows[off]), (values, mirror(values[off])))
    rows, cols, values = map(np.concatenate, pairs)
    whole = in_order(rows, cols, values, header.shape[1])
    if len(whole[0]) < len(rows):
        raise Refusal(f"it is {header.symmetry}, but lists entries in both triangles; if it lists all, call it general")
    return whole
