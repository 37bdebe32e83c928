"""What a CUTLASS result's columns and its kernel's name say about its work. Much of it is in the name alone."""

import re

from hwassets.base.delimited import Row
from hwassets.gemm.readers import products
from hwassets.gemm.rows.records import PRESHUFFLED, Context, Options, is_on

SCALINGS = {"gemm": None, "spgemm": None, "block_scaled_gemm": "blockscale", "blockwise_gemm": "blockwise"}
"""By OperationKind, for all that are GEMMs."""

_KNOWN_VALUES = {
    "gemm_kind": ("gemm", "universal", "spgemm"),
    # The profiler has no word for the classes of block-scaled kernels.
    "op_class": ("simt", "tensorop", "wmmatensorop", "wmma", "sptensorop", "invalid"),
}
_SPARSE = re.compile(r"spgemm|sptensorop")
_NARROWED = re.compile(r"(tf32|bf16|f16)(?:sp)?gemm")
_FAST_F32 = "fastf32"
"""CUTLASS's word for making up one fp32 product of several narrower ones."""
_NAMED = re.compile(
    rf"""
      fastaccum | {_FAST_F32} | (?:xor|and)(?=gemm)
    | (?<=_)(?:scl|sclzr)(?=_)                          # scales, and zero points, of the narrower input
    | ue\dm\d(?=x) | (?<=_)(?:epi)?vs\d+                # the type and reach of block scales
    | (?<=_)\d+x\d+(?=f32x)                             # the block of a blockwise scale
    """,
    re.VERBOSE,
)


def with_options(row: Row, context: Context) -> Context:
    """`context` has the row's types."""
    name = (row.text("Operation") or "").lower()
    kinds = " ".join([name, *(row.text(column) or "" for column in ("OperationKind", *_KNOWN_VALUES))]).lower()
    others = _NAMED.findall(name)
    others += [value for key, known in _KNOWN_VALUES.items() if (value := row.text(key)) and value.lower() not in known]
    arithmetic = None
    if context.dtype in ("fp32", "complex64") and re.search("tensorop|wmma", kinds):  # tensor cores have no fp32
        narrowed = _NARROWED.search(name)
        arithmetic = products.type_name(narrowed[1]) if narrowed else "tf32"
        others += [] if narrowed else [_FAST_F32]
    if arithmetic and context.dtype == "complex64":  # the dtype must stay complex, since it counts the FLOPs
        arithmetic, others = None, [*others, f"in_{arithmetic}"]
    operands = {matrix.lower(): (row.text(matrix) or "").partition(":") for matrix in "ABC"}
    others += [f"{key}_{cell[2]}" for key, cell in operands.items() if cell[2] not in ("", "row", "column")]
    added = products.type_name(operands["c"][0])
    adds_c = is_on(row.text("beta")) and added != "void"
    if adds_c and added not in (None, context.dtype_c):
        others.append(f"c_{added}")
    options = Options(
        scaling=SCALINGS[row.text("OperationKind") or ""],
        layout=PRESHUFFLED if "_shfl" in name else None,
        adds_c=adds_c,
        others=tuple(others),
        arithmetic=arithmetic,
        accumulator=products.type_name(row.text("accum")),
    )
    return context._replace(sparse=bool(_SPARSE.search(kinds)), options=options)
