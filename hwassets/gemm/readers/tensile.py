"""Reads Tensile's result CSV, which has a row for each problem and a column of GFLOPS for each kernel."""

import math
import re
from collections.abc import Iterator

from hwassets.base import limits
from hwassets.base.content import Content
from hwassets.base.errors import BadRecord
from hwassets.base.readers import Notes
from hwassets.base.values import to_count
from hwassets.gemm.readers import products
from hwassets.gemm.readers.tensile_names import problem_of
from hwassets.gemm.rows.batches import flops_of
from hwassets.gemm.rows.records import FAILED_VERIFICATION, NOT_PRINTED, Context, Record, figure

MAX_BYTES = 256 * limits.MIB

_SIGN = re.compile(r"^GFlops(PerCU)?, ?SizeI, ?SizeJ", re.MULTILINE)
_SKIPPED = "Tensile skipped it"


def _row(number: int, cells: dict[str, str], kernels: dict[str, Context]) -> list[Record]:
    m, n, batch, k = (to_count(cells[f"Size{axis}"], f"Size{axis}") for axis in "IJKL")
    strides = tuple(to_count(cells[name], name) if name in cells else None for name in ("LDA", "LDB", "LDC"))
    stated_flops, records = figure(cells.get("TotalFlops", 0), "TotalFlops"), []
    for name, kernel in kernels.items():
        if not cells[name]:
            continue
        gflops = figure(cells[name], "a kernel's GFLOPS")
        context = kernel._replace(m=m, n=n, k=k, batch_count=batch)
        context = context._replace(
            variant=products.strides_variant(context, strides),
            invalid_reason=_SKIPPED if gflops == 0 else FAILED_VERIFICATION if gflops == -1 else None,
            tflops_half_step=0.0005 if gflops.is_integer() else None,
        )
        if stated_flops and not math.isclose(stated_flops, flops_of(context), rel_tol=1e-4):
            raise BadRecord("its TotalFlops is not that of a GEMM of its sizes")
        context = products.product(context, "tensile_gemm")
        records.append(Record(number, name, context, NOT_PRINTED, round(gflops / 1e3, 12)))
    return records


def _records(content: Content, notes: Notes) -> Iterator[Record]:
    # A header of thousands of kernels is longer than the usual limit for a line.
    lines = content.whole(MAX_BYTES, "a result file of Tensile").decode(errors="replace").splitlines(keepends=True)
    header: list[str] = []
    kernels: dict[str, Context] = {}
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split(",")]
        try:
            if sign := _SIGN.match(line):
                header = []
                if sign[1]:
                    raise BadRecord("its figures are per compute unit, and it does not say how many the GPU has")
                if [cell for cell in cells if cell.startswith("Size")] != ["SizeI", "SizeJ", "SizeK", "SizeL"]:
                    raise BadRecord("its problems do not have the four sizes of a batched GEMM")
                kernels, header = {cell: problem_of(cell) for cell in cells if re.match("C[a-z]+_A", cell)}, cells
            elif header and any(cells):
                if len(cells) != len(header):
                    raise BadRecord(f"the row has {len(cells)} cells and the header has {len(header)}")
                if not line.endswith(("\n", "\r")):
                    notes.problem(number, "the line has no end, so its last cell may be cut and is left out")
                    cells[-1] = ""
                yield from _row(number, dict(zip(header, cells, strict=True)), kernels)
        except BadRecord as error:
            notes.problem(number, str(error))


def _recognise(content: Content) -> bool:
    return bool(_SIGN.search(content.text_head[:1024]))


TENSILE = products.tool_reader("tensile_csv", 2, "a result file of Tensile", _recognise, _records)
