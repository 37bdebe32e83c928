"""Which operators each NPU takes, and under what conditions.

The facts are from Kneron's documentation of toolchain v0.33.1 (github.com/kneron/document_center, CC BY-SA 4.0).
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from hwassets.toolchain.nodes import Node

_ALL = (520, 720, 530, 630, 730)
_BUT_520, _NEWER, _BUT_730, _OLDER, _MIDDLE = _ALL[1:], _ALL[2:], _ALL[:4], _ALL[:2], _ALL[2:4]
SUPPORT = {
    op: platforms
    for platforms, ops in (
        (_ALL, "Add AveragePool BatchNormalization Clip Concat Conv DepthToSpace Gather Gemm GlobalAveragePool"),
        (_ALL, "GlobalMaxPool LeakyRelu MaxPool Neg PRelu Pad ReduceMax ReduceSum Relu Resize Sub Upsample"),
        (_BUT_520, "ConvTranspose Exp Expand Flatten MatMul MaxRoiPool Mul Pow ReduceMean Reshape Sigmoid Slice Tanh"),
        (_BUT_520, "Transpose"),
        (_NEWER, "Div Elu Erf HardSigmoid Reciprocal Softmax SpaceToDepth Sqrt"),
        ((730,), "Abs InstanceNormalization LayerNormalization Log Loop Max ReduceMin Sign Split"),
    )
    for op in ops.split()
}
LAST_OPSET = 18
UNLISTED = {"If", "Scan", "ConstantOfShape", "SequenceMap", "SplitToSequence", "StringNormalizer", "TfIdfVectorizer"}
UNLISTED |= {"Optional", "OptionalGetElement", "OptionalHasElement"}
"""Beside these and the operators of later opsets, the docs list every one that is not in SUPPORT as refused."""
MAX_INPUTS = dict.fromkeys((520, 630, 720), 5)


@dataclass(frozen=True)
class Condition:
    ops: str
    platforms: Collection[int]
    needs: str
    holds: Callable[[Node], object]
    """Raises LookupError where the model does not say."""


def _pools(node: Node, strict: bool) -> bool:
    kernel, strides = node.attribute("kernel_shape"), node.strides
    square, plain = (
        len(kernel) == 2 and kernel[0] == kernel[1] and strides[0] == strides[1],
        max(node.attribute("dilations", [1])) == 1,
    )
    if strict:
        direct = square and strides[0] <= kernel[0] <= 3 and (kernel[0] > 1 or node.op == "AveragePool")
    else:
        direct = max(*kernel, *strides) <= 3 and (square or (1, 1) in zip(kernel, strides, strict=True))
    if node.op == "MaxPool":
        split_up = max(kernel) > 3
    else:
        halving = square and kernel[0] == strides[0] > 3 and kernel[0].bit_count() == 1
        split_up = (halving or min(strides) == max(strides) > 3) and not node.attribute("count_include_pad", 0)
    return bool(
        (direct and plain) or ((split_up or (plain and max(kernel) == 1)) and not node.attribute("ceil_mode", 0))
    )


def _pads(node: Node) -> bool:
    pads, axes = node.operand("pads", 1), node.operand("axes", 3, [])
    on_batch = any(
        amount
        for index, amount in enumerate(pads)
        if (axes[index % len(axes)] % node.rank if axes else index % (len(pads) // 2)) == 0
    )
    return (
        node.attribute("mode", b"constant") == b"constant"
        and node.operand("value", 2, [0]) == [0]
        and max(pads) < 32
        and not on_batch
    )


def _multiplies(node: Node, ranks: range) -> bool:
    if not node.is_constant(1):
        return node.rank in ranks
    return len(shape := node.shape(1)) == 2 or (len(shape) == 4 and shape[:2] == [1, 1])


def _expands(node: Node, axes: range) -> bool:
    before, after = node.shape(0), node.sizes(-1)
    grown = [axis for axis, size in enumerate(after) if size != ([1] * len(after) + before)[axis - len(after)]]
    return all(axis - len(after) in axes for axis in grown)


def _resizes(node: Node) -> bool:
    return bool(node.attribute("mode", b"nearest") != b"cubic" and node.attribute("extrapolation_value", 0) == 0)


def _floors(node: Node) -> bool:
    nearest = node.attribute(
        "nearest_mode", b"floor" if node.op == "Upsample" or node.opset < 11 else b"round_prefer_floor"
    )
    return (node.attribute("mode", b"nearest"), nearest) == (b"nearest", b"floor")


def _area(node: Node) -> int:
    return node.size(2) * (node.size(3) if node.rank > 3 else 1)


CONDITIONS = (
    Condition("Conv BatchNormalization GlobalAveragePool", _ALL, "a rank of at most 4", lambda n: n.rank <= 4),
    Condition("Add Mul Concat Slice", _BUT_730, "a rank of at most 4", lambda n: len(n.shape(-1)) <= 4),
    Condition(
        "Conv",
        _OLDER,
        "strides of at most 4 down and 16 across",
        lambda n: max([1, *n.strides[:-1]]) <= 4 and n.strides[-1] <= 16,
    ),
    Condition("Conv", (520,), "a kernel of at most 12", lambda n: max(n.kernel) <= 12),
    Condition("ConvTranspose", _MIDDLE, "equal strides", lambda n: len(set(n.strides)) == 1),
    Condition("ConvTranspose", (720,), "strides of 2", lambda n: set(n.strides) == {2}),
    Condition("Clip", _ALL, "a minimum of 0", lambda n: n.operand("min", 1, []) == [0]),
    Condition("Pow", _ALL, "an exponent of 2", lambda n: set(n.operand("exponent", 1)) == {2}),
    Condition("Flatten", _ALL, "axis 1", lambda n: n.attribute("axis", 1) == 1 or n.attribute("axis") + n.rank == 1),
    Condition("Gather", _ALL, "a single index", lambda n: set(n.sizes(1)) <= {1}),
    Condition("Slice", _ALL, "steps of 1", lambda n: set(n.operand("steps", 4, [1])) == {1}),
    Condition("Pad", _ALL, "constant zeros, fewer than 32, and not on the batch", _pads),
    Condition("GlobalAveragePool", (520,), "at most 256 pixels", lambda n: _area(n) <= 256),
    Condition("GlobalAveragePool", _BUT_520, "at most 16,384 pixels", lambda n: _area(n) <= 16384),
    Condition("GlobalMaxPool", (520,), "more than 3 rows", lambda n: n.size(2) > 3),
    Condition("ReduceMax ReduceMean", _ALL, "keepdims", lambda n: n.attribute("keepdims", 1)),
    Condition("ReduceSum", _BUT_730, "keepdims", lambda n: n.attribute("keepdims", 1)),
    Condition("ReduceMean", _ALL, "the batch left alone", lambda n: 0 not in n.axes),
    Condition("ReduceSum", _BUT_730, "the batch left alone", lambda n: 0 not in n.axes),
    Condition("ReduceSum", (520,), "a sum over channels only", lambda n: n.axes == {1}),
    Condition(
        "MatMul", _BUT_730, "a constant matrix on the right, or a rank of 4", lambda n: _multiplies(n, range(4, 5))
    ),
    Condition(
        "MatMul", (730,), "a constant matrix on the right, or a rank of 3 to 5", lambda n: _multiplies(n, range(3, 6))
    ),
    Condition("Transpose", _MIDDLE, "the batch left first", lambda n: n.attribute("perm", [-1])[0] == 0),
    Condition(
        "Transpose",
        (720,),
        "a swap of rows with columns or channels",
        lambda n: n.attribute("perm", []) in ([0, 1, 3, 2], [0, 2, 1, 3], [0, 2, 1]),
    ),
    Condition("Resize Upsample", _ALL, "no cubic mode and no extrapolation", _resizes),
    Condition("Resize Upsample", _OLDER, "a rank of 4", lambda n: n.rank == 4),
    Condition("Resize Upsample", (520,), "the nearest mode, rounding down", _floors),
    Condition(
        "Resize Upsample", (720,), "no shrinking", lambda n: all(n.sizes(-1)[axis] >= n.size(axis) for axis in (2, 3))
    ),
    Condition("DepthToSpace SpaceToDepth", _NEWER, "blocks of 2 or 4", lambda n: n.attribute("blocksize") in (2, 4)),
    Condition(
        "DepthToSpace",
        _OLDER,
        "mode CRD, blocks of 2, and 4 channels",
        lambda n: (n.attribute("mode", b""), n.attribute("blocksize"), n.size(1)) == (b"CRD", 2, 4),
    ),
    Condition("Expand", (720,), "growth in rows or columns only", lambda n: _expands(n, range(-2, 0))),
    Condition("Expand", _NEWER, "growth in channels, rows or columns only", lambda n: _expands(n, range(-3, 0))),
    Condition(
        "MaxPool AveragePool",
        (520,),
        "a square window up to 3 with no larger stride, or one that it can split",
        lambda n: _pools(n, True),
    ),
    Condition(
        "MaxPool AveragePool",
        _BUT_520,
        "a window and stride up to 3, or a window that it can split",
        lambda n: _pools(n, False),
    ),
)
