"""Reads aiter's tuned GEMM tables, which hold the winning kernel of each shape from several libraries."""

from collections import Counter
from collections.abc import Iterator

from hwassets.base.content import Content
from hwassets.base.delimited import Row, find_header, read_rows
from hwassets.base.keys import fingerprint
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import to_count, to_name
from hwassets.gemm.hardware.profiles import gfx_name
from hwassets.gemm.readers.aiter_operations import batched_operation, operations_of, table_operation
from hwassets.gemm.rows.batches import flops_of, gemm_batches
from hwassets.gemm.rows.records import (
    PRESHUFFLED,
    Context,
    Options,
    Record,
    counts,
    dtype_name,
    figures,
    optional_name,
    shape_of,
)
from hwassets.gemm.tables import GEMM_RUNS

COLUMNS = ("M", "N", "K", "us", "kernelName")
_MOST_TFLOPS_PER_UNIT = {"gfx942": 4096 * 2.1e-3, "gfx950": 16384 * 2.4e-3}
"""FLOPs per clock in the narrowest type, at the highest clock. Real tables have rows under the wrong GPU."""
_PLACEHOLDER = (1, 0, 0)
"""The time and rates of a row that was entered without being measured."""
_DOUBTFUL_ERROR_RATIO = 0.05


def _is_batched(content: Content) -> bool:
    return find_header(content, (*COLUMNS, "B")) is not None


def _is_plain(content: Content) -> bool:
    return find_header(content, COLUMNS) is not None and not _is_batched(content)


def _row(row: Row) -> Record:
    arch, units = gfx_name(row.text("gfx") or ""), row.count("cu_num")
    library, split = optional_name(row.text("libtype"), "libtype") or "aiter", row.count("splitK") or 0
    dtype = dtype_name(row.text("dtype") or row.text("q_dtype_w"), "dtype")
    output = dtype_name(row.text("outdtype"), "outdtype")
    options = Options(
        scaling="scaleab" if row.flag("scaleAB") else None,  # the table does not say how many scales there are
        layout=PRESHUFFLED if row.flag("bpreshuffle") else None,
        bias=bool(row.flag("bias")),
    )
    error_ratio = row.number("errRatio")
    doubtful = error_ratio is not None and not error_ratio <= _DOUBTFUL_ERROR_RATIO
    context = shape_of(counts(row, "M", "N", "K"), "MNK")._replace(
        # CK kernels take splitK as an exponent. What the other libraries mean by it is not established.
        split_k=2**split if split == 0 or (library in ("ck", "cktile") and split < 32) else None,
        variant=f"splitK={split}" if split else None,
        options=options,
        dtype=dtype,
        dtype_c=output,
        arch=arch,
        device="-".join(part for part in (arch, units and f"{units}cu") if part) or None,
        library=library,
        error_ratio=error_ratio,
        batch_count=to_count(row.count("B"), "B") if "b" in row.cells else None,
        caveat=f"over {_DOUBTFUL_ERROR_RATIO:.0%} of the outputs were outside aiter's tolerance" if doubtful else None,
    )
    microseconds, tflops, bandwidth = figures(row, "us", "tflops", "bw")
    if context.batch_count and round(tflops, 1) == tflops:  # some batched tables have one decimal
        context = context._replace(tflops_half_step=0.05)
    if (microseconds, tflops, bandwidth) == _PLACEHOLDER:
        context = context._replace(invalid_reason="its time of 1 µs, with no rates, is a placeholder")
    if units and microseconds > 0 and arch in _MOST_TFLOPS_PER_UNIT:
        rate = flops_of(context) / microseconds / 1e6
        if rate > units * _MOST_TFLOPS_PER_UNIT[arch]:
            # gemm_latest withdraws a row by the first words of this.
            context = context._replace(caveat=f"it is faster than {units} compute units of {arch} can be")
    name = to_name(row.text("kernelName") or f"{library}_{row.text('solidx') or row.text('kernelId')}", "kernelName")
    return Record(row.line, name, context, round(microseconds / 1000, 12), tflops, bandwidth)


def _problem(context: Context) -> tuple[object, ...]:
    return *context[:3], context.batch_count, context.device, context.dtype, context.dtype_c, context.options


def _mark(record: Record) -> str:
    return fingerprint(record.kernel_name, record.context[:3], record.context.device, record.latency_ms)[:8]


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    records = list(read_rows(content, COLUMNS, notes, _row, ("tflops", "bw", "errRatio")))
    names = [record.kernel_name or "" for record in records]
    if _is_batched(content):
        operation = batched_operation(names, content.name)
    else:
        operation = table_operation(names, content.name, find_header(content, (*COLUMNS, "dtype")) is not None)
    apart = "" if operation or not records else _mark(records[0])  # it stays as the file grows
    if apart:
        notes.warn(
            "its kernels and its file's name do not name one operation, so its rows get configs of their own, with "
            f"{apart} in their names; to name the operation, forget the file and ingest it "
            "under aiter's name for it, such as a8w8_blockscale_tuned_gemm.csv"
        )
    problems = [_problem(record.context) for record in records]
    rivals = Counter(problems)
    for index, record in enumerate(records):
        own = operation or f"{'_or_'.join(sorted(operations_of(names[index]) or ['unknown']))}_{apart}"
        # A tuner's --profile_file has the same columns, and lists all the candidates of each shape.
        is_winner = rivals[problems[index]] == 1
        context = record.context._replace(op_type=f"aiter_{own}", is_winner=is_winner)
        records[index] = record._replace(context=context)
    return gemm_batches(records, notes)


AITER_CSV = Reader("aiter_tuned_csv", 3, (GEMM_RUNS,), _is_plain, _read, by_structure=True)
AITER_BATCHED_CSV = Reader("aiter_batched_csv", 2, (GEMM_RUNS,), _is_batched, _read, by_structure=True)
