"""An ONNX model's interface, operators, parameters and MACs. Runs in a child, as shape inference can crash."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto

from hwassets.base.errors import Refusal
from hwassets.base.origins import derived_origin
from hwassets.base.values import numpy_dtype

_INDICES = {TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL, TensorProto.STRING}
_KEPT_VALUES = 1024  # shape inference needs the values of small tensors only
_WEIGHT_INPUT = {"Conv": 1, "ConvInteger": 1, "QLinearConv": 3, "ConvTranspose": 1}
_PRODUCTS = {"Gemm", "MatMul", "MatMulInteger", "QLinearMatMul"}
_UNCOUNTED = {"LSTM", "GRU", "RNN", "Attention", "Einsum", "DeformConv", "If", "Loop", "Scan", "SequenceMap"}
_REVIEWED_OPSET = 26
"""Up to here, every operator that multiplies matrices is in one of those three sets. A later one may do so too."""
_SMALLEST_TIED = 1024

Shapes = dict[str, list[int]]


def parse(path: Path) -> onnx.ModelProto:
    try:
        model = onnx.ModelProto.FromString(path.read_bytes())
    except DecodeError as error:
        raise Refusal("it is a cut or damaged ONNX model") from error
    if not model.HasField("graph") or not model.opset_import:
        raise Refusal("it is a cut or damaged ONNX model: it lacks its graph or its operator sets")
    return model


def all_graphs(graph: Any) -> Iterator[Any]:
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from all_graphs(inner)


def all_tensors(model: onnx.ModelProto) -> Iterator[TensorProto]:
    for graph in (inner for outer in (model.graph, *model.functions) for inner in all_graphs(outer)):
        yield from getattr(graph, "initializer", ())
        for sparse in getattr(graph, "sparse_initializer", ()):
            yield from (sparse.values, sparse.indices)
        for attribute in (attribute for node in graph.node for attribute in node.attribute):
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors


def external_files(model: onnx.ModelProto) -> dict[str, int]:
    """Each file that holds weights, and the bytes that it must have."""
    needed: dict[str, int] = {}
    for tensor in all_tensors(model):
        if tensor.data_location == TensorProto.EXTERNAL:
            said = {entry.key: entry.value for entry in tensor.external_data}
            location = said.get("location", "")
            if not location or PurePosixPath(location).is_absolute() or ".." in location.replace("\\", "/").split("/"):
                raise Refusal(f"its external data {location!r} is outside its folder")
            extent = [said.get(key, "0") for key in ("offset", "length")]
            if not all(part.isdecimal() for part in extent):
                raise Refusal(f"the place of its external data in {location!r} is not a number")
            needed[location] = max(needed.get(location, 0), sum(map(int, extent)))
    return needed


def describe(path: Path, alone: bool) -> Iterator[tuple[dict[str, object], list[dict[str, object]]]]:
    """Yields the model's row and its operators' rows. A file that is `alone` has no folder to find data in."""
    model = parse(path)
    external = external_files(model)
    for location, size in external.items():
        if alone or not (path.parent / location).is_file():
            raise Refusal(f"its external data {location!r} is missing; put it beside the model")
        if (path.parent / location).stat().st_size < size:
            raise Refusal(f"its external data {location!r} is cut short")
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
    }
    if origin := derived_origin(None, *(entry.value for entry in model.metadata_props if entry.key == "origin")):
        row["origin"] = origin
    row["n_parameters"], row["parameters_note"] = _parameters(model)
    row["macs"], row["macs_note"] = _macs(model)
    yield row, [{"domain": domain, "op_type": op, "n_nodes": count} for (domain, op), count in sorted(counts.items())]


def _type_text(value: onnx.ValueInfoProto) -> str:
    if not value.type.HasField("tensor_type"):
        return str(value.type.WhichOneof("value"))
    tensor = value.type.tensor_type
    name = TensorProto.DataType.Name(tensor.elem_type).lower()
    sizes = (str(dim.dim_value) if dim.HasField("dim_value") else dim.dim_param or "?" for dim in tensor.shape.dim)
    shape = f"[{', '.join(sizes)}]" if tensor.HasField("shape") else ""
    return numpy_dtype(name) + shape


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


def _is_counted(node: onnx.NodeProto) -> bool:
    return (
        node.domain in ("", "ai.onnx")
        and node.op_type not in _UNCOUNTED
        and onnx.defs.has(node.op_type, _REVIEWED_OPSET)
    )


def _macs(model: onnx.ModelProto) -> tuple[int | None, str | None]:
    nodes = model.graph.node
    if odd := next((n for n in nodes if not _is_counted(n)), None):
        return None, f"the work of {odd.op_type} is not counted"
    batched = [
        value.type.tensor_type.shape.dim[0]
        for value in model.graph.input
        if value.type.tensor_type.shape.dim and value.type.tensor_type.shape.dim[0].dim_value < 1  # some write -1
    ]
    for dim in batched:
        dim.dim_value = 1
    for tensor in all_tensors(model):
        if math.prod(tensor.dims) > _KEPT_VALUES:
            tensor.ClearField("raw_data")
    try:
        graph = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    except onnx.shape_inference.InferenceError as error:
        return None, f"its shapes cannot be inferred: {error!s:.200}"
    shapes: Shapes = {tensor.name: list(tensor.dims) for tensor in graph.initializer}
    for value in (*graph.input, *graph.value_info, *graph.output):
        tensor_type = value.type.tensor_type
        if tensor_type.HasField("shape") and all(
            dim.HasField("dim_value") and dim.dim_value >= 0 for dim in tensor_type.shape.dim
        ):
            shapes[value.name] = [dim.dim_value for dim in tensor_type.shape.dim]
    try:
        total = sum(_node_macs(node, shapes) for node in graph.node)
    except LookupError:
        return None, "it depends on the size of a dynamic axis"
    return total, "for a first axis of 1" if batched else None


def _node_macs(node: onnx.NodeProto, shapes: Shapes) -> int:
    if node.op_type in _WEIGHT_INPUT:
        positions = shapes[node.input[0] if node.op_type == "ConvTranspose" else node.output[0]]
        return math.prod(positions) * math.prod(shapes[node.input[_WEIGHT_INPUT[node.op_type]]][1:])
    if node.op_type in _PRODUCTS:
        transposed = any(attribute.name == "transA" and attribute.i for attribute in node.attribute)
        return math.prod(shapes[node.output[0]]) * shapes[node.input[0]][0 if transposed else -1]
    return 0
