"""Reads ckProfiler and Composable Kernel's examples.

Most of their `Perf:` lines have no shape. It is in the tensors' lines above, in the `Best Perf` line below, or in an
echoed command. A line gets such a shape only if its time and rate fit it.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.errors import BadRecord
from hwassets.base.readers import Notes
from hwassets.base.values import to_name
from hwassets.gemm.readers import ck_options, products
from hwassets.gemm.rows.records import BYTES, Context, Record, figure, is_on

_SIGN = re.compile(r" ms, \S{1,32} TFlops, |a_(?:g_)?m_k: dim \d, lengths")
_START = re.compile(r"Best Perf|Perf:|Run ([A-Za-z][\w ]{0,40}?) kernel with")
_FIGURES = re.compile(r"([^\s:]{1,32}) ms, (\S{1,32}) TFlops, (\S{1,32}) GB/s,? *(.*)")
_SIZES = r"\{ *(\d{1,15}(?:, *\d{1,15}){0,3}) *\}"
_TENSOR = re.compile(rf"\b([a-e]\d?)_(?:g_)?[mk]_[kn]: dim [23], lengths {_SIZES}, strides {_SIZES}")
_FIELD = re.compile(r"\b(\w{1,30}) ?= *(\w{1,30})")
_PROFILER = re.compile(r"ckProfiler +(\w{0,30}gemm\w{0,40}) +(\d{1,2})\b")
_PROFILED_SHAPE = re.compile(r"ckProfiler +gemm +\d +([0-3])(?: +\d{1,9}){4} +(\d{1,9}) +(\d{1,9}) +(\d{1,9})")
_EXAMPLE = re.compile(r"\bexample_gemm_(?:xdl|dl|wmma|dpp)_(fp16|bf16|fp32|fp64|int8|fp8)(?![a-z0-9])")
_LAUNCH = re.compile(r"Launching kernel with args: *(?!grid:)([^\s,]+)")
_KBATCH = re.compile(r", KBatch (\d{1,6})$")
_WRONG_OUTPUT = re.compile(r"Incorrect results|number of errors: [1-9]|verification result is: ?fail")
_DOUBTED = "a kernel of this run gave a wrong output, and the file does not say which"


@dataclass(frozen=True)
class _Line:
    number: int
    example: str | None
    """What a CK Tile example calls its kernel, such as Flatmm."""
    is_best: bool
    name: str | None
    said: Context
    figures: tuple[float, float, float]


@dataclass
class _Run:
    """What one process printed."""

    command: Context = field(default_factory=Context)
    tensors: dict[str, tuple[list[int], str]] = field(default_factory=dict)
    lines: list[_Line] = field(default_factory=list)
    is_doubted: bool = False

    @property
    def by_tensors(self) -> Context:
        first, second, output = (
            self.tensors.get(name) or self.tensors.get(other) for name, other in (("a", "a0"), ("b", "b0"), ("c", "e"))
        )
        if not (first and second):
            return Context()
        a, b, layout = first[0], second[0], output and first[1] + second[1] + output[1]
        return Context(a[-2], b[-1], a[-1], layout=layout, batch_count=a[0] if len(a) == 3 else None)


def _said(words: str) -> Context:
    fields = {name.lower().replace("_", ""): value for name, value in _FIELD.findall(words)}

    def count(*names: str) -> int | None:
        return next((int(fields[name]) for name in names if re.fullmatch(r"\d{1,15}", fields.get(name, ""))), None)

    def dtype(name: str) -> str | None:
        return None if fields.get(name) == "unknown" else products.type_name(fields.get(name))

    letters = [fields.get(f"{matrix}layout", "")[:1].lower() for matrix in "abc"]
    return Context(
        *(count("m"), count("n"), count("k"), count("kbatch")),
        dtype=dtype("atype"),
        dtype_b=dtype("btype"),
        dtype_c=dtype("ctype") or dtype("datatype"),
        layout=f"{letters[0]}{letters[1]}{letters[2] or 'r'}" if {*letters[:2]} <= {"r", "c"} else None,
        batch_count=count("batchcount"),
        sparse=is_on(fields.get("structuredsparsity")) or None,
        options=ck_options.of_fields(fields),
    )


def _line(number: int, line: str, start: re.Match[str], launched: str | None) -> _Line:
    found = _FIGURES.search(line, start.end())
    if found is None:
        raise BadRecord("the line lacks its time, TFlops or GB/s")
    said, name = _said(line[start.end() : found.start()]), found[4].strip(" ,")
    if parts := _KBATCH.search(name):
        said, name = said._replace(split_k=int(parts[1])), name[: parts.start()]
    latency, tflops, bandwidth = (figure(found[index], "a figure") for index in (1, 2, 3))
    return _Line(number, start[1], start[0] == "Best Perf", name or launched, said, (latency, tflops, bandwidth))


def _runs(content: Content, notes: Notes) -> Iterator[_Run]:
    run, launched = _Run(), None
    for number, line in content.lines():
        command, tensor = _command(line), _TENSOR.search(line)
        start = _START.search(line) if " ms" in line or not line.endswith("\n") else None
        is_over = run.lines and (run.lines[-1].is_best or run.lines[-1].example) and start
        if command or is_over or (tensor and (run.lines or (tensor[1] in ("a", "a0") and tensor[1] in run.tensors))):
            yield run
            run = _Run(command or Context())
        try:
            if text.is_unreadable(line):
                raise BadRecord(text.UNREADABLE_LINE)
            if start:
                run.lines.append(_line(number, line, start, launched))
                launched = None
            elif tensor:
                lengths, strides = ([int(size) for size in re.findall(r"\d+", part)] for part in tensor.groups()[1:])
                if len(lengths) == len(strides) > 1:
                    run.tensors[tensor[1]] = lengths, "r" if strides[-1] == 1 else "c"
            elif launch := _LAUNCH.search(line):
                launched = launch[1]
        except BadRecord as error:
            notes.problem(number, str(error))
        run.is_doubted |= _WRONG_OUTPUT.search(line) is not None
    yield run


def _command(line: str) -> Context | None:
    if found := _PROFILER.search(line):
        command = ck_options.of_command(found[1], int(found[2]))
        if shape := _PROFILED_SHAPE.search(line):
            layout = ("rrr", "rcr", "crr", "ccr")[int(shape[1])]
            return command._replace(m=int(shape[2]), n=int(shape[3]), k=int(shape[4]), layout=layout)
        return command
    if found := _EXAMPLE.search(line):
        return Context(dtype_c=found[1])
    return None


def _shape(run: _Run, line: _Line) -> Context:
    latency, tflops, _ = line.figures
    is_timed = 0 < latency * tflops < math.inf
    best = run.lines[-1].said._replace(split_k=None) if run.lines[-1].is_best else Context()
    around = [shape for shape in (run.by_tensors, best, run.command) if shape.m and shape.n and shape.k]
    fitting = [shape for shape in around if not is_timed or products.fits(shape, latency, tflops)]
    context = line.said
    for shape in fitting:
        if context.m is None or shape[:3] == context[:3]:
            context = context.over(shape)
    if not (context.m and context.n and context.k):
        if "Grouped" in (line.name or line.example or ""):
            raise BadRecord("it is a grouped GEMM, whose figures are sums over groups and have no single shape")
        raise BadRecord("no line gives an M, N and K that fit its figures: it is no GEMM, or those lines were cut off")
    return context if run.command.m else context.over(run.command)


def _with_input_type(context: Context, line: _Line) -> Context:
    """The tools name only C's type. It is A's and B's too if the bytes that the line counts agree."""
    m, n, k = (size or 0 for size in context[:3])
    size = BYTES.get(context.dtype_c or "", math.nan) * (m * k + k * n + m * n) * (context.batch_count or 1)
    counted = line.figures[0] * line.figures[2] * 1e6
    is_same = math.isclose(size, counted, rel_tol=1e-3) or not 0 < counted < math.inf
    return context._replace(dtype=context.dtype_c) if context.dtype is None and is_same else context


def _record(run: _Run, line: _Line) -> Record:
    example = line.example and "_".join(line.example.lower().split())
    name = to_name(line.name or example or "best", "the kernel's name")
    context = _shape(run, line)
    context = _with_input_type(context, line)._replace(
        library="cktile" if example else "ck",
        tile=products.tile_in(name),
        latency_half_step_ms=products.six_digits(line.figures[0]),
        is_winner=(line.is_best and len(run.lines) == 1) or None,
        caveat=_DOUBTED if run.is_doubted else None,
        options=ck_options.with_fusion(context.options, run.tensors, name),
    )
    operation = f"cktile_example_{example.replace('batched_', '')}" if example else "ck_gemm"
    return Record(line.number, name, products.product(context, operation), *line.figures)


def records(content: Content, notes: Notes) -> Iterator[Record]:
    for run in _runs(content, notes):
        listed = {line.name for line in run.lines if not line.is_best}
        for line in run.lines:
            if line.is_best and listed and line.name in (None, *listed):  # it repeats a line above
                continue
            try:
                yield _record(run, line)
            except BadRecord as error:
                notes.problem(line.number, str(error))


def recognise(content: Content) -> bool:
    return _SIGN.search(content.text_head) is not None
