"""Counts the weights of a checkpoint's quantised layers, where one stored integer may hold several of them.

Such a layer has its weights in a narrow type, and beside them the scales that turn them back into numbers.
"""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hwassets.models.readers.checkpoint_formats import Tensor, bits_of

Layer = dict[str, Tensor]
"""A layer's tensors, by the ends of their names."""

_NARROW = re.compile(r"u?int(?:8|16|32)|float[48].*")
_SCALES = re.compile(r"scale|absmax|codebook|SCB")
_SIGNS = re.compile(rf"{_SCALES.pattern}|q_?weight|packed|trellis")
_BOOKKEEPING = re.compile(rf"{_SCALES.pattern}|zero|_shift|g_idx|quant_(?:map|state)|weight_(?:format|shape)|^biases$")


@dataclass(frozen=True)
class Quantised:
    weights: dict[str, int | None]
    """The weights in each quantised tensor; None if they are packed in a way that is not known."""
    bookkeeping: set[str]
    """The scales, zero points and the like of those tensors."""


def quantised(tensors: Mapping[str, Tensor], config: Mapping[str, Any]) -> Quantised:
    """`config` is the model's config.json, or empty."""
    layers = defaultdict[str, Layer](dict)
    for key, tensor in tensors.items():
        prefix = _layer_prefix(key)
        layers[prefix][key.removeprefix(prefix)] = tensor
    weights, bookkeeping = dict[str, int | None](), set[str]()
    for prefix, layer in layers.items():
        is_suspect = "quantization_config" in config or any(map(_SIGNS.search, layer))
        if is_suspect and (narrow := [end for end in layer if _holds_narrow_weights(end, layer)]):
            weights |= {prefix + end: _weights_in(end, layer, _mlx_settings(prefix, config)) for end in narrow}
            bookkeeping |= {prefix + end for end in layer if _BOOKKEEPING.search(end)}
    return Quantised(weights, bookkeeping)


def _layer_prefix(key: str) -> str:
    """Returns `fc.` for fc.bias, and for fc.weight.absmax: bitsandbytes and quanto put tensors below a `weight`."""
    weight_at = f".{key}".find(".weight.")
    return key[: weight_at if weight_at >= 0 else key.rfind(".") + 1]


def _holds_narrow_weights(end: str, layer: Layer) -> bool:
    # For FSDP, bitsandbytes and HQQ can store their packed bytes as floats.
    if (end == "weight" and _is_bitsandbytes_4bit(layer)) or (end == "W_q" and "nbits" in layer):
        return True
    return len(layer[end].shape) > 1 and bool(_NARROW.fullmatch(layer[end].dtype)) and not _BOOKKEEPING.search(end)


def _is_bitsandbytes_4bit(layer: Layer) -> bool:
    return any(end.startswith("weight.quant_state.bitsandbytes__") for end in layer)


def _weights_in(end: str, layer: Layer, mlx: Mapping[str, Any]) -> int | None:
    tensor = layer[end]
    if tensor.dtype.startswith(("float4", "float8")):
        return tensor.size * (2 if tensor.dtype.endswith("_x2") else 1)
    if end == "weight_packed" and "weight_shape" in layer:  # compressed-tensors pads its rows, and states their length
        return math.prod(stated) if (stated := layer["weight_shape"].stated_shape) else None
    bits = _bits_a_weight(end, layer, mlx)
    return _stored_bits(tensor) // bits if bits and _stored_bits(tensor) % bits == 0 else None


def _bits_a_weight(end: str, layer: Layer, mlx: Mapping[str, Any]) -> int | None:
    tensor, scales = layer[end], [layer[other] for other in layer if _SCALES.search(other)]
    if end == "weight" and _is_bitsandbytes_4bit(layer):
        return 4
    if end == "qweight" and {"qzeros", "scales"} <= layer.keys():
        # GPTQ and AWQ pack a zero point for each scale, as they pack the weights. The config may not name each width.
        bits = _stored_bits(layer["qzeros"]) / max(layer["scales"].size, 1)
        return int(bits) if bits in range(2, 9) else None
    if tensor.dtype == "uint32" and "scales" in layer:
        bits, group_size = mlx.get("bits", 0), mlx.get("group_size", 0)
        is_stated = isinstance(bits, int) and isinstance(group_size, int)
        return bits if is_stated and layer["scales"].size * group_size * bits == _stored_bits(tensor) else None
    if tensor.dtype == "uint8":
        is_nvfp4 = bool({"weight_scale_2", "weight_global_scale"} & layer.keys())
        has_a_byte_for_32 = any(bits_of(scale.dtype) == 8 and scale.size * 16 == tensor.size for scale in scales)
        is_mxfp4 = has_a_byte_for_32 and end.endswith(("_blocks", "_packed"))
        return 4 if is_nvfp4 or is_mxfp4 else None
    # Schemes of under 8 bits have a scale for each group of weights, and not just for each row.
    is_by_row = bool(scales) and all(scale.size == max(scale.shape, default=1) for scale in scales)
    return 8 if tensor.dtype == "int8" and is_by_row else None


def _mlx_settings(prefix: str, config: Mapping[str, Any]) -> Mapping[str, Any]:
    """MLX states its bits and group size for the model, and again for each layer that differs."""
    stated = config.get("quantization")
    if not isinstance(stated, dict):
        return {}
    own = stated.get(prefix.removesuffix("."))
    return own if isinstance(own, dict) else stated


def _stored_bits(tensor: Tensor) -> int:
    return tensor.size * bits_of(tensor.dtype)
