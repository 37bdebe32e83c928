"""The shapes of a graph's tensors, and which of them are constant, once its inputs have sizes.

ONNX's own inference loses a shape that the graph computes with Equal, Where or Expand, as transformers do. So this goes
through the nodes once more, and works out the small constants on the way. Run it in a child: inference can crash.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import onnx
from onnx.numpy_helper import from_array, to_array

from hwassets.models.graphs.parts import all_tensors, has_subgraph

_KEPT_VALUES = 1024  # shapes are computed from small tensors only


class Tensors:
    """`sizes` has the shapes of inputs, with None for an axis that stays as it is. The model loses its weights."""

    def __init__(self, model: onnx.ModelProto, sizes: Mapping[str, Sequence[int | None]]) -> None:
        for tensor in all_tensors(model):
            if not _is_at_hand(tensor):
                tensor.ClearField("raw_data")
        for value in model.graph.input:
            for dim, size in zip(value.type.tensor_type.shape.dim, sizes.get(value.name, ()), strict=False):
                if size is not None:
                    dim.dim_value = size
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
        self._opsets = {entry.domain: entry.version for entry in model.opset_import}
        self._types = {value.name: value.type for value in (*graph.value_info, *graph.output, *graph.input)}
        self.constants: set[str] = set()
        """The tensors that depend on no input's values."""
        self.values: dict[str, onnx.TensorProto] = {}
        """The values of the small ones."""
        for tensor in graph.initializer:
            self._hold(tensor.name, tensor)
        for node in graph.node:
            self._follow(node)

    def shape(self, name: str) -> list[int | None] | None:
        """Returns None if even the number of axes is unknown."""
        return _shape_of(self._types[name]) if name in self._types else None

    def fixed_shape(self, name: str) -> list[int]:
        """Raises LookupError unless every size is known."""
        if not _is_fixed(shape := self.shape(name)):
            raise LookupError(name)
        return [size or 0 for size in shape or ()]

    def _hold(self, name: str, tensor: onnx.TensorProto) -> None:
        self.constants.add(name)
        self._types[name] = onnx.helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        if _is_at_hand(tensor):
            self.values[name] = tensor

    def _follow(self, node: onnx.NodeProto) -> None:
        inputs = [name for name in node.input if name]
        if node.op_type == "Constant" and node.attribute[0].HasField("t"):
            self._hold(node.output[0], node.attribute[0].t)
        elif node.op_type in ("Shape", "Size") and _is_fixed(self.shape(inputs[0])):
            self._evaluate(node, {inputs[0]: np.broadcast_to(False, self.fixed_shape(inputs[0]))})
        elif not has_subgraph(node):
            self._infer(node, inputs)
            if self.constants.issuperset(inputs) and "Random" not in node.op_type:
                self.constants.update(node.output)
                if all(name in self.values for name in inputs) and all(map(self._is_small, node.output)):
                    self._evaluate(node, {name: to_array(self.values[name]) for name in inputs})

    def _is_small(self, name: str) -> bool:
        return _is_fixed(self.shape(name)) and math.prod(self.fixed_shape(name)) <= _KEPT_VALUES

    def _infer(self, node: onnx.NodeProto, inputs: list[str]) -> None:
        # An unknown operator or input leaves the outputs as the graph's own inference has them.
        with suppress(
            KeyError, onnx.defs.SchemaError, onnx.checker.ValidationError, onnx.shape_inference.InferenceError
        ):
            found = onnx.shape_inference.infer_node_outputs(
                onnx.defs.get_schema(node.op_type, self._opsets[node.domain], node.domain),
                node,
                {name: self._types[name] for name in inputs},
                {name: self.values[name] for name in inputs if name in self.values},
                opset_imports=[onnx.helper.make_opsetid(*entry) for entry in self._opsets.items()],
            )
            self._types |= {name: kind for name, kind in found.items() if _is_fixed(_shape_of(kind))}

    def _evaluate(self, node: onnx.NodeProto, feed: dict[str, Any]) -> None:
        with suppress(Exception):  # the evaluator lacks some operators and types, and the values then stay unknown
            for name, value in evaluated(node, self._opsets, feed).items():
                self._hold(name, from_array(value))


def evaluated(node: onnx.NodeProto, opsets: dict[str, int], feed: dict[str, Any]) -> dict[str, Any]:
    """Computes one node's outputs. It is put in a graph, since the evaluator gives a bare node the newest opset."""
    from onnx.reference import ReferenceEvaluator

    names = [name for name in node.output if name]
    inputs, outputs = ([onnx.ValueInfoProto(name=name) for name in own] for own in (feed, names))
    values: Any = ReferenceEvaluator(onnx.helper.make_graph([node], "", inputs, outputs), opsets).run(None, feed)
    return dict(zip(names, values, strict=True))


def _is_at_hand(tensor: onnx.TensorProto) -> bool:
    return math.prod(tensor.dims) <= _KEPT_VALUES and tensor.data_location != tensor.EXTERNAL


def _shape_of(kind: onnx.TypeProto) -> list[int | None] | None:
    if not kind.tensor_type.HasField("shape"):
        return None
    dims = kind.tensor_type.shape.dim
    return [dim.dim_value if dim.HasField("dim_value") and dim.dim_value >= 0 else None for dim in dims]  # or -1


def _is_fixed(shape: list[int | None] | None) -> bool:
    return shape is not None and None not in shape
