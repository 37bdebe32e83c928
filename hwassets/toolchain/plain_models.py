"""Rewrites a model into the form that ONNX Runtime's quantiser takes rightly. What it computes stays the same."""

from pathlib import Path

import onnx
from onnx.numpy_helper import from_array, to_array

from hwassets.base.errors import Unavailable
from hwassets.models.graphs.description import precision_of
from hwassets.models.graphs.parts import has_subgraph, load_inlined
from hwassets.models.graphs.shapes import evaluated

_PER_CHANNEL_OPSET = 13


def load_plain(path: Path) -> onnx.ModelProto:
    model = load_inlined(path)
    if (precision := precision_of(model)) != "float32":
        raise Unavailable(f"it is {precision} already; give the float32 model")
    if any("Random" in node.op_type for node in model.graph.node):
        raise Unavailable("it draws random numbers, which could not be told from the quantiser's noise")
    if any(entry.domain in ("", "ai.onnx") and entry.version < _PER_CHANNEL_OPSET for entry in model.opset_import):
        model = onnx.version_converter.convert_version(model, _PER_CHANNEL_OPSET)
    _fold_constants(model)
    _fold_betas(model.graph)
    return model


def _fold_constants(model: onnx.ModelProto) -> None:
    """Turns constant weights into initializers. The quantiser would give any other weight the data's width."""
    graph, opsets = model.graph, {entry.domain: entry.version for entry in model.opset_import}
    known, outputs = {tensor.name: tensor for tensor in graph.initializer}, {value.name for value in graph.output}
    for node in list(graph.node):
        varies = has_subgraph(node)
        if varies or node.domain or outputs.intersection(node.output) or set(node.input) - {"", *known}:
            continue
        feed = {name: to_array(known[name]) for name in node.input if name}
        values = evaluated(node, opsets, feed)
        if all(hasattr(value, "dtype") for value in values.values()):
            known |= (made := {name: from_array(value, name) for name, value in values.items()})
            graph.initializer.extend(made.values())
            graph.node.remove(node)
    model.ir_version = max(model.ir_version, 4)  # before it, every initializer had to be an input


def _fold_betas(graph: onnx.GraphProto) -> None:
    """Multiplies each Gemm's beta into its bias, since the quantiser drops it."""
    known = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        for beta in (a for a in node.attribute if node.op_type == "Gemm" and a.name == "beta" and a.f != 1):
            if len(node.input) > 2 and node.input[2] in known:
                bias, node.input[2] = to_array(known[node.input[2]]), f"{node.output[0]}/scaled bias"
                graph.initializer.append(from_array((bias * beta.f).astype(bias.dtype), node.input[2]))
                beta.f = 1
