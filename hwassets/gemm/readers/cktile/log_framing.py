"""Finds a log's untouched records with array operations, which is what makes reading it fast.

A record has three opening braces: its own, the problem's and the result's. Cutting a block at every brace gives
pieces that Arrow can hash and match in place. Names and problems repeat, so each distinct one is checked once.
Whatever is not exactly as the tool prints it is left to `log_lines`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hwassets.base.errors import BadRecord
from hwassets.base.limits import MAX_NAME_LENGTH
from hwassets.gemm.rows.batches import ROW, RowBuilder, Rows
from hwassets.gemm.rows.records import Context, problem_context

Ints = NDArray[np.int64]

_LABELS = ('   "latency(ms)": ', '   "tflops(TFlops)": ', '   "bandwidth(GB/s)": ')
_RESULT = r"^\{\n" + r",\n".join(re.escape(label) + r"\d+\.\d+" for label in _LABELS) + r"\n\}\n"
_NAME = re.compile(rb'\{\n "name": "(\w{1,%d})",\n "problem": ' % MAX_NAME_LENGTH)
_FIELD = r'   "(\w+)":(?:"(\w+)"|(\d+|true|false))'
_PROBLEM = re.compile(rf'\{{\n(?:{_FIELD},\n){{3,60}}{_FIELD}\n\}},\n "perf_result": ', re.ASCII)
_LINES_OUTSIDE_PROBLEM = 7
_LONGEST_PROBLEM = 4096


@dataclass(frozen=True)
class Frames:
    rows: Rows
    """`line` holds the number of lines that each record takes."""
    starts: Ints
    ends: Ints


class _Checked(dict[bytes, int]):
    """The id of each piece seen so far, or -1 for one that is not as the tool prints it."""

    def __init__(self, check: Callable[[bytes], int]) -> None:
        self._check = check

    def __missing__(self, piece: bytes) -> int:
        found = self._check(piece)
        if found >= 0:
            self[piece] = found
        return found


class Framer:
    def __init__(self, builder: RowBuilder) -> None:
        self._builder = builder
        self._names = _Checked(self._kernel_id)
        self._problems = _Checked(self._context_id)

    def frame(self, block: bytes) -> Frames:
        data = np.frombuffer(block, np.uint8)
        cuts = np.append(np.flatnonzero(data == ord("{")), len(data)).astype(np.int32)
        results = 2 + np.flatnonzero(data.take(cuts[2:-1] + len('{\n   "'), mode="clip") == ord("l"))
        if not len(results):
            return Frames(np.empty(0, ROW), results, results)
        printed = _pieces(block, cuts).take(results)
        kernels, _ = _distinct(block, cuts, results - 2, self._names)
        contexts, problems = _distinct(block, cuts, results - 1, self._problems)
        whole = pc.match_substring_regex(printed, _RESULT).to_numpy(zero_copy_only=False)
        whole &= (kernels >= 0) & (contexts >= 0)
        if not whole.all():
            results, printed = results[whole], printed.filter(whole)
        rows = np.empty(len(results), ROW)
        if not len(results):
            return Frames(rows, results, results)
        rows["kernel"], rows["context"] = kernels[whole], contexts[whole]
        ends = cuts[results] + _read_figures(printed, rows)
        # collect_additional.sh filters out each record's last brace.
        closed = (ends + 1 < len(data)) & (data.take(ends, mode="clip") == ord("}"))
        closed &= data.take(ends + 1, mode="clip") == ord("\n")
        problem_lines = np.array([piece.count(b"\n") for piece in problems.dictionary.to_pylist()])
        rows["line"] = problem_lines[problems.indices.to_numpy()[whole]] + _LINES_OUTSIDE_PROBLEM + closed
        return Frames(rows, cuts[results - 2].astype(np.int64), ends + 2 * closed)

    def _kernel_id(self, piece: bytes) -> int:
        match = _NAME.fullmatch(piece)
        return self._builder.kernels[match[1].decode()] if match else -1

    def _context_id(self, piece: bytes) -> int:
        context = _problem(piece) if len(piece) < _LONGEST_PROBLEM else None
        return -1 if context is None else self._builder.contexts[context]


@lru_cache(maxsize=1024)
def _problem(piece: bytes) -> Context | None:
    text = piece.decode(errors="replace")
    if not _PROBLEM.fullmatch(text):
        return None
    pairs = [(key, quoted or bare) for key, quoted, bare in re.findall(_FIELD, text)]
    fields = dict(pairs)
    if len(fields) < len(pairs) or not {"m", "n", "k"} <= fields.keys():
        return None
    try:
        return problem_context(fields)
    except BadRecord:
        return None


def _pieces(data: object, cuts: NDArray[np.int32], keep: pa.Buffer | None = None) -> pa.Array:
    """The bytes between neighbouring cuts, without a copy."""
    return pa.Array.from_buffers(pa.binary(), len(cuts) - 1, [keep, pa.py_buffer(cuts), pa.py_buffer(data)])


def _distinct(block: bytes, cuts: NDArray[np.int32], chosen: Ints, ids: _Checked) -> tuple[Ints, pa.DictionaryArray]:
    keep = np.zeros(len(cuts) - 1, np.bool_)
    keep[chosen] = True
    coded = _pieces(block, cuts, pa.py_buffer(np.packbits(keep, bitorder="little"))).dictionary_encode().take(chosen)
    known = np.fromiter(map(ids.__getitem__, coded.dictionary.to_numpy(zero_copy_only=False)), np.int64)
    return known[coded.indices.to_numpy()], coded


def _read_figures(printed: pa.Array, rows: Rows) -> Ints:
    """Fills in the figures from pieces that match `_RESULT`. Gives the length of each match."""
    _, offsets, text = printed.buffers()
    starts = np.frombuffer(offsets, np.int32, len(printed))
    newlines = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
    first = np.searchsorted(newlines, starts)
    cuts = np.empty((len(printed), 6), np.int32)
    for index, label in enumerate(_LABELS):
        cuts[:, 2 * index] = newlines[first + index] + 1 + len(label)
        cuts[:, 2 * index + 1] = newlines[first + index + 1] - (index < 2)  # less the comma
    numbers = _pieces(text, cuts.ravel()).take(np.arange(0, cuts.size, 2)).cast(pa.float64()).to_numpy()
    rows["latency"], rows["tflops"], rows["gbs"] = numbers.reshape(-1, 3).T
    lengths: Ints = newlines[first + 4] + 1 - starts
    return lengths
