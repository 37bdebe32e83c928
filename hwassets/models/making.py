"""Makes a variant of a float32 file with ONNX Runtime's own tools, in a child process."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
from onnxruntime import quantization

from hwassets.base.errors import Unavailable
from hwassets.models.graphs.description import describe
from hwassets.models.graphs.inputs import Input
from hwassets.models.graphs.parts import external_files, inputs_of, parse
from hwassets.models.graphs.samples import Calibration, CalibrationReader
from hwassets.models.readers.onnx_files import Described
from hwassets.models.running.runtimes import load_fault

_PRODUCTS = ("MatMul", "Gemm", "Conv")


def make_variant(kind: str, source: Path, target: Path, calibration: Calibration | None) -> Iterator[Described]:
    """Writes the target, with any external data beside it, and yields its description."""
    inputs, has_external_data = _layout(source)
    origin = ""
    if kind != "int8_static":
        _MAKERS[kind](source, target, has_external_data)
    elif calibration:
        samples, origin = calibration.samples(inputs)
        _int8_static(source, target, has_external_data, samples)
    else:
        raise Unavailable("made-up inputs cannot calibrate it; give the model `inputs` or `calibration` in [models]")
    if (cause := load_fault(target)) is not None:
        raise Unavailable(f"ONNX Runtime cannot load what it made: {cause}")
    row, operators = next(describe(target, alone=False))
    if row["precision"] != {"float16": "float16", "optimised": "float32"}.get(kind, "quantised"):
        raise Unavailable(f"ONNX Runtime finds no operator in it that it can make {kind}")
    yield row | ({"origin": origin} if origin == "synthetic" else {}), operators


def _layout(path: Path) -> tuple[list[Input], bool]:
    """Returns the model's inputs, and whether it has external data. Its weights are let go again."""
    model = parse(path)
    return inputs_of(model), bool(external_files(model))


def _save(model: onnx.ModelProto, target: Path, has_external_data: bool) -> None:
    onnx.save(model, target, save_as_external_data=has_external_data, location=f"{target.name}.data")


def _load(path: Path) -> onnx.ModelProto:
    """A file in the store has no suffix to tell its format by."""
    return onnx.load(path, format="protobuf")


def _float16(source: Path, target: Path, has_external_data: bool) -> None:
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    # Shape inference in memory ends at 2 GB.
    converted = OnnxModel(
        convert_float_to_float16(_load(source), keep_io_types=True, disable_shape_infer=has_external_data)
    )
    converted.topological_sort()
    _save(converted.model, target, has_external_data)


def _int8_dynamic(source: Path, target: Path, has_external_data: bool) -> None:
    quantization.quantize_dynamic(_load(source), target, per_channel=True, use_external_data_format=has_external_data)


def _int8_static(source: Path, target: Path, has_external_data: bool, samples: list[dict[str, Any]]) -> None:
    model, options = _load(source), dict[str, Any]()
    if any(node.op_type in ("LayerNormalization", "Erf", "Gelu", "Pow") for node in model.graph.node):
        # A transformer's masks and residuals have outliers that take the whole range,
        # so only the products with weights are quantised.
        weights = {tensor.name for tensor in model.graph.initializer}
        for index, node in enumerate(model.graph.node):
            node.name = node.name or f"{node.op_type}_{index}"
        options["op_types_to_quantize"] = list(_PRODUCTS)
        options["nodes_to_exclude"] = [
            n.name for n in model.graph.node if n.op_type == "MatMul" and n.input[1] not in weights
        ]
        options["extra_options"] = {"OpTypesToExcludeOutputQuantization": ["MatMul", "Gemm"]}
    quantization.quantize_static(
        model,
        target,
        CalibrationReader(samples),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,  # with signed ones, a CPU computes in float32
        use_external_data_format=has_external_data,
        **options,
    )


def _int4(source: Path, target: Path, has_external_data: bool) -> None:
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

    quantiser = MatMulNBitsQuantizer(_load(source), block_size=32, accuracy_level=4)  # level 4 computes in int8
    quantiser.process()
    _save(quantiser.model.model, target, has_external_data)


def _optimised(source: Path, target: Path, has_external_data: bool) -> None:
    options = onnxruntime.SessionOptions()
    # The next level lays tensors out for this very CPU.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(target)
    if has_external_data:
        options.add_session_config_entry(
            "session.optimized_model_external_initializers_file_name", f"{target.name}.data"
        )
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


_MAKERS: dict[str, Callable[[Path, Path, bool], None]] = {
    "float16": _float16,
    "int8_dynamic": _int8_dynamic,
    "int4": _int4,
    "optimised": _optimised,
}
