"""Says why a file of GEMM results is not read: a tool's output has lost its form, or a table lacks a column."""

import re

from hwassets.base.content import Content
from hwassets.base.delimited import missing_column
from hwassets.gemm.readers import aiter, plain_table
from hwassets.gemm.readers.cktile import csv_results

_TOOLS = {
    "hipblaslt-bench": re.compile(r"hipblaslt-Gflops|hipBLASLt version:"),
    "rocblas-bench": re.compile(r"rocblas-Gflops"),
    "the CUTLASS profiler": re.compile(r"Provider\W{1,3}OperationKind|Provider: CUTLASS"),
}


def name_other_tool(content: Content) -> str | None:
    for tool, sign in _TOOLS.items():
        if sign.search(content.text_head):
            return f"it looks like the output of {tool}, but holds no result in the form that the tool prints"
    return None


def name_missing_column(content: Content) -> str | None:
    for columns in (*csv_results.COLUMNS.values(), aiter.COLUMNS):
        if column := missing_column(content, columns):
            return f"it looks like a table of GEMM results, but has no column {column!r}"
    return plain_table.near_miss(content)
