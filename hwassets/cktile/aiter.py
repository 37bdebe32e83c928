"""Reads aiter's tuned GEMM tables, which hold the winning kernel of each shape from several libraries."""

import re
from collections.abc import Iterator

from hwassets.base.content import Content
from hwassets.base.delimited import Row, find_header, read_rows
from hwassets.base.errors import Refusal
from hwassets.base.hardware import gfx_name
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import to_name
from hwassets.cktile.csv_results import counts, figures
from hwassets.cktile.records import Record, dtype_name, optional_name, shape_of
from hwassets.cktile.rows import gemm_batches
from hwassets.cktile.tables import GEMM_RUNS

COLUMNS = ("M", "N", "K", "us", "kernelName")
_FAMILY = re.compile(r"a\d+w\d+(?:_blockscale|_bpreshuffle|_rowwise)*")
_DOUBTFUL_ERROR_RATIO = 0.05


def _recognise(content: Content) -> bool:
    header = find_header(content, COLUMNS)
    if header and "b" in header.keys:
        raise Refusal("it is aiter's table of batched GEMMs, which hwassets does not read")
    return header is not None


def _row(row: Row) -> Record:
    arch, units = gfx_name(row.text("gfx") or ""), row.count("cu_num")
    library, split = optional_name(row.text("libtype"), "libtype") or "aiter", row.count("splitK") or 0
    dtype = dtype_name(row.text("dtype") or row.text("q_dtype_w"), "dtype")
    output = dtype_name(row.text("outdtype"), "outdtype")
    options = [name.lower() for name in ("bias", "scaleAB", "bpreshuffle") if row.flag(name)]
    error_ratio = row.number("errRatio")
    doubtful = error_ratio is not None and not error_ratio <= _DOUBTFUL_ERROR_RATIO
    context = shape_of(counts(row, "M", "N", "K"), "MNK")._replace(
        # CK kernels take splitK as an exponent. What the other libraries mean by it is not established.
        split_k=2**split if split == 0 or (library in ("ck", "cktile") and split < 32) else None,
        variant=f"splitK={split}" if split else None,
        op_type="".join(f"_{option}" for option in options + ([f"to_{output}"] if output not in (None, dtype) else [])),
        dtype=dtype,
        dtype_c=output,
        arch=arch,
        device="-".join(part for part in (arch, units and f"{units}cu") if part) or None,
        library=library,
        error_ratio=error_ratio,
        caveat=f"over {_DOUBTFUL_ERROR_RATIO:.0%} of the outputs were outside aiter's tolerance" if doubtful else None,
    )
    microseconds, tflops, bandwidth = figures(row, "us", "tflops", "bw")
    name = to_name(row.text("kernelName") or f"{library}_{row.text('solidx') or row.text('kernelId')}", "kernelName")
    return Record(row.line, name, context, round(microseconds / 1000, 12), tflops, bandwidth)


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    records = list(read_rows(content, COLUMNS, notes, _row))
    # No column names the operation, and only CK's kernel names do. A table tunes one, so theirs holds for all rows.
    families = [match[0] if (match := _FAMILY.match(record.kernel_name or "")) else None for record in records]
    named = {family for family in families if family}
    shared = named.pop() if len(named) == 1 else "gemm"
    for index, (record, family) in enumerate(zip(records, families, strict=True)):
        op_type = f"aiter_{family or shared}{record.context.op_type}"
        records[index] = record._replace(context=record.context._replace(op_type=op_type))
    return gemm_batches(content, records, notes)


AITER_CSV = Reader("aiter_tuned_csv", 1, (GEMM_RUNS,), _recognise, _read)
