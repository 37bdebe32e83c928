"""An ONNX model's interface, operators, parameters and MACs. Runs in a child, as shape inference can crash."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto

from hwassets.base.origins import derived_origin
from hwassets.models.graphs.macs import count_macs
from hwassets.models.graphs.parts import all_graphs, all_tensors, checked_external_files, inputs_of, parse, type_name

_INDICES = {TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL, TensorProto.STRING}
_PACKED_PRODUCTS = ("MatMulNBits", "MatMulBnb4")
_QUANTISED = re.compile(r"[Qq]uantize|^QLinear|^Q[A-Z]|Integer|NBits|Bnb4")
_SMALLEST_TIED = 1024


def describe(path: Path, alone: bool) -> Iterator[tuple[dict[str, object], list[dict[str, object]]]]:
    """Yields the model's row and its operators' rows. A file that is `alone` has no folder to find data in."""
    model = parse(path)
    external = checked_external_files(model, None if alone else path.parent)
    graph, weights = model.graph, {tensor.name for tensor in model.graph.initializer}
    counts = Counter((node.domain or "ai.onnx", node.op_type) for inner in all_graphs(graph) for node in inner.node)
    row: dict[str, object] = {
        "n_nodes": len(graph.node),
        "opset": next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None),
        "ir_version": model.ir_version,
        "producer": f"{model.producer_name} {model.producer_version}".strip() or None,
        "inputs": {value.name: _type_text(value) for value in graph.input if value.name not in weights},
        "outputs": {value.name: _type_text(value) for value in graph.output},
        "external_data": bool(external),
        "precision": precision_of(model),
        "bytes": sum(file.stat().st_size for file in (path, *(path.parent / name for name in external))),
    }
    if origin := derived_origin(None, *(entry.value for entry in model.metadata_props if entry.key == "origin")):
        row["origin"] = origin
    row["n_parameters"], row["parameters_note"] = _parameters(model)
    batched = {one.name: [1] for one in inputs_of(model) if one.shape and isinstance(one.shape[0], str)}
    row["macs"], reason = count_macs(model, batched)
    row["macs_note"] = reason or ("for a first axis of 1" if batched else None)
    yield row, [{"domain": domain, "op_type": op, "n_nodes": count} for (domain, op), count in sorted(counts.items())]


def precision_of(model: onnx.ModelProto) -> str:
    """Returns quantised, float16 or float32: the narrowest that any part of it uses."""
    if any(_QUANTISED.search(node.op_type) for graph in all_graphs(model.graph) for node in graph.node):
        return "quantised"
    types = {tensor.data_type for tensor in all_tensors(model)}
    types |= {value.type.tensor_type.elem_type for value in (*model.graph.input, *model.graph.output)}
    return "float16" if types & {TensorProto.FLOAT16, TensorProto.BFLOAT16} else "float32"


def _type_text(value: onnx.ValueInfoProto) -> str:
    tensor = value.type.tensor_type
    sizes = (str(dim.dim_value) if dim.HasField("dim_value") else dim.dim_param or "?" for dim in tensor.shape.dim)
    return type_name(value) + (f"[{', '.join(sizes)}]" if tensor.HasField("shape") else "")


def _parameters(model: onnx.ModelProto) -> tuple[int, str | None]:
    """Counts the parameters, in branches, loops and functions too. Also returns a note on tied ones."""
    graphs = [inner for outer in (model.graph, *model.functions) for inner in all_graphs(outer)]
    weights = [tensor for graph in graphs for tensor in getattr(graph, "initializer", ())]
    constants, count = {tensor.name: tensor for tensor in weights}, 0
    weights += [sparse.values for graph in graphs for sparse in getattr(graph, "sparse_initializer", ())]
    for node in (node for graph in graphs for node in graph.node):
        given = {attribute.name: attribute for attribute in node.attribute}
        if node.op_type == "Constant":
            stated = [given["value"].t] if "value" in given else []
            stated += [given["sparse_value"].sparse_tensor.values] if "sparse_value" in given else []
            weights += [tensor for tensor in stated if tensor.dims]  # a scalar is arithmetic, not a weight
            count += len(given["value_floats"].floats) if "value_floats" in given else 0
        if node.op_type in _PACKED_PRODUCTS and node.input[1] in constants:  # each byte holds several weights
            count += given["K"].i * given["N"].i - math.prod(constants[node.input[1]].dims)
        shape = constants.get(node.input[0]) if node.op_type == "ConstantOfShape" and node.input else None
        fills_indices = "value" in given and given["value"].t.data_type in _INDICES
        if shape is not None and shape.data_location != TensorProto.EXTERNAL and not fills_indices:
            count += math.prod(onnx.numpy_helper.to_array(shape).tolist())  # a model shipped without its weights
    weights = [tensor for tensor in weights if tensor.data_type not in _INDICES]
    tied = _tied_values(weights)
    note = f"{tied:,} values are copies of tied weights, and are counted once" if tied else None
    return count + sum(math.prod(tensor.dims) for tensor in weights) - tied, note


def _tied_values(weights: list[TensorProto]) -> int:
    """Counts the values that are stored twice. Exporters store a tied matrix again, transposed."""
    seen: defaultdict[tuple[int, ...], list[Any]] = defaultdict(list)
    tied = 0
    for tensor in weights:
        size, data = math.prod(tensor.dims), tensor.raw_data if len(tensor.dims) == 2 else b""
        if size >= _SMALLEST_TIED and len(data) in (size, 2 * size, 4 * size, 8 * size):
            matrix = np.frombuffer(data, f"u{len(data) // size}").reshape(tensor.dims)
            alike = seen[tensor.data_type, *sorted(tensor.dims)]
            forms = (form for other in alike for form in (other, other.T) if form.shape == matrix.shape)
            if any((form[0] == matrix[0]).all() and (form == matrix).all() for form in forms):
                tied += size if matrix.min() < matrix.max() else 0  # two layers that start at 0 are not tied
            else:
                alike.append(matrix)
    return tied
