"""What ckProfiler and CK's examples say about a result's work: in an echoed command, its line, and its tensors."""

import re
from collections.abc import Collection, Mapping

from hwassets.gemm.readers import products
from hwassets.gemm.rows.records import PRESHUFFLED, ROWWISE, SCALED, Context, Options, is_on

_PLAIN_PROFILERS = re.compile(
    r"batched_gemm|gemm(?:_universal)?(?:_splitk|_streamk)?|gemm_universal_(?:reduce|batched)"
)
_NUMBERED_TYPES = ("fp32", "fp16", "bf16", "int8")
"""By the profiler's first argument. What the higher numbers mean depends on the operation."""
_MIXED_TYPES = {
    4: Context(dtype="fp8", dtype_b="fp16", dtype_c="fp16"),
    5: Context(dtype="fp16", dtype_b="fp8", dtype_c="fp16"),
    6: Context(dtype="fp16", dtype_c="fp16", options=Options(arithmetic="fp8")),
    7: Context(dtype="fp8", dtype_c="bf16"),
}
_WITH_MIXED_TYPES = ("gemm_universal", "gemm_splitk", "gemm_universal_streamk")
_QUANT_MODES = {"tensorquant": SCALED, "rowcolquant": ROWWISE}
_PLAIN_TENSORS = {"a", "b", "c"}
_FUSED_KERNEL = re.compile(r"Device\w{0,60}?(?:Multi|Bias|Layer[nN]orm|GemmReduce|Softmax|GemmGemm|Scale|MX)")


def of_command(operation: str, type_number: int) -> Context:
    """Reads `ckProfiler OPERATION TYPE`."""
    if not _PLAIN_PROFILERS.fullmatch(operation):
        return Context(options=Options(others=(operation.removeprefix("gemm_"), f"type{type_number}")))
    if type_number < len(_NUMBERED_TYPES):
        return Context(dtype=_NUMBERED_TYPES[type_number], dtype_c=_NUMBERED_TYPES[type_number])
    if operation in _WITH_MIXED_TYPES and type_number in _MIXED_TYPES:
        return _MIXED_TYPES[type_number]
    return Context(options=Options(others=(f"{operation.removeprefix('gemm_')}_type{type_number}",)))


def of_fields(fields: Mapping[str, str]) -> Options | None:
    """Reads the `Name = value` pairs of a CK Tile example's line, by their names in lower case with no underscore."""
    mode, accumulator = fields.get("quantmode"), fields.get("acctype")
    scale_types = (fields.get(key, "fp32") for key in ("aqtype", "bqtype"))
    options = Options(
        scaling=mode and _QUANT_MODES.get(mode.lower(), mode),
        layout=PRESHUFFLED if is_on(fields.get("preshuffleb")) else None,
        others=tuple(f"q_{dtype}" for dtype in scale_types if dtype != "fp32"),
        accumulator=products.type_name(accumulator),
    )
    return None if options == Options() else options


def with_fusion(options: Options | None, tensors: Collection[str], kernel_name: str) -> Options:
    """Adds what the tensors and the kernel show. A fused kernel writes `e`, and does not name its function."""
    options, extra = options or Options(), sorted(set(tensors) - _PLAIN_TENSORS)
    inputs = [name for name in extra if name not in ("a0", "b0", "e")]
    fusion = ("fused", *inputs) if extra or _FUSED_KERNEL.match(kernel_name) else ()
    is_preshuffled = "preshuffle" in kernel_name.lower()
    return options._replace(others=options.others + fusion, layout=PRESHUFFLED if is_preshuffled else options.layout)
