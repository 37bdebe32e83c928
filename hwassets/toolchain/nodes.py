"""An ONNX graph's nodes as plain data, with their attributes, shapes and small constants."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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
    axes: Mapping[str, int]
    """The dynamic axes that were given a size."""


def read_graph(path: Path, axes: Mapping[str, int] | None = None) -> Iterator[Graph]:
    """Yields the graph with its shapes at these sizes of its axes. Run it in a child: shape inference can crash."""
    import onnx

    from hwassets.models.graphs.parts import inputs_of, parse
    from hwassets.models.graphs.shapes import Tensors

    model = parse(path)
    opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
    inputs = inputs_of(model)
    axes = {axis: size for axis, size in (axes or {}).items() if any(axis in one.axes for one in inputs)}
    found = Tensors(model, {one.name: [axes.get(str(size)) for size in one.shape or ()] for one in inputs})

    def tensor(name: str) -> Tensor:
        values = onnx.numpy_helper.to_array(found.values[name]).ravel().tolist() if name in found.values else None
        return Tensor(found.shape(name), name in found.constants, values)

    since: dict[str, int] = {}
    for schema in onnx.defs.get_all_schemas_with_history():
        since[schema.name] = min(schema.since_version, since.get(schema.name, schema.since_version))
    nodes = []
    for node in model.graph.node:
        said = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        nodes.append(
            Node(
                node.name or node.output[0],
                node.op_type,
                opset,
                since.get(node.op_type) if node.domain in ("", "ai.onnx") else None,
                {name: value for name, value in said.items() if isinstance(value, int | float | bytes | list)},
                [tensor(name) if name else None for name in node.input],
                tensor(node.output[0]),
                any(isinstance(value, onnx.GraphProto) for value in said.values()),
            )
        )
    yield Graph(nodes, len(inputs), opset, axes)
