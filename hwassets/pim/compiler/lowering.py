"""Turns an ONNX graph into layers, and finds every node that stands in the way."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from hwassets.base.errors import Unavailable
from hwassets.models.graphs.parts import has_subgraph, load_inlined
from hwassets.models.graphs.shapes import Tensors
from hwassets.output.printing import listed
from hwassets.pim.compiler import host_tail
from hwassets.pim.compiler.layers import Layer, Network
from hwassets.pim.compiler.operators import MOVES, OF_SEVERAL, Operators, Value
from hwassets.pim.compiler.runtime import fault_of, run_node

_BEYOND_THE_CHIP = (
    *("Celu", "Cos", "Div", "Elu", "Erf", "Exp", "Gelu", "GroupNormalization", "InstanceNormalization"),
    *("LayerNormalization", "Log", "LogSoftmax", "LpNormalization", "LRN", "Mish", "Pow", "Reciprocal", "ReduceL2"),
    *("RMSNormalization", "Selu", "Sin", "Softmax", "Softplus", "Softsign", "Sqrt"),
)
_NO_INSTRUCTION = "the instruction set has no division, power, root, exponential or other such function"


class _Lowering:
    """A node that cannot be lowered leaves a `given` layer of its output's shape, so that later ones are tried too."""

    def __init__(self, path: Path) -> None:
        self._path, self.model, self.operators = path, _without_dead_nodes(load_inlined(path)), Operators()
        graph = self.model.graph
        self.constants: dict[str, Any] = {one.name: onnx.numpy_helper.to_array(one) for one in graph.initializer}
        self.values: dict[str, Value] = {}
        self.failures: dict[int, str] = {}
        """The cause, by the node's number."""
        self._uses = Counter(name for node in graph.node if node.op_type != "Shape" for name in node.input)
        self._uses.update(value.name for value in graph.output)
        self.inputs = {
            value.name: tuple(max(dim.dim_value, int(not axis)) for axis, dim in enumerate(_stated(value).shape.dim))
            for value in graph.input
            if value.name not in self.constants
        }
        self.channels_last = False
        for name, shape in self.inputs.items():
            self._give(name, shape)

    def _give(self, name: str, shape: tuple[int, ...]) -> None:
        if shape and min(shape) > 0:
            self.operators.name = name
            hwc = (*shape[2:], shape[0] * shape[1]) if len(shape) == 4 else (1, 1, int(np.prod(shape)))
            self.values[name] = Value(self.operators.new("given", hwc, []).layer, shape, False)

    @cached_property
    def _inferred(self) -> Tensors:
        return Tensors(
            load_inlined(self._path), {name: [n or None for n in shape] for name, shape in self.inputs.items()}
        )

    def take(self, number: int, node: onnx.NodeProto) -> None:
        self.operators.name = _name(node)
        try:
            results = self._results(node)
        except (Unavailable, ValueError, IndexError, TypeError) as error:  # the others are NumPy's, for a faulty node
            self.failures[number], results = str(error), []
        for name, result in zip(node.output, results, strict=False):
            if isinstance(result, Value):
                self.values[name] = replace(result, sole=result.sole and self._uses[name] == 1)
            else:
                self.constants[name] = result
        is_constant = all(name in self.constants for name in node.input if name)
        for name in () if results or is_constant else node.output:
            self._give(name, tuple(size or 0 for size in self._inferred.shape(name) or ()))

    def _results(self, node: onnx.NodeProto) -> list[Any]:
        """Returns the node's outputs, or none if an earlier failure left an input unknown."""
        op, given = node.op_type, [self.values.get(name) or self.constants.get(name) for name in node.input]
        said = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
        varies = [name not in self.constants for name in node.input if name]
        lower: Any = getattr(self.operators, f"on_{op.lower()}", None)
        is_plain = node.domain in ("", "ai.onnx") and "Random" not in op and not has_subgraph(node)
        if not is_plain or (any(varies) and not (lower or op in (*MOVES, "Shape"))):
            raise Unavailable(_NO_INSTRUCTION if op in _BEYOND_THE_CHIP else "this compiler does not cover it")
        if any(name and value is None for name, value in zip(node.input, given, strict=True)):
            return []
        if op == "Shape" or not any(varies):
            return self._run(node, [np.zeros(x.shape, bool) if isinstance(x, Value) else x for x in given])
        if op not in OF_SEVERAL and (not varies[0] or any(varies[1:])):
            raise Unavailable(_NO_INSTRUCTION if op == "Div" else "only its first input may vary: weights are fixed")
        if op == "Concat" and not all(varies):
            raise Unavailable("this compiler does not cover joining a constant")
        if op == "Transpose" and said.get("perm") == [0, 3, 1, 2] and self._is_only_read_here(node.input[0]):
            return [self._as_channels_last(self.values[node.input[0]])]
        if op in MOVES:
            return self.operators.moved(given, lambda inputs: self._run(node, inputs))
        if any(self._uses[name] for name in node.output[1:] if name) or "axis" in said:
            raise Unavailable("this compiler covers neither a second output nor the broadcasting of opset 6")
        return [lower(said, *given)]

    def _is_only_read_here(self, name: str) -> bool:
        return name in self.inputs and self._uses[name] == 1

    def _as_channels_last(self, x: Value) -> Value:
        """Takes the input as it comes from Keras and TensorFlow, which is how the chip stores it."""
        batch, height, width, channels = x.shape
        x.layer.shape, self.channels_last = (height, width, channels), True
        return replace(x, shape=(batch, channels, height, width))

    def _run(self, node: onnx.NodeProto, inputs: list[Any]) -> list[Any]:
        if node.op_type == "ConstantOfShape":  # one element stands for all, so that a refusal needs no memory
            return [np.broadcast_to(run_node(self.model, node, [np.ones(1, np.int64)])[0][0], inputs[0].tolist())]
        return run_node(self.model, node, inputs)


def _without_dead_nodes(model: onnx.ModelProto) -> onnx.ModelProto:
    needed, nodes = {value.name for value in model.graph.output}, model.graph.node
    for number in reversed(range(len(nodes))):
        if needed.isdisjoint(nodes[number].output):
            del nodes[number]
        else:
            needed.update(filter(None, nodes[number].input))
    return model


def _stated(value: onnx.ValueInfoProto) -> Any:
    return value.type.tensor_type


def _name(node: onnx.NodeProto) -> str:
    return str(node.name or node.output[0])


def lower(path: Path) -> tuple[Network | None, list[str]]:
    """Returns the network and its obstacles. With any, the network is only fit for checking the chip's limits."""
    lowering = _Lowering(path)
    graph, obstacles = lowering.model.graph, _input_obstacles(lowering)
    for number, node in enumerate(graph.node):
        lowering.take(number, node)
    tail = host_tail.find(graph, lowering.failures.keys(), lowering.constants)
    layers, output = lowering.operators.layers, lowering.values.get(tail.inputs[0] if tail.inputs else "")
    obstacles += [f"its output {one.name} is a constant" for one in graph.output if one.name in lowering.constants]
    in_the_way = {number: cause for number, cause in lowering.failures.items() if number not in tail.nodes}
    if len(tail.inputs) > 1:
        in_the_way = lowering.failures
        obstacles.append(
            f"the host would need {len(tail.inputs)} tensors from the chip, and this compiler gives it one"
        )
    elif not (in_the_way or obstacles) and (output is None or output.layer.kind == "given"):
        lack = "nothing of it would run on the chip" if output or lowering.failures else "its nodes are not in order"
        in_the_way, obstacles = lowering.failures, [lack]
    obstacles += _grouped([(graph.node[number], cause) for number, cause in in_the_way.items()])
    if not obstacles and (fault := fault_of(path)):
        raise Unavailable(fault)
    if obstacles or output is None:
        return Network(layers, layers[-1], (), ()) if layers else None, obstacles
    [input_shape] = lowering.inputs.values()
    host = host_tail.as_model(lowering.model, tail, output.shape, lowering.constants) if tail.nodes else None
    needed = _leading_to(output.layer, layers)
    return Network(needed, output.layer, input_shape, output.shape, lowering.channels_last, host), []


def _input_obstacles(lowering: _Lowering) -> list[str]:
    if len(lowering.inputs) != 1:
        return [f"it has {len(lowering.inputs)} inputs, and this compiler takes one"]
    [(name, shape)] = lowering.inputs.items()
    kind = next(_stated(value).elem_type for value in lowering.model.graph.input if value.name == name)
    if len(shape) not in (2, 4) or shape[0] != 1 or min(shape) < 1 or kind != onnx.TensorProto.FLOAT:
        return ["its input is not float32 of a fixed shape [1, C, H, W] or [1, N]"]
    return []


def _grouped(failures: list[tuple[onnx.NodeProto, str]]) -> list[str]:
    names: dict[tuple[str, str], list[str]] = {}
    for node, cause in failures:
        names.setdefault((node.op_type, cause), []).append(_name(node))
    return [f"{op} ({listed(own, 1)}) cannot be mapped: {cause}" for (op, cause), own in names.items()]


def _leading_to(output: Layer, layers: list[Layer]) -> list[Layer]:
    needed = {output}
    for layer in reversed(layers):
        needed.update(layer.inputs if layer in needed else ())
    return [layer for layer in layers if layer in needed]
