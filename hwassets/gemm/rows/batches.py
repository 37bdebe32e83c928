"""Builds `gemm_runs` batches from records, the same way for every format.

A sweep repeats a few thousand kernels over a few hundred shapes. So a row is held as two ids and its figures, and
everything else is worked out once for each distinct kernel and context.
"""

import itertools
import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hwassets.base.readers import Batch, Notes
from hwassets.gemm.rows import timing
from hwassets.gemm.rows.kernel_names import Kernel, parse_kernel_name
from hwassets.gemm.rows.records import BYTES, Context, Record, dtype_name
from hwassets.gemm.rows.work import with_work
from hwassets.gemm.tables import GEMM_RUNS

K = TypeVar("K", bound=Hashable)
Rows = NDArray[np.void]

ROW = np.dtype(
    [("line", "i8"), ("kernel", "i4"), ("context", "i4"), ("latency", "f8"), ("tflops", "f8"), ("gbs", "f8")]
)
BATCH_ROWS = 65_536

_OUTPUT_DTYPE = {"fp8": "fp16", "bf8": "fp16", "fp16": "fp16", "bf16": "bf16", "fp32": "fp32", "fp64": "fp64"}
_TYPES = {f.name: pa.dictionary(pa.int32(), f.type) if f.type == pa.string() else f.type for f in GEMM_RUNS.schema}
_NAME_COLUMNS = ("kernel_name", *Kernel._fields[Kernel._fields.index("pipeline") :])
_CONTEXT_COLUMNS = tuple(
    name
    for name in Context._fields
    if name in GEMM_RUNS.names and name not in ("invalid_reason", "caveat", "parameters", "labels")
)


class Ids(dict[K, int], Generic[K]):
    """Gives each distinct value the next number."""

    def __init__(self) -> None:
        self.seen: list[K] = []

    def __missing__(self, value: K) -> int:
        self[value] = len(self.seen)
        self.seen.append(value)
        return self[value]


class ManyRecords(NamedTuple):
    """Records by columns. Each row's kernel and context are places in the lists."""

    rows: Rows
    kernel_names: list[str | None]
    contexts: list[Context]


class RowBuilder:
    def __init__(self, reads_names: bool = True) -> None:
        """Without `reads_names`, the kernels are not CK Tile's, and each context gives its tile and parameters."""
        self._reads_names = reads_names
        self.kernels: Ids[str | None] = Ids()
        self.contexts: Ids[Context] = Ids()
        self._families: Ids[Kernel] = Ids()
        self._family_of: list[int] = []
        self._kernel_columns: pa.Table | None = None
        self._total = self._invalid = self._doubted = 0

    def pack(self, records: Iterable[Record]) -> Rows:
        return np.array([(r.line, self.kernels[r.kernel_name], self.contexts[r.context], *r[3:]) for r in records], ROW)

    def repack(self, many: ManyRecords) -> Rows:
        rows = many.rows.copy()
        rows["kernel"] = np.array([self.kernels[name] for name in many.kernel_names])[rows["kernel"]]
        rows["context"] = np.array([self.contexts[context] for context in many.contexts])[rows["context"]]
        return rows

    def build(self, rows: Rows) -> pa.Table:
        kernels = self._kernel_table()
        family = np.array(self._family_of)[rows["kernel"]]
        pairs, which = distinct_pairs(rows["context"], family)
        stated = [self._resolve(self.contexts.seen[c], self._families.seen[f]) for c, f in pairs]
        work = np.array([_work(context) for context in stated]).reshape(-1, 3)
        contexts = list(map(with_work, stated))
        shared = _columns(_CONTEXT_COLUMNS, contexts)
        shared["config"] = _column("config", [config_name(c.op_type, c.dtype, c.layout) for c in contexts])
        shared["bytes_moved"] = _column("bytes_moved", [int(size) if size < 2**63 else None for size in work[:, 1]])
        if not self._reads_names:
            tiles = zip(*(context.tile or (None,) * 3 for context in contexts), strict=True)
            shared |= {f"tile_{axis}": _column(f"tile_{axis}", sizes) for axis, sizes in zip("mnk", tiles, strict=True)}
            shared["parameters"] = _column("parameters", [list(c.parameters or ()) or None for c in contexts])
            shared["labels"] = _column("labels", [list(c.labels or ()) or None for c in contexts])
        parts = (kernels.take(np.ascontiguousarray(rows["kernel"])), pa.table(shared).take(which))
        columns = {name: column for part in parts for name, column in zip(part.column_names, part.columns, strict=True)}
        columns |= self._judge(rows, contexts, which, work)
        return pa.table({name: columns[name] for name in GEMM_RUNS.names if name in columns})

    def summarise(self, notes: Notes) -> None:
        if self._invalid:
            notes.warn(f"{self._invalid:,} of its {self._total:,} rows are invalid; see gemm_runs.invalid_reason")
        if self._doubted:
            notes.warn(f"{self._doubted:,} of its {self._total:,} rows have a caveat; see gemm_runs.caveat")

    def _kernel_table(self) -> pa.Table:
        new = tuple(self.kernels.seen[len(self._family_of) :])
        if new or self._kernel_columns is None:
            families, columns = _describe_kernels(new, self._reads_names)
            self._family_of += map(self._families.__getitem__, families)
            known = self._kernel_columns
            self._kernel_columns = columns if known is None else pa.concat_tables([known, columns]).combine_chunks()
        return self._kernel_columns

    def _resolve(self, context: Context, kernel: Kernel) -> Context:
        """Fills what the record leaves open from the kernel's name."""
        usual = "batched_gemm" if context.batch_count else "gemm_universal" if kernel.known else None
        op_type = kernel.op_type or context.op_type or usual
        if context.work and (context.op_type or "").startswith(kernel.op_type or ""):  # a finished row
            op_type = context.op_type
        layout = context.layout
        if kernel.layout and kernel.layout.startswith(layout or ""):  # multi-D names add a letter for D
            layout = kernel.layout
        return context._replace(
            op_type=op_type,
            dtype=context.dtype or dtype_name(kernel.dtype, "dtype"),
            layout=layout,
            sparse=context.sparse or kernel.sparse,
            split_k=context.split_k or kernel.split_k or (None if context.library else 1),
        )

    def _judge(self, rows: Rows, contexts: list[Context], which: NDArray[np.int32], work: Any) -> dict[str, pa.Array]:
        latency, tflops, bandwidth = (np.ascontiguousarray(rows[name]) for name in ("latency", "tflops", "gbs"))
        flops, size, slack = (work[:, index][which] for index in range(3))
        from_tuner = np.array([context.is_winner is not None for context in contexts])[which]
        steps = np.array([(c.latency_half_step_ms, c.tflops_half_step) for c in contexts], np.float64)
        half_steps = None if np.isnan(steps).all() else (steps[:, 0][which], steps[:, 1][which])
        found = timing.recover(latency, tflops, bandwidth, flops, size, slack, from_tuner, half_steps)
        reasons = _remarks([context.invalid_reason for context in contexts], which, timing.FAULTS, found.fault)
        valid = reasons.is_null().to_numpy(zero_copy_only=False)
        contradiction = np.where(found.contradictory & valid, 0, -1)
        caveats = _remarks([context.caveat for context in contexts], which, [timing.CONTRADICTION], contradiction)
        self._total += len(rows)
        self._invalid += len(rows) - reasons.null_count
        self._doubted += len(rows) - caveats.null_count
        unmeasured = (found.fault >= 0) & (found.fault < len(timing.FAULTS) - 1)
        timed = valid & (found.clock >= 0)
        return {
            "measured_tflops": _floats(tflops, ~unmeasured & ~found.lacks_rates),
            "latency_ms": _floats(latency, ~unmeasured),
            "bandwidth_gb_s": _floats(bandwidth, ~unmeasured & ~(found.lacks_rates & (bandwidth == 0))),
            "is_valid": pa.array(valid),
            "time_ms": _floats(found.time_ms, timed),
            "time_from": _coded(np.where(timed, found.clock, -1), timing.CLOCKS),
            "time_rel_error": _floats(found.rel_error, timed),
            "refined_tflops": _floats(found.tflops, valid),
            "invalid_reason": reasons,
            "caveat": caveats,
            "source_line": pa.array(np.ascontiguousarray(rows["line"])),
        }


def gemm_batches(records: Iterable[Record | ManyRecords], notes: Notes, reads_names: bool = True) -> Iterator[Batch]:
    """Turns records into rows of `gemm_runs`."""
    builder = RowBuilder(reads_names)
    for rows in _packed(builder, records):
        yield GEMM_RUNS, builder.build(rows)
        builder.contexts = Ids()  # a file with a new shape in every row would keep them all
    builder.summarise(notes)


def _packed(builder: RowBuilder, records: Iterable[Any]) -> Iterator[Rows]:
    for kind, alike in itertools.groupby(records, type):
        if kind is ManyRecords:
            yield from map(builder.repack, alike)
        else:
            while len(rows := builder.pack(itertools.islice(alike, BATCH_ROWS))):
                yield rows


def config_name(op_type: str | None, dtype: str | None, layout: str | None) -> str:
    return "-".join(part for part in (op_type or "unknown", dtype, layout) if part)


def distinct_pairs(left: NDArray[Any], right: NDArray[Any]) -> tuple[list[tuple[int, int]], NDArray[np.int32]]:
    """The distinct (left, right) pairs of two arrays of ids, and which of them each element is."""
    coded = pa.array(left.astype(np.int64) << 32 | right).dictionary_encode()
    return [divmod(pair, 2**32) for pair in coded.dictionary.to_pylist()], coded.indices.to_numpy()


@lru_cache(maxsize=8)  # the files of a sweep share their kernels
def _describe_kernels(names: tuple[str | None, ...], reads_names: bool) -> tuple[list[Kernel], pa.Table]:
    """What each name says about its problem, and the columns that it gives."""
    kernels = list(map(parse_kernel_name if reads_names else Kernel, names))
    return [Kernel(None, *kernel[1:7]) for kernel in kernels], pa.table(_columns(_NAME_COLUMNS, kernels))


def _work(context: Context) -> tuple[float, float, float]:
    """The FLOPs, the bytes, and the relative doubt about the FLOPs. NaN where the shape does not give them."""
    m, n, k, op_type = context.m, context.n, context.k, context.op_type or ""
    batch = context.batch_count or (None if "batched" in op_type else 1)
    if not (m and n and k and batch) or "grouped" in op_type or "contraction" in op_type:
        return math.nan, math.nan, 0.0
    if "multi" in op_type:  # each D tensor adds M·N FLOPs, or M·N times its element size, by version
        return 2.0 * batch * m * n * k, math.nan, 4 / k
    dtypes = (
        context.dtype,
        context.dtype_b or context.dtype,
        context.dtype_c or _OUTPUT_DTYPE.get(context.dtype or ""),
    )
    a, b, c = (float(BYTES.get(dtype or "", math.nan)) for dtype in dtypes)
    return flops_of(context), batch * (a * m * k + b * n * k + c * m * n), context.extra_flops or 0.0


def flops_of(context: Context) -> float:
    """The FLOPs of a plain or batched product. One complex multiply-add is four real ones."""
    sizes = (*context[:3], context.batch_count or 1)
    return (8.0 if (context.dtype or "").startswith("complex") else 2.0) * math.prod(size or 0 for size in sizes)


def _column(name: str, values: Sequence[object]) -> pa.Array:
    return pa.array(values, _TYPES[name])


def _columns(names: Sequence[str], items: Sequence[Context] | Sequence[Kernel]) -> dict[str, pa.Array]:
    return {name: _column(name, [getattr(item, name) for item in items]) for name in names}


def _floats(values: timing.Floats, keep: NDArray[np.bool_]) -> pa.Array:
    return _masked(pa.float64(), values, keep & np.isfinite(values))


def _masked(arrow_type: pa.DataType, values: NDArray[Any], keep: NDArray[np.bool_]) -> pa.Array:
    buffers = [pa.py_buffer(np.packbits(keep, bitorder="little")), pa.py_buffer(values)]
    return pa.Array.from_buffers(arrow_type, len(values), buffers)


def _coded(codes: NDArray[Any], words: Sequence[str]) -> pa.Array:
    indices = _masked(pa.int32(), codes.astype(np.int32), codes >= 0)
    return pa.DictionaryArray.from_arrays(indices, pa.array(words, pa.string()), safe=False)


def _remarks(stated: list[str | None], which: NDArray[np.int32], found: Sequence[str], codes: NDArray[Any]) -> pa.Array:
    """Returns each row's remark: the one that the file states, else the one found from its figures."""
    words: Ids[str] = Ids()
    for word in found:
        words[word]
    own = np.array([-1 if word is None else words[word] for word in stated], np.int32)[which]
    return _coded(np.where(own >= 0, own, codes), words.seen)
