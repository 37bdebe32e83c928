"""The readers of tools that print their results. A script may run several into one log, and then all are read."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from hwassets.base.content import Content
from hwassets.base.readers import Notes, Reader
from hwassets.gemm.readers import blas_bench, ck_profiler, cutlass, products
from hwassets.gemm.rows.records import Record

_Records = Callable[[Content, Notes], Iterable[Record]]


class _Tool(NamedTuple):
    name: str
    mark: bytes
    """What a log holds if it has any of the tool's results."""
    records: _Records


_HIPBLASLT = _Tool("hipblaslt-bench", b",hipblaslt-Gflops", partial(blas_bench.records, library="hipblaslt"))
_ROCBLAS = _Tool("rocblas-bench", b",rocblas-Gflops", partial(blas_bench.records, library="rocblas"))
_CK = _Tool("ckProfiler or a CK example", b" TFlops, ", ck_profiler.records)
_CUTLASS = _Tool("the CUTLASS profiler", b"OperationKind", cutlass.printed_records)
_TOOLS = (_HIPBLASLT, _ROCBLAS, _CK, _CUTLASS)


def tools_in(block: bytes) -> list[str]:
    return [tool.name for tool in _TOOLS if tool.mark in block]


def _reader(kind: str, tool: _Tool, recognise: Callable[[Content], bool], own: _Records | None = None) -> Reader:
    def records(content: Content, notes: Notes) -> Iterator[Record]:
        found = {name for block in content.text_blocks() for name in tools_in(block)} - {tool.name}
        if own and not found:
            return iter(own(content, notes))
        present = [other for other in _TOOLS if other is tool or other.name in found]
        return itertools.chain.from_iterable(other.records(content, notes) for other in present)

    return products.tool_reader(kind, 3, f"the output of {tool.name}", recognise, records)


LOG_READERS = (
    _reader("hipblaslt_bench", _HIPBLASLT, partial(blas_bench.recognise, library="hipblaslt")),
    _reader("rocblas_bench", _ROCBLAS, partial(blas_bench.recognise, library="rocblas")),
    _reader("ck_profiler", _CK, ck_profiler.recognise),
    _reader("cutlass_profiler", _CUTLASS, cutlass.recognise, cutlass.records),
)
