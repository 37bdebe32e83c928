"""Reads hipblaslt-bench and rocblas-bench. Each prints a header of its own above every result."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.delimited import Row, column_key
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.readers import Notes
from hwassets.base.values import tidy_name, to_name
from hwassets.gemm.hardware.profiles import gfx_name
from hwassets.gemm.readers import blas_options, products
from hwassets.gemm.rows.records import Context, Record, counts, figures, is_on, shape_of

_GPU = re.compile(r"Device ID (\d{1,4}) :(.{0,100}?)(gfx\w+)")
_TARGET = re.compile(r"Query device success(?:.{0,100}Target device ID is (\d{1,4}))?")
_RELEASE = re.compile(r"hipBLASLt (?:git )?version: *(\S+)")
_RANK = re.compile(r"\[(\d{1,9})\]:?\s*(?:[a-z]\w*,.*)?$")
_SOLUTION = re.compile(r"--(Solution index|Solution name|kernel name): *(\S+)")
_ECHOED = re.compile(r"\s(?:-r|--(precision|[abcd]_type|compute_type|math_mode)) +(\w+)")
_SETTINGS = ("beta", "wgm", "rotating_buffer", "flush")
_PROBLEM = attrgetter("m", "n", "k", "batch_count", "layout", "dtype", "dtype_b", "dtype_c", "options")
_BY_PLACE = "choice_"
"""Starts the name of a solution of which only the place in the list is printed. sql/gemm/measurements.sql knows it."""
_DEFAULT_BIAS_TYPE = "non-supported type"
"""What hipblaslt-bench prints where it was given none."""
_ACTIVATION_FLOPS = 10
"""hipblaslt-bench adds up to so many for each output."""


@dataclass
class _Result:
    row: Row
    gpu: Context
    is_cut: bool
    rank: str | None
    is_winner: bool
    release: str | None
    solution: dict[str, str] = field(default_factory=dict)


class _Banner:
    """It lists every GPU of the host, and only some versions say which one is used."""

    def __init__(self) -> None:
        self.release: str | None = None
        self._target: str | None = None
        self._listed: dict[str, Context] = {}

    def hear(self, line: str) -> None:
        if release := _RELEASE.search(line):
            self.release = release[1]
        elif target := _TARGET.search(line):
            self._target, self._listed = target[1], {}
        elif gpu := _GPU.search(line):
            name, arch = tidy_name(gpu[2]), gfx_name(gpu[3])
            self._listed[gpu[1]] = Context(arch=arch, device=arch if name in (None, "AMD Radeon Graphics") else name)

    @property
    def gpu(self) -> Context:
        kinds = {gpu for index, gpu in self._listed.items() if self._target in (None, index)}
        return kinds.pop() if len(kinds) == 1 else Context()


def _echoed_cells(arguments: str) -> dict[str, str]:
    """The columns that a command of rocblas-bench gives, and that its result may lack."""
    said = {name or "precision": value for name, value in _ECHOED.findall(arguments)}
    if precision := said.pop("precision", None):
        said = dict.fromkeys(("a_type", "b_type", "c_type", "d_type", "compute_type"), precision) | said
    return {column_key(name): value for name, value in said.items()}


def _results(content: Content, library: str, notes: Notes) -> Iterator[_Result]:
    keys: list[str] = []
    echoed: dict[str, str] = {}
    banner, last, rank, is_winner, open_header = _Banner(), None, None, False, None
    for number, line in content.lines():
        cells = [cell.strip() for cell in line.split(",")]
        cells[0] = re.split(r"[\s:\]]", cells[0])[-1]  # a rank or a timestamp may stand before it
        if ranked := _RANK.search(line[:2000].rstrip()):
            rank = ranked[1]
        if text.is_unreadable(line):
            notes.problem(number, text.UNREADABLE_LINE)
        elif f"{library}-Gflops" in cells:
            if open_header:
                notes.problem(open_header, "no result follows this header")
            keys, open_header = list(map(column_key, cells)), number
        elif products.OTHER_TOOL.search(line):
            keys = []
        elif keys and len(cells) > len(keys) / 2 and len(cells) > 4:
            yield from filter(None, [last])
            last, open_header = None, None
            if len(cells) == len(keys):
                # With verification, an old version has a second `us`, which is the CPU's.
                row = Row(number, echoed | dict(reversed(list(zip(keys, cells, strict=True)))), {"": "."})
                last = _Result(row, banner.gpu, not line.endswith("\n"), rank, is_winner, banner.release)
            else:
                notes.problem(number, f"the row has {len(cells)} cells and the header has {len(keys)}")
            rank, echoed, is_winner = None, {}, False
        elif last and (said := _SOLUTION.search(line)):
            last.solution.setdefault(said[1], said[2])
        elif "rocblas-bench " in line:
            echoed = _echoed_cells(line.partition("rocblas-bench")[2]) if library == "rocblas" else {}
        else:
            is_winner |= line.rstrip().endswith("Winner:")
            banner.hear(line)
    if open_header:
        notes.problem(open_header, "no result follows this header")
    yield from filter(None, [last])


def _require_gemm(row: Row) -> None:
    function = row.text("function")
    if function and not re.search(r"gemm(?!t)|matmul", function):
        raise BadRecord(f"it is a result of {excerpt(function)}, which is no GEMM")
    if not {"transa", "transb", "m", "n", "k"}.issubset(row.cells):
        raise BadRecord("it lacks one of transA, transB, M, N and K, so its function is no GEMM")
    if row.count("grouped_gemm"):
        raise BadRecord("it is a grouped GEMM, which has no single shape")


def _context(result: _Result, library: str) -> Context:
    row = result.row
    is_complex = (row.text("alpha") or "").startswith("(")
    output = products.type_name(row.text("d_type") or row.text("c_type"))
    dtype = products.type_name(row.text("a_type")) or output
    activation = row.text("activation_type")
    context = shape_of(counts(row, "m", "n", "k"))._replace(
        layout=products.blas_layout(row.text("transA"), row.text("transB")),
        dtype=dtype or ("complex" if is_complex else None),
        dtype_b=products.type_name(row.text("b_type")),
        dtype_c=output,
        batch_count=row.count("batch_count"),
        split_k=row.count("splitK") or None,
        library=library,
    )
    options = blas_options.options_of(row, context)
    settings = {name: row.text(name) for name in _SETTINGS if is_on(row.text(name))}
    if options.bias and (bias_type := products.type_name(row.text("bias_type"))) not in (output, _DEFAULT_BIAS_TYPE):
        settings["bias_type"] = bias_type
    strides = products.strides_variant(context, tuple(counts(row, "lda", "ldb", "ldc").values()))
    return blas_options.judged(row, context._replace(options=options))._replace(
        variant=products.variant_of(settings, strides),
        extra_flops=_ACTIVATION_FLOPS / (2 * context.k) if activation and context.k else None,
    )


def _record(result: _Result, library: str) -> Record:
    row = result.row
    _require_gemm(row)
    microseconds, gflops, gib_s = figures(row, "us", f"{library}-Gflops", f"{library}-GB/s")
    latency_ms, tflops = round(microseconds / 1e3, 12), round(gflops / 1e3, 12)
    context = _context(result, library).over(result.gpu)
    if result.is_cut and not products.fits(context, latency_ms, tflops, 2e-5):
        raise BadRecord("the file ends inside this row")
    index = result.solution.get("Solution index") or row.text("soulution_index") or row.text("solution_index")
    name = result.solution.get("Solution name") or result.solution.get("kernel name")
    if library == "rocblas":
        name = (row.text("function") or "gemm").removeprefix("rocblas_")
    name = to_name(name or (f"solution_{index}" if index else f"{_BY_PLACE}{result.rank or 0}"), "the kernel's name")
    context = context._replace(
        tile=products.tile_in(name),
        parameters=(("solution_index", index),) if index else None,
        labels=((library, result.release),) if result.release else None,
        latency_half_step_ms=products.six_digits(latency_ms),
        is_winner=result.is_winner or None,
    )
    context = products.product(context, f"{library}_gemm")
    bandwidth = gib_s * products.GB_PER_GIB if library == "hipblaslt" else gib_s
    return Record(row.line, name, context, latency_ms, tflops, bandwidth)


@dataclass
class _Trial:
    """The solutions that one call of the tool lists for a problem."""

    records: list[Record]
    release: str | None

    @property
    def question(self) -> tuple[object, ...]:
        """All that the heuristic's pick depends on."""
        context = self.records[0].context
        return self.release, context.device, _PROBLEM(context), context.variant


def _trials(content: Content, notes: Notes, library: str) -> list[_Trial]:
    trials: list[_Trial] = []
    before, last_rank = None, 0
    for result in _results(content, library, notes):
        try:
            record = _record(result, library)
        except BadRecord as error:
            notes.problem(result.row.line, str(error))
            continue
        problem, rank = _PROBLEM(record.context), int(result.rank or 0)
        if result.is_winner and problem == before:
            pass  # it repeats the best of the solutions above
        elif problem == before and rank > last_rank:
            trials[-1].records.append(record)
        else:
            trials.append(_Trial([record], result.release))
        before, last_rank = None if result.is_winner else problem, rank
    return trials


def _usable_time(record: Record) -> float:
    return record.latency_ms if record.latency_ms > 0 and not record.context.invalid_reason else math.inf


def _with_winners(trials: list[_Trial]) -> Iterator[Record]:
    """Marks the result that stands for its shape, where the solutions cannot be followed from run to run.

    That is so for a list without names, whose order differs between processes, and for the heuristic's one pick.
    """
    tried: defaultdict[tuple[object, ...], set[str | None]] = defaultdict(set)
    for trial in trials:
        tried[trial.question].update(record.kernel_name for record in trial.records)
    for trial in trials:
        best = min(trial.records, key=_usable_time)
        is_pick = len(trial.records) == len(tried[trial.question]) == 1  # a script may try one index after another
        has_winner = is_pick or (best.kernel_name or "").startswith(_BY_PLACE)
        for record in trial.records:
            is_winner = has_winner and record is best
            yield record._replace(context=record.context._replace(is_winner=True)) if is_winner else record


def records(content: Content, notes: Notes, library: str) -> Iterator[Record]:
    trials = _trials(content, notes, library)
    return _with_winners(trials) if library == "hipblaslt" else (one for trial in trials for one in trial.records)


def recognise(content: Content, library: str) -> bool:
    return re.search(rf",\s*{library}-Gflops\s*,", content.text_head) is not None
