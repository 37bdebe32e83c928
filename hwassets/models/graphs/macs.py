"""Counts the multiply-accumulates of an ONNX model's convolutions and matrix products."""

import math
from collections.abc import Mapping, Sequence

import onnx

from hwassets.models.graphs.shapes import Tensors

_WEIGHT_INPUT = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "ConvTranspose": 1}
_PRODUCTS = {"Gemm", "MatMul", "MatMulInteger", "QLinearMatMul"}
_UNCOUNTED = {"LSTM", "GRU", "RNN", "Attention", "Einsum", "DeformConv", "If", "Loop", "Scan", "SequenceMap"}
_REVIEWED_OPSET = 26
"""Up to here, every operator that multiplies matrices is in one of those three sets. A later one may do so too."""


def count_macs(model: onnx.ModelProto, sizes: Mapping[str, Sequence[int | None]]) -> tuple[int | None, str | None]:
    """Returns the count for inputs of these shapes, or the reason that there is none. The model loses its weights."""
    if odd := next((node for node in model.graph.node if not _is_counted(node)), None):
        return None, f"the work of {odd.op_type} is not counted"
    try:
        tensors = Tensors(model, sizes)
    except onnx.shape_inference.InferenceError as error:
        return None, f"its shapes cannot be inferred: {error!s:.200}"
    try:
        return sum(_node_macs(node, tensors) for node in model.graph.node), None
    except LookupError:
        if any(None in (tensors.shape(value.name) or ()) for value in model.graph.input):
            return None, "it depends on the size of a dynamic axis; set `axes`, and onnx_benchmarks has the count"
        return None, "its shapes depend on the values of its inputs, or cannot be inferred"


def _is_counted(node: onnx.NodeProto) -> bool:
    return (
        node.domain in ("", "ai.onnx")
        and node.op_type not in _UNCOUNTED
        and onnx.defs.has(node.op_type, _REVIEWED_OPSET)
    )


def _node_macs(node: onnx.NodeProto, tensors: Tensors) -> int:
    shape = tensors.fixed_shape
    if node.op_type in _WEIGHT_INPUT:
        positions = shape(node.input[0] if node.op_type == "ConvTranspose" else node.output[0])
        return math.prod(positions) * math.prod(shape(node.input[_WEIGHT_INPUT[node.op_type]])[1:])
    if node.op_type in _PRODUCTS:
        transposed = any(attribute.name == "transA" and attribute.i for attribute in node.attribute)
        return math.prod(shape(node.output[0])) * shape(node.input[0])[0 if transposed else -1]
    return 0
