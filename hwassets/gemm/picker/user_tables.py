"""Reads the tables that a user brings: the candidates for a pick, and the shapes that a shortlist must cover."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from hwassets.base.content import Content
from hwassets.base.delimited import Row, read_rows
from hwassets.base.errors import BadRecord, Refusal, UsageError, excerpt
from hwassets.base.paths import require_file
from hwassets.base.readers import Notes
from hwassets.gemm.picker.kernels import Kernel
from hwassets.gemm.picker.shapes import Shape
from hwassets.gemm.readers.plain_table import problem_in, records_without_figures
from hwassets.gemm.rows.kernel_names import parse_kernel_name
from hwassets.gemm.rows.records import Context, dtype_name
from hwassets.gemm.rows.work import multiplied_type
from hwassets.output.printing import counted

T = TypeVar("T")
Warn = Callable[[str], None]

_WEIGHTS = ("count", "weight", "calls")
_LARGEST_WEIGHT = 1e30


class Entry(NamedTuple, Generic[T]):
    """What a row gives for a shape, and the type and layout that it is meant for, if it says."""

    shape: Shape
    value: T
    dtype: str | None
    layout: str | None

    def fits(self, dtype: str | None, layout: str | None) -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in ((self.dtype, dtype), (self.layout, layout)))


def read_candidates(path: Path, warn: Warn) -> list[Entry[Kernel]]:
    return _read(path, _candidates, warn)


def read_weights(path: Path, dtype: str | None, layout: str | None, warn: Warn) -> dict[Shape, float]:
    """Reads m, n, k and a count. Without that column each row counts once, so a log of calls will do."""
    weights: dict[Shape, float] = {}
    for shape, weight in fitting(path, _read(path, _weights, warn), dtype, layout, warn):
        if weight:
            weights[shape] = weights.get(shape, 0) + weight
    if not weights:
        raise UsageError(f"{path} is refused: every count in it is 0")
    return weights


def fitting(
    path: Path, entries: Sequence[Entry[T]], dtype: str | None, layout: str | None, warn: Warn
) -> list[tuple[Shape, T]]:
    """Leaves out the rows of another type or layout."""
    kept, own = [entry[:2] for entry in entries if entry.fits(dtype, layout)], " ".join(filter(None, (dtype, layout)))
    if not kept:
        raise UsageError(f"{path} has no row for {own}, the type and layout of this config")
    if len(kept) < len(entries):
        warn(f"{path}: left out {counted(len(entries) - len(kept), 'row')} of another type or layout than {own}")
    return kept


def _candidates(content: Content, notes: Notes) -> Iterator[Entry[Kernel]]:
    for record in records_without_figures(content, notes):
        context, named = record.context, parse_kernel_name(record.kernel_name)
        if context.invalid_reason:
            notes.warn(f"a row is left out where {context.invalid_reason}")
            continue
        tile = (size or None for size in context.tile or ())
        kernel = Kernel(named.kernel_name or "", context.split_k or named.split_k or 0, context.variant, *tile)
        dtype = multiplied_type(context) or dtype_name(named.dtype, "dtype")
        yield Entry(_shape(context), kernel, dtype, context.layout or named.layout)


def _weights(content: Content, notes: Notes) -> Iterator[Entry[float]]:
    def parse(row: Row) -> Entry[float]:
        columns, problem = [name for name in _WEIGHTS if name in row.cells], problem_in(row)
        if len(columns) > 1:
            raise Refusal(f"its columns {' and '.join(columns)} both give a weight; keep one")
        if not columns and (others := row.others({"m", "n", "k", "batch", "batchcount", "dtype", "layout"})):
            notes.warn(f"it has no column count, so each row counts once, and {excerpt(min(others))} is not used")
        weight = row.number(columns[0]) if columns else 1.0
        if weight is None or not 0 <= weight <= _LARGEST_WEIGHT:
            raise BadRecord(
                f"{columns[0]} is {excerpt(row.cells[columns[0]])}, not a number from 0 to {_LARGEST_WEIGHT:g}"
            )
        return Entry(_shape(problem), weight, problem.dtype, problem.layout)

    return read_rows(content, ("m", "n", "k"), notes, parse, _WEIGHTS)


def _shape(context: Context) -> Shape:
    return Shape(*(size or 1 for size in (*context[:3], context.batch_count)))


def _read(path: Path, rows: Callable[[Content, Notes], Iterator[T]], warn: Warn) -> list[T]:
    """A damaged row refuses the file, since an answer for the rest would look complete."""
    require_file(path)
    notes, content = Notes(), Content(path)
    try:
        found = list(rows(content, notes))
    except Refusal as error:
        raise UsageError(f"{path} is refused: {error}") from error
    for warning in notes.warnings:
        warn(f"{path}: {warning}")
    if notes.problems or content.cut_short or not found:
        cause = "its gzip stream is cut short" if content.cut_short else "it has no row to use"
        raise UsageError(f"{path} is refused: {notes.problems[0] if notes.problems else cause}")
    return found
