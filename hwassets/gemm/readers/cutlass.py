"""Reads the CUTLASS profiler: the CSV that `--output` writes, and what it prints."""

import re
from collections.abc import Iterator

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.delimited import Row, column_key, find_header, read_rows
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.readers import Notes
from hwassets.base.values import to_name
from hwassets.gemm.readers import cutlass_options, products
from hwassets.gemm.rows.records import FAILED_VERIFICATION, Record, counts, figures, shape_of

_COLUMNS = ("Provider", "OperationKind", "Operation", "Disposition", "Runtime", "GFLOPs")
_BLOCK = re.compile(r"Provider: \w{1,30}\n.{0,80}OperationKind: ")
_ENTRY = re.compile(
    r"\b(Provider|OperationKind|Operation|Disposition|Status|Runtime|Memory|Math): +(\S+(?: [a-z]{3,})?)"
)
_ARGUMENT = re.compile(r"--(\w{1,60})=(\S+)")
_IDENTITY = ("Operation", "m", "n", "k", "split_k_slices", "batch_count")
_IN_CSV = {"Memory": "GB/s", "Math": "GFLOPs"}
_DEFAULTS = {
    "beta": "0",
    "split_k_mode": "serial",
    "raster_order": "heuristic",
    "swizzle_size": "1",
    "use_pdl": "false",
    **{f"cluster_{axis}": "1" for axis in "mnk"},
}
"""The settings that can differ between runs of one kernel."""


def _runtime_type(row: Row, matrix: str) -> str | None:
    """Some kernels take any type of one width, such as f8, and are told which when they run."""
    dtype = products.type_name(row.text(f"runtime_input_datatype_{matrix}"))
    return None if dtype == "invalid" else dtype


def _record(row: Row) -> Record:
    kind, disposition = row.text("OperationKind") or "", (row.text("Disposition") or "").lower().replace(" ", "_")
    if kind not in cutlass_options.SCALINGS or re.search("planar|grouped", row.text("gemm_kind") or ""):
        raise BadRecord(f"it is a result of {excerpt(row.text('gemm_kind') or kind)}, which is no plain GEMM")
    matrices = [(row.text(name) or "").partition(":") for name in ("A", "B", "D" if row.text("D") else "C")]
    a, b, c = (products.type_name(matrix[0]) for matrix in matrices)
    letters = "".join({"row": "r", "column": "c"}.get(matrix[2], "") for matrix in matrices)
    latency_ms, gflops, gib_s = figures(row, "Runtime", "GFLOPs", "GB/s")
    reason = None if disposition in ("passed", "not_verified") else f"the profiler marks it {excerpt(disposition)}"
    if reason is None and (status := row.text("Status") or "success").lower() != "success":
        reason = f"its status is {excerpt(status)}"
    if reason is None and (row.text("Runtime") is None or row.text("GFLOPs") is None):
        raise BadRecord("the result lacks its runtime or its rate")
    settings = {name: value for name, usual in _DEFAULTS.items() if (value := row.text(name) or usual).lower() != usual}
    library, context = to_name(row.text("Provider"), "Provider").lower(), shape_of(counts(row, "m", "n", "k"))
    context = context._replace(
        dtype=_runtime_type(row, "a") or a,
        dtype_b=_runtime_type(row, "b") or b,
        dtype_c=c,
        layout=letters if len(letters) == 3 else None,
        split_k=row.count("split_k_slices"),
        batch_count=row.count("batch_count"),
        library=library,
        variant=products.variant_of(settings),
        tile=(row.count("cta_m"), row.count("cta_n"), row.count("cta_k")),
        invalid_reason=FAILED_VERIFICATION if disposition == "incorrect" else reason,
        latency_half_step_ms=products.six_digits(latency_ms),
        extra_flops=1 / (context.k or 1),  # it counts 2·M·N more, for the epilogue
    )
    context = products.product(cutlass_options.with_options(row, context), f"{library}_gemm")
    rates = round(gflops / 1e3, 12), gib_s * products.GB_PER_GIB
    return Record(row.line, to_name(row.text("Operation"), "Operation"), context, latency_ms, *rates)


def _printed_rows(content: Content, notes: Notes) -> Iterator[Row]:
    """A run prints a block for each result, and then a table of them all. A block counts if no table repeats it."""
    blocks: list[Row] = []
    keys: list[str] = []
    listed: set[tuple[str | None, ...]] = set()
    for number, line in content.lines():
        cells = [cell.strip() for cell in line.split(",")]
        if text.is_unreadable(line):
            notes.problem(number, text.UNREADABLE_LINE)
        elif "OperationKind" in cells:
            keys = list(map(column_key, cells))
        elif "," in line and products.OTHER_TOOL.search(line):
            keys = []
        elif keys and len(cells) == len(keys):
            yield (row := Row(number, dict(zip(keys, cells, strict=True)), {"": "."}))
            listed.add(tuple(map(row.text, _IDENTITY)))
        elif keys and len(cells) > len(keys) / 2:
            notes.problem(number, f"the row has {len(cells)} cells and the header has {len(keys)}")
        elif entry := _ENTRY.search(line):
            if entry[1] == "Provider":
                blocks.append(Row(number, {}, {"": "."}))
            if blocks and line.endswith("\n"):
                blocks[-1].cells[column_key(_IN_CSV.get(entry[1], entry[1]))] = entry[2]
        elif blocks and not blocks[-1].text("Runtime"):
            blocks[-1].cells.update((column_key(name), value) for name, value in _ARGUMENT.findall(line))
    yield from (block for block in blocks if tuple(map(block.text, _IDENTITY)) not in listed)


def printed_records(content: Content, notes: Notes) -> Iterator[Record]:
    for row in _printed_rows(content, notes):
        try:
            yield _record(row)
        except BadRecord as error:
            notes.problem(row.line, str(error))


def records(content: Content, notes: Notes) -> Iterator[Record]:
    if _BLOCK.search(content.text_head):
        return printed_records(content, notes)
    return read_rows(content, _COLUMNS, notes, _record, ("GB/s",))


def recognise(content: Content) -> bool:
    return bool(_BLOCK.search(content.text_head) or find_header(content, _COLUMNS))
