"""What makes one product the same row whichever tool ran it: its types' names, its layout and its operation."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.gemm.rows.batches import ManyRecords, flops_of, gemm_batches
from hwassets.gemm.rows.records import Context, Record, dtype_name
from hwassets.gemm.rows.work import row_major
from hwassets.gemm.tables import GEMM_RUNS

GB_PER_GIB = 2**30 / 1e9
NO_TYPE = "the file does not give the element type, so results of different types may be mixed"

OTHER_TOOL = re.compile(r"-Gflops|OperationKind| TFlops, |_m_k: dim |does not support this problem")
"""In a line that is not a reader's own header, this shows that another tool's output has begun."""

_ALIASES = {
    "fp16": "f16 half float16 h",
    "bf16": "bfloat16",
    "fp32": "f32 float float32 s",
    "fp64": "f64 double float64 d",
    "tf32": "xf32",
    "fp8": "f8 f8_fnuz e4m3 fe4m3 float8_e4m3fn float8_e4m3fnuz",
    "bf8": "bf8_fnuz e5m2 fe5m2 float8_e5m2 float8_e5m2fnuz",
    "fp6": "f6 e2m3 fe2m3",
    "bf6": "e3m2 fe3m2",
    "fp4": "f4 e2m1 fe2m1 float4_e2m1fn_x2",
    "int4": "i4 s4",
    "int8": "i8 s8",
    "uint4": "u4",
    "uint8": "u8",
    "int32": "i32 s32",
    "complex32": "f16_c cf16",
    "complex64": "f32_c cf32 c10::complex<float> c",
    "complex128": "f64_c cf64 c10::complex<double> z",
}
_TYPES = {alias: name for name, aliases in _ALIASES.items() for alias in aliases.split()}
_TILE = re.compile(r"(?:_MT|BlkTile: )(\d{1,6})x(\d{1,6})x(\d{1,6})")


def type_name(word: str | None) -> str | None:
    """CK Tile's name for an element type. One that is not known keeps its own."""
    name = dtype_name(word and word.removesuffix("_r"), "the element type")
    return name and _TYPES.get(name, name)


def blas_layout(trans_a: str | None, trans_b: str | None) -> str:
    """The layout of a BLAS call, whose matrices are column-major."""
    letters = [{"N": "c", "T": "r", "C": "r"}.get((trans or "").upper()) for trans in (trans_a, trans_b)]
    if None in letters:
        raise BadRecord(f"transA and transB are {excerpt(trans_a)} and {excerpt(trans_b)}, not N, T or C")
    return f"{letters[0]}{letters[1]}c"


def tile_in(kernel_name: str) -> tuple[int, int, int] | None:
    found = _TILE.search(kernel_name)
    return (int(found[1]), int(found[2]), int(found[3])) if found else None


def strides_variant(context: Context, strides: tuple[int | None, ...]) -> str | None:
    """Names the leading dimensions of A, B and C, unless they are those of packed matrices."""
    sizes = ((context.m, context.k), (context.k, context.n), (context.m, context.n))
    packed = tuple(size[letter == "r"] for size, letter in zip(sizes, context.layout or "", strict=True))
    return None if strides == packed or None in strides else f"ld={','.join(map(str, strides))}"


def variant_of(settings: Mapping[str, object], strides: str | None = None) -> str | None:
    words = [strides, *(f"{name}={value}" for name, value in settings.items() if value)]
    return " ".join(filter(None, words)) or None


def six_digits(latency_ms: float) -> float | None:
    """Half of the last digit of a time that C++ printed with its usual six."""
    return 0.5 * 10.0 ** (math.floor(math.log10(latency_ms)) - 5) if 1e-12 < latency_ms < math.inf else None


def fits(context: Context, latency_ms: float, tflops: float, tolerance: float = 1e-3) -> bool:
    """Whether a time and a rate are those of this shape."""
    counted, flops = latency_ms * tflops * 1e9, flops_of(context)
    return flops * (1 - tolerance) <= counted <= flops * (1 + tolerance + (context.extra_flops or 0))


def product(context: Context, operation: str) -> Context:
    """Completes a result, whose C becomes row-major."""
    return row_major(context)._replace(
        op_type=operation,
        batch_count=None if context.batch_count == 1 else context.batch_count,
        caveat=context.caveat or (None if context.dtype else NO_TYPE),
    )


def tool_reader(
    kind: str,
    version: int,
    what: str,
    recognise: Callable[[Content], bool],
    records: Callable[[Content, Notes], Iterable[Record | ManyRecords]],
    by_structure: bool = False,
) -> Reader:
    """`what` names the format in a refusal, as in "the output of rocblas-bench"."""

    def read(content: Content, notes: Notes) -> Iterator[Batch]:
        batch = None
        for batch in gemm_batches(records(content, notes), notes, reads_names=False):
            yield batch
        if batch is None:
            cause = f"; {notes.problems[0]}" if notes.problems else ""
            raise Refusal(f"it is {what}, but holds no result of a GEMM with a shape{cause}")

    return Reader(
        kind,
        version,
        (GEMM_RUNS,),
        lambda content: content.is_text and recognise(content),
        read,
        by_structure=by_structure,
    )
