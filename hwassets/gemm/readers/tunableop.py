"""Reads the results of PyTorch's TunableOp: the winning solution of each problem, with no header."""

import re
from collections.abc import Iterator

from hwassets.base import text
from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.readers import Notes
from hwassets.base.values import to_name
from hwassets.gemm.hardware.profiles import gfx_name
from hwassets.gemm.readers import products
from hwassets.gemm.rows.records import ROWWISE, SCALED, Context, Options, Record, figure

_SIGN = re.compile(r"^(?:Validator,PT_VERSION,|\w{1,30}TunableOp_[^,\n]{1,200},[a-z]{2}_\d)", re.MULTILINE)
_OPERATIONS = ("Gemm", "GemmStridedBatched", "GemmAndBias", "ScaledGemm")
_TYPE = re.compile(r"Float[48]_[a-z0-9]+(?:_x2)?|[^_]+")
_PROBLEM = re.compile(
    r"""([nt])([nt])_(\d{1,15})_(\d{1,15})_(\d{1,15})(?:_B_(?P<batch>\d{1,15}))?
    (?:_ld_(?P<strides>\d{1,15}_\d{1,15}_\d{1,15}))?(?:_rw_(?P<rowwise>[01]))?(?:_bias_(?P<bias>\w+))?""",
    re.VERBOSE,
)
_LIBRARY = re.compile(r"Gemm_([A-Za-z]+)_")


def _record(number: int, cells: list[str], host: Context) -> Record:
    operation, _, types = cells[0].partition("TunableOp_")
    if operation not in _OPERATIONS or len(cells) < 2 or not (problem := _PROBLEM.fullmatch(cells[1])):
        raise BadRecord(f"{excerpt(','.join(cells[:2]))} is no GEMM in the form that TunableOp writes")
    if len(cells) < 4:
        raise BadRecord("it has no solution and time, like a list of untuned shapes")
    dtypes = [products.type_name(name) for name in _TYPE.findall(types)[:-1]] or [None]
    name, latency_ms = to_name(cells[2], "the solution"), figure(cells[3], "the time")
    library = _LIBRARY.match(name)
    context = Context(
        *(int(problem[3]), int(problem[4]), int(problem[5])),
        layout=products.blas_layout(problem[1], problem[2]),
        dtype=dtypes[0],
        dtype_b=dtypes[1] if len(dtypes) == 3 else None,
        dtype_c=dtypes[-1],
        batch_count=int(problem["batch"] or 1),
        library=library[1].lower() if library else "pytorch",
        is_winner=True,
        latency_half_step_ms=products.six_digits(latency_ms),
    )
    if problem["strides"]:
        context = context._replace(
            variant=products.strides_variant(context, tuple(map(int, problem["strides"].split("_"))))
        )
    bias_type = None if problem["bias"] == "None" else products.type_name(problem["bias"])
    options = Options(
        scaling=ROWWISE if problem["rowwise"] == "1" else SCALED if operation == "ScaledGemm" else None,
        bias=operation == "GemmAndBias" or bias_type is not None,
        others=() if bias_type in (None, context.dtype_c) else (f"with_{bias_type}",),  # it has a winner of its own
    )
    context = products.product(context._replace(options=options).over(host), "tunableop_gemm")
    return Record(number, name, context, latency_ms)


def _records(content: Content, notes: Notes) -> Iterator[Record]:
    host = Context()
    for number, line in content.lines():
        cells = [cell.strip() for cell in line.split(",")]
        try:
            if text.is_unreadable(line):
                raise BadRecord(text.UNREADABLE_LINE)
            if cells[:2] == ["Validator", "PT_VERSION"]:
                host = Context()
            elif cells[:2] == ["Validator", "GCN_ARCH_NAME"]:
                host = host._replace(arch=gfx_name(line), device=gfx_name(line))
            elif cells[:2] == ["Validator", "ROCM_VERSION"]:
                host = host._replace(rocm_version=cells[-1])
            elif any(cells) and cells[0] != "Validator" and not line.startswith("#"):
                record = _record(number, cells, host)
                # No rate confirms the time, so a last line that may have lost digits is doubted.
                if not line.endswith("\n") and len(cells[3].replace(".", "").lstrip("0")) < 5:
                    raise BadRecord(f"the file ends inside the time, {excerpt(cells[3])}")
                yield record
        except BadRecord as error:
            notes.problem(number, str(error))


TUNABLEOP = products.tool_reader(
    "tunableop_csv", 2, "a file of PyTorch's TunableOp", lambda c: bool(_SIGN.search(c.text_head[:4096])), _records
)
