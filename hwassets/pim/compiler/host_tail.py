"""The tail of a network: the nodes from one that the chip cannot run to the end, if they multiply by no weights."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from hwassets.models.graphs.parts import has_subgraph

_HEAVY = re.compile("Conv|Gemm|MatMul|Einsum|Attention|LSTM|GRU|RNN")


@dataclass(frozen=True)
class Tail:
    nodes: list[int]
    inputs: list[str]
    """The tensors that the host needs from the chip: for the tail, or as the model's outputs."""


def find(graph: onnx.GraphProto, failed: Collection[int], constants: Collection[str]) -> Tail:
    """`failed` has the numbers of the nodes that the chip cannot run."""
    nodes = [(number, node) for number, node in enumerate(graph.node) if not all(n in constants for n in node.output)]
    before_weights: set[str] = set()
    for _, node in reversed(nodes):
        is_heavy = _HEAVY.search(node.op_type) or node.domain not in ("", "ai.onnx") or has_subgraph(node)
        if is_heavy or before_weights.intersection(node.output):
            before_weights.update(filter(None, (*node.input, *node.output)))
    tail, made = [], set[str]()
    for number, node in nodes:
        if (number in failed and before_weights.isdisjoint(node.output)) or made.intersection(node.input):
            tail.append(number)
            made.update(filter(None, node.output))
    read = [*(name for number in tail for name in graph.node[number].input), *(value.name for value in graph.output)]
    return Tail(tail, [name for name in dict.fromkeys(read) if name and name not in made and name not in constants])


def as_model(model: onnx.ModelProto, tail: Tail, shape: tuple[int, ...], constants: Mapping[str, Any]) -> Any:
    nodes = [model.graph.node[number] for number in tail.nodes]
    read = dict.fromkeys(name for node in nodes for name in node.input)
    graph = onnx.helper.make_graph(
        nodes,
        "host tail",
        [onnx.helper.make_tensor_value_info(tail.inputs[0], onnx.TensorProto.FLOAT, shape)],
        model.graph.output,
        [onnx.numpy_helper.from_array(np.array(constants[name]), name) for name in read if name in constants],
    )
    # Before IR version 4, every initializer had to be an input.
    return onnx.helper.make_model(graph, opset_imports=model.opset_import, ir_version=max(model.ir_version, 4))
