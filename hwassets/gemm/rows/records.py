"""A GEMM result as every reader hands it over, and the `problem` object that several formats share."""

import math
import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

from hwassets.base.delimited import Row
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.values import to_bool, to_count, to_float, to_name

NOT_PRINTED = math.nan
FAILED_VERIFICATION = "failed verification"
SCALED, ROWWISE, PRESHUFFLED = "scaled", "scaled_rowwise", "preshuffled"
BYTES = {"int4": 0.5, "fp8": 1, "bf8": 1, "int8": 1, "fp16": 2, "bf16": 2, "fp32": 4, "tf32": 4, "int32": 4, "fp64": 8}

_DTYPE_ALIASES = {
    "pk_int4_t": "int4",
    "pk_fp4_t": "fp4",
    "torch.float16": "fp16",
    "torch.bfloat16": "bf16",
    "torch.float32": "fp32",
    "torch.int8": "int8",
    "torch.float8_e4m3fn": "fp8",
    "torch.float8_e4m3fnuz": "fp8",
    "torch.float8_e5m2": "bf8",
    "torch.float8_e5m2fnuz": "bf8",
}
_LAYOUT_LETTERS = {"rowmajor": "r", "row": "r", "r": "r", "columnmajor": "c", "colmajor": "c", "col": "c", "c": "c"}
_OFF = re.compile(r"false|no?|off|none|[-+i(): ]*0[-+i(): .0]*", re.IGNORECASE)
_WORK_KEY = re.compile(r"dtype_(?:[abd]\d|[ab]?q)|\w+_elementwise|group_size_[mnk]|[ab]q_group|quant_mode")
"""The keys of CK Tile's `problem` that only its fused and quantised operations have."""


class Options(NamedTuple):
    """How a result's work differs from the plain product, beyond sparsity and the types of its matrices."""

    scaling: str | None = None
    """SCALED with a scale for each input, ROWWISE with one for each row of A and column of B, or the tool's word."""
    layout: str | None = None
    """PRESHUFFLED if B was rearranged for the kernel beforehand."""
    bias: bool = False
    activation: str | None = None
    adds_c: bool = False
    """Whether beta is not 0, so that C is read too."""
    others: tuple[str, ...] = ()
    """Anything else, in the tool's own words. A value that a reader does not know goes here."""
    arithmetic: str | None = None
    """The type to which the inputs are converted for the multiplication."""
    accumulator: str | None = None


class Context(NamedTuple):
    """Everything that a file says about a result, but for its kernel and its three figures."""

    m: int | None = None
    n: int | None = None
    k: int | None = None
    split_k: int | None = None
    op_type: str | None = None
    """The operation where the kernel's name has none."""
    dtype: str | None = None
    """The type of A. In the finished row it is the type in which the elements are multiplied."""
    dtype_b: str | None = None
    dtype_c: str | None = None
    layout: str | None = None
    sparse: bool | None = None
    arch: str | None = None
    device: str | None = None
    gpu_index: int | None = None
    rocm_version: str | None = None
    library: str | None = None
    variant: str | None = None
    error_ratio: float | None = None
    invalid_reason: str | None = None
    caveat: str | None = None
    measured_at: datetime | None = None
    origin: str | None = None
    batch_count: int | None = None
    is_winner: bool | None = None
    work: str | None = None
    """Only a file of finished rows states it. Other readers give `options`."""
    tile: tuple[int | None, int | None, int | None] | None = None
    """For a kernel that is not CK Tile's, whose name is not read."""
    parameters: tuple[tuple[str, str], ...] | None = None
    labels: tuple[tuple[str, str], ...] | None = None
    """What the tool says of its environment."""
    latency_half_step_ms: float | None = None
    """Half of the last digit of the time, where the reader knows better than the number shows."""
    tflops_half_step: float | None = None
    extra_flops: float | None = None
    """The most that the tool's rate counts beyond the product itself, as a fraction of it."""
    options: Options | None = None

    def over(self, fallback: "Context") -> "Context":
        return Context._make(other if own is None else own for own, other in zip(self, fallback, strict=True))


class Record(NamedTuple):
    line: int
    kernel_name: str | None
    context: Context
    latency_ms: float = NOT_PRINTED
    tflops: float = NOT_PRINTED
    bandwidth_gb_s: float = NOT_PRINTED


def figure(value: object, what: str) -> float:
    """Reads a printed figure. A printed `nan` becomes `inf`, since NaN here means that none was printed."""
    if value is None:
        return NOT_PRINTED
    number = to_float(value, what)
    return math.inf if math.isnan(number) else number


def is_on(setting: str | None) -> bool:
    """Whether a setting is anything but absent, a no or a zero, which may be complex."""
    return bool(setting and not _OFF.fullmatch(setting))


def optional_name(value: object, what: str) -> str | None:
    return None if value is None or value == "" else to_name(value, what)


def dtype_name(value: object, what: str) -> str | None:
    name = optional_name(value, what)
    return name and _DTYPE_ALIASES.get(name.lower(), name.lower())


def layout_name(value: object, what: str) -> str:
    letters = str(value).strip().lower()
    if not 3 <= len(letters) <= 4 or letters.strip("rc"):
        raise BadRecord(f"{what} is {excerpt(value)}, not three or four of the letters r and c")
    return letters


def shape_of(fields: Mapping[str, object], keys: str = "mnk") -> Context:
    m, n, k = (to_count(fields.get(key), key) for key in keys)
    return Context(m, n, k)


def problem_context(fields: Mapping[str, object]) -> Context:
    """Reads the keys of a record's `problem`, and the two stream-K keys that stand beside it."""

    def count(key: str) -> int | None:
        return None if fields.get(key) is None else to_count(fields[key], key)

    modes = [to_name(fields[key], key) for key in ("dp_persistent", "reduction_strategy") if fields.get(key)]
    sparse = fields.get("structured_sparsity")
    op_type = "gemm_streamk" if modes else "grouped_gemm" if "group_count" in fields else None
    if groups := count("group_count"):
        modes.append(f"group_count={groups}")
    return Context(
        count("m"),
        count("n"),
        count("k"),
        count("split_k") if "split_k" in fields else count("kbatch"),
        op_type="gemm_multi_d" if fields.get("dtype_d0") else op_type,
        dtype=dtype_name(fields.get("dtype_a"), "dtype_a"),
        dtype_b=dtype_name(fields.get("dtype_b"), "dtype_b"),
        dtype_c=dtype_name(fields.get("dtype_c", fields.get("dtype_e")), "dtype_c"),
        layout=_layout(fields),
        sparse=None if sparse is None else to_bool(sparse, "structured_sparsity"),
        variant=" ".join(modes) or None,
        batch_count=count("batch_count"),
        options=_options(fields),
    )


def is_work_key(key: str) -> bool:
    return _WORK_KEY.fullmatch(key) is not None


def _options(fields: Mapping[str, object]) -> Options | None:
    said = {key: str(value) for key, value in fields.items() if is_work_key(key) and value is not None}
    inputs = fields.get("dtype_a")  # multi-D always has two Ds. Multi-ABD has any number, and calls this dtype_a0.
    usual = {"dtype_aq": "fp32", "dtype_bq": "fp32", "dtype_q": "fp32", "dtype_d0": inputs, "dtype_d1": inputs}
    others = tuple(
        # Kernel names spell a group's size as gsn128.
        f"gs{key[-1]}{value}" if key.startswith("group_size") else f"{key.removeprefix('dtype_')}_{value}"
        for key, value in sorted(said.items())
        if value != usual.get(key)
    )
    accumulator = dtype_name(fields.get("dtype_acc"), "dtype_acc")
    return Options(others=others, accumulator=accumulator) if others or accumulator else None


def _layout(fields: Mapping[str, object]) -> str | None:
    words = [fields.get("layout_a"), fields.get("layout_b"), fields.get("layout_c", fields.get("layout_e"))]
    if not all(words):
        return None
    for word in words:
        if str(word).strip().lower() not in _LAYOUT_LETTERS:
            raise BadRecord(f"a layout is {excerpt(word)}, neither RowMajor nor ColumnMajor")
    return "".join(_LAYOUT_LETTERS[str(word).strip().lower()] for word in words)


def figures(row: Row, *columns: str) -> list[float]:
    return [figure(row.number(column), column) for column in columns]


def counts(row: Row, *columns: str) -> dict[str, int | None]:
    return {column: row.count(column) for column in columns}
