"""Reads the JSON that `generate_benchmark_data.py` and `gemm_benchmark.py --json` write."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord
from hwassets.base.json_records import JsonText, starts_like_json
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import to_bool, to_name, to_time
from hwassets.gemm.rows.batches import gemm_batches
from hwassets.gemm.rows.records import Context, Record, dtype_name, figure, layout_name, problem_context, shape_of
from hwassets.gemm.tables import GEMM_RUNS

_BENCHMARK_SECTIONS = ("benchmark_metadata", "performance_summary", "best_kernels_by_problem")


def _has_key(content: Content, *keys: str) -> bool:
    return starts_like_json(content) and any(f'"{key}"' in content.text_head for key in keys)


def _metadata(document: JsonText, key: str, notes: Notes) -> Context:
    metadata = document.value(key)
    if not isinstance(metadata, dict):
        return Context()
    fields: dict[str, Any] = {}
    for name, field, convert in (
        ("dtype", "dtype", dtype_name),
        ("layout", "layout", layout_name),
        ("timestamp", "measured_at", to_time),
    ):
        try:
            fields[field] = None if metadata.get(name) is None else convert(metadata[name], name)
        except BadRecord as error:
            notes.warn(f"a part of its {key} is ignored: {error}")
    return Context(**fields)


def _read_structured(content: Content, notes: Notes) -> Iterator[Batch]:
    document = JsonText(content)
    metadata = _metadata(document, "metadata", notes)
    if document.text.lstrip().startswith("["):
        notes.warn(
            "it is the partial list of an unfinished sweep; forget it once the full file is in, which repeats it"
        )

    def parse(line: int, fields: dict[str, Any]) -> Record:
        # `is_valid: true` proves nothing: real files have it beside figures that are all zero.
        reason = None
        if fields.get("error"):
            reason = f"the benchmark failed: {fields['error']!s:.200}".encode(errors="replace").decode()
        elif not to_bool(fields.get("is_valid", True), "is_valid") and not _too_fast_to_print(fields):
            reason = "the file marks it invalid"
        return Record(
            line,
            to_name(fields.get("kernel_name"), "kernel_name"),
            shape_of(fields)
            ._replace(invalid_reason=reason, batch_count=problem_context(fields).batch_count)
            .over(metadata),
            figure(fields.get("avg_time_ms"), "avg_time_ms"),
            figure(fields.get("tflops"), "tflops"),
        )

    yield from gemm_batches(document.records(("kernel_name", "avg_time_ms"), notes, parse), notes)
    document.check_whole(notes)


def finished_partials(folder: Path) -> list[Path]:
    """The partial lists that have their full file beside them."""
    return [p for p in folder.glob("*_partial.json") if p.with_name(p.name.replace("_partial.", ".")).is_file()]


def _too_fast_to_print(fields: dict[str, Any]) -> bool:
    return figure(fields.get("avg_time_ms"), "avg_time_ms") == 0 and figure(fields.get("tflops"), "tflops") > 0


def _read_benchmark(content: Content, notes: Notes) -> Iterator[Batch]:
    document = JsonText(content)
    metadata = _metadata(document, "benchmark_metadata", notes)

    def parse(line: int, fields: dict[str, Any]) -> Record:
        # `config` is not used: the tool assigns a name's three triples by size, not by position.
        problem, result = fields.get("problem"), fields.get("perf_result")
        if not isinstance(problem, dict) or not isinstance(result, dict):
            raise BadRecord("the record has no `problem` or no `perf_result` object")
        return Record(
            line,
            to_name(fields.get("name"), "name"),
            problem_context(fields | problem).over(metadata),
            *(figure(result.get(key), key) for key in ("latency(ms)", "tflops(TFlops)", "bandwidth(GB/s)")),
        )

    start = document.find("kernel_results")
    if start is not None:
        # The other sections repeat the best results.
        stop = min(document.find(key, start) or len(document.text) for key in _BENCHMARK_SECTIONS)
        yield from gemm_batches(document.records(("perf_result",), notes, parse, (start, stop)), notes)
    document.check_whole(notes)


STRUCTURED_JSON = Reader(
    "cktile_structured_json",
    3,
    (GEMM_RUNS,),
    lambda content: (
        _has_key(content, "kernel_config", "avg_time_ms", "problem_sizes") and not _has_key(content, "perf_result")
    ),
    _read_structured,
)
BENCHMARK_JSON = Reader(
    "cktile_benchmark_json",
    3,
    (GEMM_RUNS,),
    lambda content: _has_key(content, "kernel_results", "benchmark_metadata"),
    _read_benchmark,
)
