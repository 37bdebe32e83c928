"""Turns an ONNX graph into layers. What it cannot express exactly, it refuses by name."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from hwassets.base.errors import Unavailable
from hwassets.pim.compiler.layers import Layer, Network


@dataclass(frozen=True)
class _Value:
    layer: Layer
    shape: tuple[int, ...]
    """In ONNX, which orders by channel first; also once it is flattened."""
    sole: bool = True
    """Nothing else reads the layer, so that a following operator can be folded into it."""


class _Lowering:
    def __init__(self, model: onnx.ModelProto) -> None:
        graph, self._opsets = model.graph, {entry.domain: entry.version for entry in model.opset_import}
        self.constants: dict[str, Any] = {
            tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer
        }
        self._uses = Counter(
            [
                *(name for node in graph.node for name in node.input if node.op_type != "Shape"),
                *(v.name for v in graph.output),
            ]
        )
        inputs = [value for value in graph.input if value.name not in self.constants]
        if len(inputs) != 1 or len(graph.output) != 1:
            raise Unavailable(f"it has {len(inputs)} inputs and {len(graph.output)} outputs, not one of each")
        stated = inputs[0].type.tensor_type
        shape = tuple(max(dim.dim_value, int(not axis)) for axis, dim in enumerate(stated.shape.dim))
        if len(shape) not in (2, 4) or shape[0] != 1 or min(shape) < 1 or stated.elem_type != onnx.TensorProto.FLOAT:
            raise Unavailable("its input is not float32 of a fixed shape [1, C, H, W] or [1, N]")
        self.layers = [Layer("input", inputs[0].name, (*(shape[2:] or (1, 1)), shape[1]))]  # type: ignore[arg-type]
        self.values, self.input_shape = {inputs[0].name: _Value(self.layers[0], shape, False)}, shape

    def take(self, node: onnx.NodeProto) -> None:
        given = [self.values.get(name) or self.constants.get(name) for name in node.input]
        if node.op_type == "Shape" or not any(isinstance(value, _Value) for value in given):
            feed = {
                name: np.empty(v.shape) if isinstance(v, _Value) else v
                for name, v in zip(node.input, given, strict=True)
                if name
            }
            self.constants.update(
                zip(node.output, ReferenceEvaluator(node, opsets=self._opsets).run(None, feed), strict=False)
            )
            return
        lower = getattr(self, f"on_{node.op_type.lower()}", None) if node.domain in ("", "ai.onnx") else None
        if lower is None:
            raise Unavailable("it is not an operator that this compiler covers")
        if node.op_type != "Add" and (
            not isinstance(given[0], _Value) or any(isinstance(v, _Value) for v in given[1:])
        ):
            raise Unavailable("only its first input may vary")
        if any(self._uses[name] for name in node.output[1:] if name):
            raise Unavailable("its second output is used")
        self._name = node.name or node.output[0]
        value = lower({a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}, *given)
        self.values[node.output[0]] = _Value(value.layer, value.shape, value.sole and self._uses[node.output[0]] == 1)

    def _new(
        self, kind: str, shape: tuple[int, int, int], inputs: list[_Value], flat: bool = False, **more: Any
    ) -> _Value:
        self.layers.append(Layer(kind, self._name, shape, [value.layer for value in inputs], **more))
        return _Value(self.layers[-1], (1, math.prod(shape)) if flat else (1, shape[2], *shape[:2]))

    def _windowed(self, kind: str, said: dict[str, Any], x: _Value, window: Any, channels: int, **more: Any) -> _Value:
        if len(x.shape) != 4 or max(said.get("dilations", [1])) > 1 or said.get("group", 1) != 1:
            raise Unavailable("it is not two-dimensional, or has dilation or groups")
        sides, window, strides = np.array(x.shape[2:]), np.array(window), np.array(said.get("strides", (1, 1)))
        before, after = np.reshape(said.get("pads", [0] * 4), (2, 2))
        if (mode := said.get("auto_pad", b"NOTSET")).startswith(b"SAME"):
            total = (-(-sides // strides) - 1) * strides + window - sides
            if total.min() < -1:
                raise Unavailable("its automatic padding would be negative, on which runtimes disagree")
            total = np.maximum(0, total)
            before = (total + (mode == b"SAME_LOWER")) // 2
            after = total - before
        steps, rest = np.divmod(sides + before + after - window, strides)
        if (
            (said.get("ceil_mode") and rest.any())
            or steps.min() < 0
            or (kind != "conv" and (np.maximum(before, after) >= window).any())
        ):
            raise Unavailable("it rounds its size up, or its window does not fit its input")
        geometry: dict[str, Any] = {
            name: tuple(pair.tolist()) for name, pair in (("window", window), ("strides", strides), ("pads", before))
        }
        return self._new(kind, (int(steps[0]) + 1, int(steps[1]) + 1, channels), [x], **geometry, **more)

    def on_conv(self, said: dict[str, Any], x: _Value, weights: Any, bias: Any = None) -> _Value:
        matrix = np.moveaxis(weights, (0, 1), (-1, -2)).reshape(-1, len(weights))
        return self._windowed(
            "conv",
            said,
            x,
            weights.shape[2:],
            len(weights),
            weights=matrix,
            bias=np.zeros(len(weights)) if bias is None else bias,
        )

    def on_maxpool(self, said: dict[str, Any], x: _Value) -> _Value:
        return self._windowed("max", said, x, said["kernel_shape"], x.shape[1])

    def on_averagepool(self, said: dict[str, Any], x: _Value) -> _Value:
        return self._windowed(
            "average", said, x, said["kernel_shape"], x.shape[1], counts_padding=bool(said.get("count_include_pad"))
        )

    def on_globalaveragepool(self, said: dict[str, Any], x: _Value) -> _Value:
        return self._windowed("average", {}, x, x.shape[2:], x.shape[1])

    def on_gemm(self, said: dict[str, Any], x: _Value, weights: Any, bias: Any = None) -> _Value:
        if len(x.shape) != 2 or weights.ndim != 2 or said.get("transA"):
            raise Unavailable("it is not one vector times a matrix")
        (height, width, channels), weights = (
            x.layer.shape,
            said.get("alpha", 1) * (weights.T if said.get("transB") else weights),
        )
        count = weights.shape[1]
        matrix = weights.reshape(channels, height * width, count).swapaxes(0, 1).reshape(-1, count)
        bias = said.get("beta", 1) * np.broadcast_to(0 if bias is None else bias, (1, count))[0]
        return self._new("conv", (1, 1, count), [x], True, window=(height, width), weights=matrix, bias=bias)

    on_matmul = on_gemm

    def on_relu(self, said: dict[str, Any], x: _Value) -> _Value:
        value = x if x.sole else self._new("copy", x.layer.shape, [x], len(x.shape) == 2)
        value.layer.relu = True
        return value

    def on_add(self, said: dict[str, Any], x: Any, y: Any) -> _Value:
        if not (isinstance(x, _Value) and isinstance(y, _Value)):
            x, y = (x, y) if isinstance(x, _Value) else (y, x)
            each = np.broadcast_to(y, x.shape)[0].reshape(x.shape[1], -1)
            if (each != each[:, :1]).any():
                raise Unavailable("its constant is not the same across each channel")
            return self._folded(x, 1, each[:, 0])
        if (x.shape, x.layer.shape) != (y.shape, y.layer.shape):
            raise Unavailable("its inputs differ in shape")
        return self._new("add", x.layer.shape, [x, y], len(x.shape) == 2)

    def on_batchnormalization(
        self, said: dict[str, Any], x: _Value, scale: Any, shift: Any, mean: Any, variance: Any
    ) -> _Value:
        factor = scale / np.sqrt(variance.astype(float) + said.get("epsilon", 1e-5))
        return self._folded(x, factor, shift - mean * factor)

    def _folded(self, x: _Value, factor: Any, shift: Any) -> _Value:
        layer = x.layer
        if layer.kind != "conv" or layer.relu or not x.sole or x.shape[1] != layer.shape[2]:
            raise Unavailable("it cannot be folded, as it does not directly follow a Conv or Gemm that only it reads")
        layer.weights, layer.bias = layer.weights * factor, layer.bias * factor + shift
        return x

    def on_flatten(self, said: dict[str, Any], x: _Value) -> _Value:
        return self.on_reshape({}, x, np.array([math.prod(x.shape[: said.get("axis", 1)]), -1]))

    def on_reshape(self, said: dict[str, Any], x: _Value, sizes: Any) -> _Value:
        shape = (
            np.empty(x.shape, bool).reshape([size or x.shape[axis] for axis, size in enumerate(sizes.tolist())]).shape
        )
        if shape not in ((1, math.prod(shape)), (1, x.layer.shape[2], *x.layer.shape[:2])):
            raise Unavailable(f"it does more than flatten: it gives {list(shape)}")
        return _Value(x.layer, shape, x.sole)

    def on_identity(self, said: dict[str, Any], x: _Value) -> _Value:
        return x

    def on_dropout(self, said: dict[str, Any], x: _Value, ratio: Any = None, training: Any = None) -> _Value:
        if training:
            raise Unavailable("it is in training mode")
        return x


def lower(path: Path) -> Network:
    model = onnx.load(path, format="protobuf")
    lowering = _Lowering(model)
    for node in model.graph.node:
        try:
            lowering.take(node)
        except (Unavailable, ValueError) as error:  # NumPy's, for shapes that broadcast in another way
            raise Unavailable(f"{node.op_type} ({node.name or node.output[0]}) cannot be mapped: {error}") from None
    output = lowering.values.get(model.graph.output[0].name)
    if output is None or output.layer.kind == "input":
        raise Unavailable("its output is a constant, or its input")
    return Network(lowering.layers, output.layer, lowering.input_shape, output.shape)
