"""Names the work that a result did, in the same words whichever tool ran it.

The plain product is C = A·B, dense, with one element type throughout. Every way in which a result differs from that
is a word. The words join its operation, and so its config, and results are only ever ranked within a config.
"""

import re
from functools import lru_cache
from operator import attrgetter
from typing import Any

from hwassets.gemm.rows.records import PRESHUFFLED, ROWWISE, SCALED, Context, Options

PLAIN = "plain"

_PLAIN_OPERATIONS = (
    *(None, "gemm_universal", "gemm_streamk", "batched_gemm"),
    *("cktile_example_gemm", "tunableop_gemm", "aiter_gemm"),
)
_IMPLIED = {
    "gemm_preshuffle": Context(options=Options(layout=PRESHUFFLED)),
    "gemm_tensor_quant": Context(options=Options(scaling=SCALED)),
    "gemm_rowcolquant": Context(options=Options(scaling=ROWWISE)),
    "cktile_example_flatmm": Context(options=Options(layout=PRESHUFFLED)),
    "aiter_a8w8_rowwise": Context(dtype_c="bf16", options=Options(scaling=ROWWISE)),
    "aiter_a8w8_bpreshuffle": Context(dtype_c="bf16", options=Options(scaling=ROWWISE, layout=PRESHUFFLED)),
}
"""What the name of an operation says, where another tool can do the same work."""
_CK_TILE_OUTPUTS = {"fp8": "fp16", "bf8": "fp16", "fp4": "fp16", "int8": "int32"}
_WORK_FIELDS = ("op_type", "library", "dtype", "dtype_b", "dtype_c", "layout", "sparse", "options")
_WORK_OF = attrgetter(*_WORK_FIELDS)
_BITS = re.compile(r"(?:[a-z]f|fp|u?int)(\d{1,3})")


def with_work(context: Context) -> Context:
    """Completes `op_type` with the words of the work, and gives `work` and the `dtype` in which it multiplied."""
    op_type, dtype, work = _names(*_WORK_OF(context))
    return context._replace(op_type=op_type, dtype=dtype, work=context.work or work)


@lru_cache(maxsize=1024)  # a table has a context for each row, and few kinds of work
def _names(*values: Any) -> tuple[str | None, str | None, str]:
    context = Context(**dict(zip(_WORK_FIELDS, values, strict=True)))
    operation, dtype = context.op_type, multiplied_type(context)
    implied = _IMPLIED.get(operation or "", Context())
    # A config does not name the output that goes with its operation and type, so that CK Tile's stay upstream's.
    unsaid = implied.dtype_c or usual_output(dtype, context.library)
    output = context.dtype_c or unsaid
    words = [word for word in _words(context, dtype, output, unsaid) if f"_{word}_" not in f"{operation}_"]
    op_type = "_".join(filter(None, (operation, *words))) or None
    if operation in (*_PLAIN_OPERATIONS, *_IMPLIED, f"{context.library}_gemm"):
        stated, said = context.options or Options(), implied.options or Options()
        options = stated._replace(scaling=stated.scaling or said.scaling, layout=stated.layout or said.layout)
        same = row_major(context)._replace(options=options)
        work = "_".join(_words(same, dtype, output, _stored(dtype))) or PLAIN
    else:  # no other tool's work is known to be the same
        work = op_type or PLAIN
    return op_type, dtype, work


def multiplied_type(context: Context) -> str | None:
    """The type in which the elements are multiplied: the stated one, or else the wider of A's and B's."""
    if context.options and context.options.arithmetic:
        return context.options.arithmetic
    a, b = (_BITS.fullmatch(dtype or "") for dtype in (context.dtype, context.dtype_b))
    return context.dtype_b if a and b and int(b[1]) > int(a[1]) else context.dtype


def usual_output(dtype: str | None, library: str | None = None) -> str | None:
    """The type of C where a file gives none. CK Tile's own formats have no library."""
    return (None if library else _CK_TILE_OUTPUTS.get(dtype or "")) or _stored(dtype)


def row_major(context: Context) -> Context:
    """A column-major C = A·B is the same bytes and work as a row-major Cᵀ = Bᵀ·Aᵀ."""
    if (context.layout or "")[2:] != "c":
        return context
    layout, tile = (context.layout or "").translate(str.maketrans("rc", "cr")), context.tile
    return context._replace(
        m=context.n,
        n=context.m,
        dtype=context.dtype_b or context.dtype,
        dtype_b=context.dtype,
        layout=layout[1] + layout[0] + layout[2],
        tile=tile and (tile[1], tile[0], tile[2]),
    )


def _words(context: Context, dtype: str | None, output: str | None, unsaid_output: str | None) -> list[str]:
    options = context.options or Options()
    a, b = context.dtype, context.dtype_b or context.dtype
    types = {
        "acc": (options.accumulator, _usual_accumulator(dtype)),
        "from": (a, dtype),
        "by": (b, dtype),
        "to": (output, unsaid_output),
    }
    words = (
        "sparse" if context.sparse else None,
        options.scaling,
        options.layout,
        "bias" if options.bias else None,
        options.activation,
        "beta" if options.adds_c else None,
        *options.others,
        *(f"{role}_{own}" for role, (own, usual) in types.items() if own and _stored(own) != _stored(usual)),
    )
    return list(dict.fromkeys(re.sub(r"\W", "_", word.lower()) for word in words if word))


def _stored(dtype: str | None) -> str | None:
    return "fp32" if dtype == "tf32" else dtype


def _usual_accumulator(dtype: str | None) -> str | None:
    if dtype in ("fp64", "complex64", "complex128"):
        return dtype
    return "int32" if "int" in (dtype or "") else "fp32"
