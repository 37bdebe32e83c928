"""What the columns of hipblaslt-bench and rocblas-bench say about a result's work, and whether its output was right."""

import math
import re

from hwassets.base.delimited import Row
from hwassets.gemm.readers import products
from hwassets.gemm.rows.records import FAILED_VERIFICATION, PRESHUFFLED, ROWWISE, SCALED, Context, Options, is_on

_SCALINGS = {("0", "0"): None, ("1", "1"): SCALED, ("2", "2"): ROWWISE}
"""By scaleA and scaleB. The higher numbers are formats of block scales."""
_FLAGS = ("scale_c", "scale_d", "amax_d", "swizzle_b")
_NARROWED = re.compile(r"f32_(\w+)_r")
"""A compute type such as f32_f16_r, which multiplies in fp16 and sums in fp32."""

_NORM_ERROR = re.compile(r"norm-?error")
_WRONG_NORM_ERROR = 0.5
"""Twice what hipBLASLt's tests allow the coarsest type. An output of zeros has 1."""
_TOLERANCES = {"fp64": 1e-12, "fp32": 1e-5, "int32": 1e-4, "bf16": 0.1, "fp8": 0.125, "bf8": 0.25}
_USUAL_TOLERANCE = 0.01
"""These are the limits of hipBLASLt's tests. Neither tool prints a verdict on the norm."""


def options_of(row: Row, context: Context) -> Options:
    """`context` has the row's types."""
    scales = row.text("scaleA") or "0", row.text("scaleB") or "0"
    arithmetic, accumulator = _compute_types(row, context.dtype)
    adds_c, added = is_on(row.text("beta")), products.type_name(row.text("c_type"))
    others = [name for name in _FLAGS if is_on(row.text(name))]
    if (context.dtype or "").startswith("complex"):
        others += [f"conj_{matrix}" for matrix in "ab" if row.text(f"trans{matrix}") in ("C", "c")]
    if adds_c and added not in (None, context.dtype_c):
        others.append(f"c_{added}")
    return Options(
        scaling=_SCALINGS.get(scales, "scaled_a{}_b{}".format(*scales)),
        layout=PRESHUFFLED if is_on(row.text("swizzle_a")) else None,  # BLAS's A is the weights
        bias=is_on(row.text("bias_vector")),
        activation=row.text("activation_type"),
        adds_c=adds_c,
        others=tuple(others),
        arithmetic=arithmetic,
        accumulator=accumulator,
    )


def _compute_types(row: Row, dtype: str | None) -> tuple[str | None, str | None]:
    """The type of the multiplication, where it is not the inputs', and that of the sum."""
    if narrowed := _NARROWED.fullmatch(row.text("compute_type") or ""):
        return products.type_name(narrowed[1]), "fp32"
    stated = products.type_name(row.text("compute_type"))
    if dtype == "fp32" and (stated == "tf32" or row.text("math_mode") == "1"):
        return "tf32", "fp32"
    return None, stated


def judged(row: Row, context: Context) -> Context:
    """Marks a result whose output was wrong, or which may not have computed the product."""
    if "failed" in (row.text("atol"), row.text("rtol")):
        return context._replace(invalid_reason=FAILED_VERIFICATION)
    if row.text("alpha") and not is_on(row.text("alpha")):
        return context._replace(invalid_reason="alpha is 0, so the library need not compute the product")
    errors = [abs(row.number(key) or 0) for key in row.cells if _NORM_ERROR.match(key)]
    # The tools add up the relative errors of a batch's products.
    error = max(errors, key=lambda one: (math.isnan(one), one), default=0) / (context.batch_count or 1)
    if not error <= _WRONG_NORM_ERROR:
        return context._replace(invalid_reason=FAILED_VERIFICATION)
    options = context.options or Options()
    types = filter(None, (context.dtype, context.dtype_b, context.dtype_c, options.arithmetic))
    tolerance = max((_TOLERANCES.get(dtype, _USUAL_TOLERANCE) for dtype in types), default=_USUAL_TOLERANCE)
    if error > tolerance:
        return context._replace(caveat=f"its output is further from the CPU's than the tolerance of {tolerance:g}")
    return context
