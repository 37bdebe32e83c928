"""Replaces the huge negative constant of an attention mask, which would take a quantiser's whole range."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from hwassets.models.agreement.figures import agreements
from hwassets.models.agreement.rule import Limits
from hwassets.models.graphs.inputs import Feed

_UNCHANGED = Limits().tolerance("float32")
_HUGE = -1e4  # older transformers use this, and newer ones the lowest float or -inf
_STAND_INS = (-30, -100, -300, -1000)
_PRODUCTS = ("MatMul", "Gemm", "Conv", "Einsum")


def soften_masks(
    model: onnx.ModelProto, session_of: Callable[[onnx.ModelProto], Any], samples: list[Feed]
) -> str | None:
    """Puts in the smallest stand-in with which the model's outputs are unchanged, and says what it did."""
    masks = _masks(model.graph)
    if not masks:
        return None
    lowest = min(values.min() for _, values in masks)
    original, outputs = session_of(model), {value.name: value.name for value in model.graph.output}
    for stand_in in _STAND_INS:
        for tensor, values in masks:
            tensor.CopyFrom(from_array(np.where(values <= _HUGE, values.dtype.type(stand_in), values), tensor.name))
        found = agreements(outputs, original, session_of(model), zip(samples, samples, strict=True))
        if not _UNCHANGED.faults(found):
            return f"its mask constant {lowest:.2g} was taken as {stand_in}; make that change before you quantise"
    for tensor, values in masks:
        tensor.CopyFrom(from_array(values, tensor.name))
    return f"its constant {lowest:.2g} takes the quantiser's whole range, and no smaller one gives the same outputs"


def _masks(graph: onnx.GraphProto) -> list[tuple[onnx.TensorProto, Any]]:
    """Returns the constants with a huge negative value that reach a softmax before any product."""
    makers = defaultdict(list, {name: [node] for node in graph.node for name in node.output})
    waiting = [node.input[0] for node in graph.node if node.op_type in ("Softmax", "LogSoftmax")]
    reached: set[str] = set()
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += [given for node in makers[name] if node.op_type not in _PRODUCTS for given in node.input]
    tensors = [tensor for tensor in graph.initializer if tensor.name in reached]
    tensors += [a.t for name in reached for node in makers[name] for a in node.attribute if a.HasField("t")]
    floats = ((tensor, to_array(tensor)) for tensor in tensors if tensor.data_type == tensor.FLOAT)
    return [(tensor, values) for tensor, values in floats if (values <= _HUGE).any()]
