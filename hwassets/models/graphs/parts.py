"""Parses an ONNX file without its external data, and lists its graphs, tensors, inputs and data files."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import onnx
import onnx.inliner
from google.protobuf.message import DecodeError
from onnx import TensorProto

from hwassets.base.errors import Refusal
from hwassets.models.graphs.inputs import Input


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


def checked_external_files(model: onnx.ModelProto, folder: Path | None) -> dict[str, int]:
    """Like `external_files`, but each must be whole and in the folder."""
    external = external_files(model)
    for location, size in external.items():
        if folder is None or not (folder / location).is_file():
            raise Refusal(f"its external data {location!r} is missing; put it beside the model")
        if (folder / location).stat().st_size < size:
            raise Refusal(f"its external data {location!r} is cut short")
    return external


def follow_links(model: onnx.ModelProto, folder: Path) -> Path:
    """Points the model at the real files of its external data, and returns the folder that it now takes them from.

    ONNX Runtime follows the links of Hugging Face's cache for a model's file, but not for a model in memory.
    """
    real = {location: (folder / location).resolve() for location in external_files(model)}
    common = Path(os.path.commonpath([path.parent for path in real.values()] or [folder]))
    for entry in (entry for tensor in all_tensors(model) for entry in tensor.external_data):
        if entry.key == "location" and entry.value in real:
            entry.value = str(real[entry.value].relative_to(common))
    return common


def inputs_of(model: onnx.ModelProto) -> list[Input]:
    """Returns the inputs that a call must give."""
    weights, inputs = {tensor.name for tensor in model.graph.initializer}, []
    for value in (value for value in model.graph.input if value.name not in weights):
        tensor = value.type.tensor_type
        shape = tuple(
            dim.dim_value
            if dim.HasField("dim_value") and dim.dim_value >= 0
            else dim.dim_param or f"{value.name}:{axis}"
            for axis, dim in enumerate(tensor.shape.dim)
        )
        inputs.append(Input(value.name, type_name(value), shape if tensor.HasField("shape") else None))
    return inputs


def type_name(value: onnx.ValueInfoProto) -> str:
    """Returns NumPy's name for a tensor's elements, or the kind of a value that is no tensor."""
    if not value.type.HasField("tensor_type"):
        return str(value.type.WhichOneof("value"))
    name: str = TensorProto.DataType.Name(value.type.tensor_type.elem_type).lower()
    return {"float": "float32", "double": "float64"}.get(name, name)


def load_inlined(path: Path) -> onnx.ModelProto:
    """Loads a model with its weights, and with its local functions written out."""
    model = onnx.load(path, format="protobuf")
    return onnx.inliner.inline_local_functions(model) if model.functions else model


def has_subgraph(node: onnx.NodeProto) -> bool:
    return any(attribute.HasField("g") for attribute in node.attribute)
