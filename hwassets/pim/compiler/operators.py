"""Turns one ONNX operator into layers, or folds it into the layer before. Raises Unavailable for an inexact match."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwassets.base.errors import Unavailable
from hwassets.pim.compiler.layers import Layer, Pointwise
from hwassets.pim.formats import isa

Attributes = dict[str, Any]
MOVES = ("Concat", "Flatten", "Gather", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze")
"""The operators that only select and arrange values."""
OF_SEVERAL = ("Add", "Concat", "Mul", "Sub", "Sum")
"""The operators of which any input may vary."""


@dataclass(frozen=True)
class Value:
    """A tensor that depends on the network's input."""

    layer: Layer
    shape: tuple[int, ...]
    """In ONNX, where its elements go by channel, row and column, however it is reshaped."""
    sole: bool = True
    """Nothing else reads the layer, so that a following operator can be folded into it."""

    @property
    def is_image(self) -> bool:
        return self.shape == (1, self.layer.shape[2], *self.layer.shape[:2])


class Operators:
    """A method `on_NAME` takes an operator's attributes and inputs, and returns its output.

    One that fails leaves the earlier layers as they were, since the host may then take its input from the chip.
    """

    def __init__(self) -> None:
        self.layers: list[Layer] = []
        self.name = ""
        """Of the node at hand."""

    def new(self, kind: str, shape: tuple[int, int, int], inputs: list[Value], **more: Any) -> Value:
        self.layers.append(Layer(kind, self.name, shape, [value.layer for value in inputs], **more))
        return Value(self.layers[-1], (1, shape[2], *shape[:2]))

    def _windowed(self, kind: str, said: Attributes, x: Value, window: Any, channels: int, **more: Any) -> Value:
        if not x.is_image:
            raise Unavailable("this compiler covers only an input that is one image, in the shape that it was made in")
        if max(said.get("dilations", [1])) > 1:
            raise Unavailable("this compiler covers no dilation")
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
        if steps.min() < 0 or ("weights" not in more and (np.maximum(before, after) >= window).any()):
            raise Unavailable("its window does not fit its input")
        counts_padding = bool(said.get("count_include_pad") and (before + after).any())
        if said.get("ceil_mode") and rest.any():
            if counts_padding or mode != b"NOTSET":
                raise Unavailable("it rounds its size up with counted or automatic padding, on which runtimes disagree")
            steps += (rest > 0) & ((steps + 1) * strides < sides + before)  # no window starts behind the input
        if "weights" in more and x.layer.kind == "copy" and not x.layer.steps:  # a Pad, whose zeros it adds itself
            x, before = replace(x, layer=x.layer.inputs[0]), before + x.layer.pads
        pairs = {"window": window, "strides": strides, "pads": before}
        more |= {name: tuple(pair.tolist()) for name, pair in pairs.items()} | {"counts_padding": counts_padding}
        return self.new(kind, (int(steps[0]) + 1, int(steps[1]) + 1, channels), [x], **more)

    def on_conv(self, said: Attributes, x: Value, weights: Any, bias: Any = None) -> Value:
        count, groups, depth = len(weights), said.get("group", 1), x.layer.shape[2]
        if x.is_image and (weights.shape[1] * groups != depth or count % groups):
            raise Unavailable("its weights do not fit its input and its groups")
        kind = "depthwise" if 1 < groups == depth == count else "conv"
        part = range(0 if kind == "depthwise" else depth * math.prod(weights.shape[2:]))
        more = {"weights": weights, "factor": np.ones(count), "bias": np.zeros(count) + (0 if bias is None else bias)}
        return self._windowed(kind, said, x, weights.shape[2:], count, part=part, **more)

    def on_gemm(self, said: Attributes, x: Value, weights: Any, bias: Any = None) -> Value:
        if x.shape != (1, x.layer.size) or weights.ndim != 2 or said.get("transA"):
            raise Unavailable("this compiler covers only one vector times a matrix")
        (height, width, depth), weights = x.layer.shape, weights if said.get("transB") else weights.T
        image, count = replace(x, shape=(1, depth, height, width)), len(weights)
        product = replace(self.on_conv({}, image, weights.reshape(count, depth, height, width)), shape=(1, count))
        return self._scaled(product, said.get("alpha", 1), 0 if bias is None else said.get("beta", 1) * bias)

    on_matmul = on_gemm

    def on_maxpool(self, said: Attributes, x: Value) -> Value:
        return self._windowed("max", said, x, said.get("kernel_shape", x.shape[2:]), x.layer.shape[2])

    def on_averagepool(self, said: Attributes, x: Value) -> Value:
        return self._windowed("average", said, x, said.get("kernel_shape", x.shape[2:]), x.layer.shape[2])

    on_globalmaxpool, on_globalaveragepool = on_maxpool, on_averagepool

    def on_reducemean(self, said: Attributes, x: Value, axes: Any = None) -> Value:
        if not x.is_image or sorted(np.mod(said.get("axes", [] if axes is None else axes), 4)) != [2, 3]:
            raise Unavailable("this compiler covers only a mean over rows and columns")
        mean = self.on_averagepool({}, x)
        return mean if said.get("keepdims", 1) else replace(mean, shape=x.shape[:2])

    def on_pad(self, said: Attributes, x: Value, pads: Any = None, value: Any = None, axes: Any = None) -> Value:
        sizes = np.zeros((2, len(x.shape)), int)
        sizes[:, slice(None) if axes is None else axes] = np.reshape(said.get("pads", pads), (2, -1))
        if not sizes.any():
            return x
        is_zero = said.get("mode", b"constant") == b"constant" and not said.get("value", value)
        if not (is_zero and x.is_image) or sizes[:, :2].any() or sizes.min() < 0:
            raise Unavailable("this compiler covers only rows and columns of zeros")
        _, depth, height, width = (sizes.sum(0) + x.shape).tolist()
        return self.new("copy", (height, width, depth), [x], pads=tuple(sizes[0, 2:].tolist()))

    def _own(self, x: Value) -> Value:
        """Returns the value in a layer that may be changed."""
        return x if x.sole else replace(self.new("copy", x.layer.shape, [x]), shape=x.shape)

    def _then(self, x: Value, op: int, bound: float | None = None) -> Value:
        (x := self._own(x)).layer.steps.append(Pointwise(op, bound))
        return x

    def _scaled(self, x: Value, factor: Any, shift: Any) -> Value:
        """Returns x times the factor, plus the shift."""
        factor, shift = _for_each_channel(x, factor), _for_each_channel(x, shift)
        layer = (x := self._own(x)).layer
        if layer.weights is not None and not layer.steps:
            layer.factor, layer.bias = layer.factor * factor, layer.bias * factor + shift
            return x
        if layer.steps and layer.steps[-1].op == isa.VVADD:
            shift = layer.steps.pop().operand * factor + shift
        if layer.steps and layer.steps[-1].op == isa.VVMUL:
            factor = layer.steps.pop().operand * factor
        layer.steps += [Pointwise(isa.VVMUL, factor)] if (factor != 1).any() else []
        layer.steps += [Pointwise(isa.VVADD, shift)] if shift.any() else []
        return x

    def on_relu(self, said: Attributes, x: Value) -> Value:
        return self._then(x, isa.VRELU)

    def on_tanh(self, said: Attributes, x: Value) -> Value:
        return self._then(x, isa.VTANH)

    def on_sigmoid(self, said: Attributes, x: Value) -> Value:
        return self._then(x, isa.VSIGM)

    def on_clip(self, said: Attributes, x: Value, low: Any = None, high: Any = None) -> Value:
        stated = {isa.VRSL: said.get("min", low), isa.VRSU: said.get("max", high)}
        for op, bound in [(op, np.asarray(bound).item()) for op, bound in stated.items() if bound is not None]:
            x = self._then(x, op, bound)
        return x

    def on_hardsigmoid(self, said: Attributes, x: Value) -> Value:
        return self.on_clip({}, self._scaled(x, said.get("alpha", 0.2), said.get("beta", 0.5)), 0, 1)

    def on_hardswish(self, said: Attributes, x: Value) -> Value:
        return self.on_mul({}, x, self.on_hardsigmoid({"alpha": 1 / 6}, replace(x, sole=False)))

    def on_batchnormalization(
        self, said: Attributes, x: Value, scale: Any, shift: Any, mean: Any, spread: Any
    ) -> Value:
        if said.get("training_mode"):
            raise Unavailable("it is in training mode")
        factor = scale / np.sqrt(spread.astype(float) + said.get("epsilon", 1e-5))
        along_channels = (-1, *[1] * (len(x.shape) - 2))
        return self._scaled(x, factor.reshape(along_channels), (shift - mean * factor).reshape(along_channels))

    def on_dropout(self, said: Attributes, x: Value, ratio: Any = None, training: Any = None) -> Value:
        if training:
            raise Unavailable("it is in training mode")
        return x

    def _combined(self, op: int, given: tuple[Any, ...]) -> tuple[Value, list[Any]]:
        """Joins the inputs that vary. Returns that, and the constant ones."""
        first, *rest = sorted((x for x in given if isinstance(x, Value)), key=lambda x: -x.layer.size)
        constants = [x.astype(float) for x in given if not isinstance(x, Value)]
        for x in rest:
            is_one_pixel = first.is_image and x.is_image and x.layer.shape == (1, 1, first.shape[1])
            if (x.shape, x.layer.shape) != (first.shape, first.layer.shape) and not is_one_pixel:
                raise Unavailable("this compiler covers only inputs of one shape, or an image and one pixel")
        joined = self.new("combine", first.layer.shape, [first, *rest], op=op) if rest else first
        return replace(joined, shape=first.shape), constants

    def on_add(self, said: Attributes, *given: Any) -> Value:
        x, constants = self._combined(isa.VVADD, given)
        return self._scaled(x, 1, sum(constants)) if constants else x

    on_sum = on_add

    def on_mul(self, said: Attributes, *given: Any) -> Value:
        x, constants = self._combined(isa.VVMUL, given)
        return self._scaled(x, constants[0], 0) if constants else x

    def on_sub(self, said: Attributes, x: Any, y: Any) -> Value:
        if not isinstance(y, Value):
            return self._scaled(x, 1, -y)
        if not isinstance(x, Value):
            return self._scaled(y, -1, x)
        difference, _ = self._combined(isa.VVSUB, (x, y))
        return self._scaled(difference, -1, 0) if x.layer.size < y.layer.size else difference  # the larger went first

    def on_div(self, said: Attributes, x: Value, divisor: Any) -> Value:
        if not divisor.all():
            raise Unavailable("it divides by zero")
        return self._scaled(x, 1 / divisor.astype(float), 0)

    def moved(self, given: list[Any], run: Callable[[list[Any]], list[Any]]) -> list[Value]:
        """Lowers one of MOVES, by running it on the elements' numbers. Each channel must stay in one piece."""
        sources = [x for x in given if isinstance(x, Value)]
        (height, width, _), firsts = sources[0].layer.shape, np.cumsum([0, *(x.layer.size for x in sources)])
        numbers = (np.arange(a, a + x.layer.size).reshape(x.shape) for a, x in zip(firsts, sources, strict=False))
        results, pixels = [], height * width
        for result in run([next(numbers) if isinstance(x, Value) else x for x in given]):
            order = result.ravel()[::pixels] // pixels
            is_whole = np.array_equal(result.ravel(), np.add.outer(order * pixels, np.arange(pixels)).ravel())
            if not (is_whole and result.size) or any(x.layer.shape[:2] != (height, width) for x in sources):
                raise Unavailable("this compiler moves only whole channels")
            if len(sources) == 1 and np.array_equal(order, np.arange(sources[0].layer.shape[2])):
                results.append(replace(sources[0], shape=result.shape))
            else:
                gathered = self.new("gather", (height, width, len(order)), sources, order=order)
                results.append(replace(gathered, shape=result.shape))
        return results


def _for_each_channel(x: Value, constant: Any) -> Any:
    if np.broadcast_shapes(np.shape(constant), x.shape) == x.shape:
        each = np.broadcast_to(constant, x.shape).reshape(x.layer.shape[2], -1)
        if (each == each[:, :1]).all():
            return each[:, 0].astype(float)
    raise Unavailable("this compiler covers only a constant that is one number for each channel")
