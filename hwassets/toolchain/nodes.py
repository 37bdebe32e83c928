"""An ONNX graph's nodes as plain data, with their attributes, shapes and small constants."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_KEPT_VALUES = 1024
_MISSING: Any = object()


@dataclass(frozen=True)
class Tensor:
    shape: list[int | None] | None = None
    is_constant: bool = False
    values: list[Any] | None = None


@dataclass(frozen=True)
class Node:
    """An ONNX node. Its methods raise LookupError for what the model does not say."""

    name: str
    op: str
    opset: int
    since_opset: int | None
    """When ONNX got this operator; None for one of another domain."""
    attributes: dict[str, Any]
    inputs: list[Tensor | None]
    output: Tensor
    has_graph: bool = False

    def attribute(self, name: str, default: Any = _MISSING) -> Any:
        return self.attributes[name] if default is _MISSING else self.attributes.get(name, default)

    def operand(self, name: str, index: int, default: list[Any] | None = None) -> list[Any]:
        """Returns a value that is an attribute in early opsets, and an input in later ones."""
        given = self.inputs[index] if index < len(self.inputs) else None
        found = self.attributes.get(name, given.values if given else default)
        if found is None:
            raise LookupError(name)
        return found if isinstance(found, list) else [found]

    def is_constant(self, index: int) -> bool:
        return bool((given := self.inputs[index]) and given.is_constant)

    def shape(self, index: int) -> list[int | None]:
        """Returns the shape of an input or, for -1, of the output."""
        tensor = self.output if index < 0 else self.inputs[index]
        if tensor is None or tensor.shape is None:
            raise LookupError("shape")
        return tensor.shape

    def sizes(self, index: int) -> list[int]:
        """Like `shape`, but every size must be known. A dynamic batch counts as 1."""
        return [
            _known(1 if axis == 0 and size is None and index != 1 else size)
            for axis, size in enumerate(self.shape(index))
        ]

    def size(self, axis: int) -> int:
        return _known(self.shape(0)[axis])

    @property
    def rank(self) -> int:
        return len(self.shape(0))

    @property
    def kernel(self) -> list[int]:
        return list(self.attributes.get("kernel_shape") or self.sizes(1)[2:])

    @property
    def strides(self) -> list[int]:
        return list(self.attributes.get("strides") or [1] * len(self.kernel))

    @property
    def axes(self) -> set[int]:
        return {axis if axis >= 0 else axis + self.rank for axis in self.operand("axes", 1, []) or range(self.rank)}


def _known(size: int | None) -> int:
    if size is None:
        raise LookupError("size")
    return size


@dataclass(frozen=True)
class Graph:
    nodes: list[Node]
    n_inputs: int
    opset: int


def read_graph(path: Path) -> Iterator[Graph]:
    """Yields the graph with its shapes. Run it in a child process, since shape inference can crash."""
    import onnx

    model = onnx.load(path, format="protobuf", load_external_data=False)
    graph, opset = (
        model.graph,
        next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0),
    )

    def constant(tensor: onnx.TensorProto) -> Tensor:
        if math.prod(tensor.dims) > _KEPT_VALUES or tensor.data_location == tensor.EXTERNAL:
            tensor.ClearField("raw_data")
            return Tensor(list(tensor.dims), True)
        return Tensor(list(tensor.dims), True, onnx.numpy_helper.to_array(tensor).ravel().tolist())

    tensors, since = {tensor.name: constant(tensor) for tensor in graph.initializer}, dict[str, int]()
    n_inputs = sum(value.name not in tensors for value in graph.input)
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    for value in (*inferred.input, *inferred.value_info, *inferred.output):
        if (stated := value.type.tensor_type).HasField("shape"):
            tensors.setdefault(
                value.name, Tensor([dim.dim_value if dim.dim_value > 0 else None for dim in stated.shape.dim])
            )
    for schema in onnx.defs.get_all_schemas_with_history():
        since[schema.name] = min(schema.since_version, since.get(schema.name, schema.since_version))
    nodes = []
    for node in graph.node:
        said = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        inputs = [tensors.get(name, Tensor()) if name else None for name in node.input]
        has_graph = any(isinstance(value, onnx.GraphProto) for value in said.values())
        if node.op_type == "Constant":
            value = next(iter(said.values()))
            tensors[node.output[0]] = constant(
                value if isinstance(value, onnx.TensorProto) else onnx.numpy_helper.from_array(np.array(value))
            )
        elif (
            all(given is None or given.is_constant for given in inputs)
            and not has_graph
            and "Random" not in node.op_type
        ):
            same = (
                inputs[0].values
                if node.op_type in ("Identity", "Unsqueeze", "Squeeze", "Reshape") and inputs[0]
                else None
            )
            tensors |= {name: Tensor(tensors.get(name, Tensor()).shape, True, same) for name in node.output}
        plain = {name: value for name, value in said.items() if isinstance(value, int | float | bytes | list)}
        known = since.get(node.op_type) if node.domain in ("", "ai.onnx") else None
        nodes.append(
            Node(
                node.name or node.output[0],
                node.op_type,
                opset,
                known,
                plain,
                inputs,
                tensors.get(node.output[0], Tensor()),
                has_graph,
            )
        )
    yield Graph(nodes, n_inputs, opset)
