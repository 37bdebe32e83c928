"""Makes nn.MultiheadAttention, and the transformer layers that use it, trace with a dynamic length and in float16."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch.nn import functional


@contextmanager
def exportable_attention() -> Iterator[None]:
    """Replaces three functions by ones that compute the same, and are traced into other nodes."""
    attend = functional.multi_head_attention_forward

    def attend_after_reshape(
        query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *rest: Any, **more: Any
    ) -> Any:
        # ONNX Runtime 1.32 crashes on a CPU where batch_first's Transpose feeds a float16 MatMul directly.
        same = {id(x): x.reshape(x.shape) for x in (query, key, value)}
        return attend(same[id(query)], same[id(key)], same[id(value)], *rest, **more)

    scaled = functional.scaled_dot_product_attention

    def attend_in_one_type(query: torch.Tensor, *rest: Any, **more: Any) -> Any:
        # The exporter's rule has float32 constants, which make all that follows float32 beside float16 weights.
        if query.dtype != torch.float16:
            return scaled(query, *rest, **more)
        return _half_attention(query, *rest, **more)

    with (
        patch.object(functional, "scaled_dot_product_attention", attend_in_one_type),
        patch.object(torch.Tensor, "unflatten", _unflatten),
        patch.object(functional, "multi_head_attention_forward", attend_after_reshape),
    ):
        yield


def _half_attention(
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attn_mask: torch.Tensor | None = None,
    dropout_p: float = 0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> torch.Tensor:
    """Does `scaled_dot_product_attention` for a model in evaluation, with every step in float16."""
    if enable_gqa:
        key, value = (x.repeat_interleave(int(query.shape[-3]) // int(x.shape[-3]), -3) for x in (key, value))
    root = (int(query.shape[-1]) ** -0.5 if scale is None else scale) ** 0.5  # on both sides, against an overflow
    scores: torch.Tensor = (query * root) @ (key * root).transpose(-2, -1)
    if is_causal:
        attn_mask = torch.arange(query.shape[-2])[:, None] >= torch.arange(key.shape[-2])
    if attn_mask is None:
        return scores.softmax(-1) @ value
    if attn_mask.dtype != torch.bool:
        return (scores + attn_mask.half()).softmax(-1) @ value
    # As in PyTorch, a row that may attend to nothing gives zeros.
    return scores.masked_fill(~attn_mask, torch.finfo(torch.float16).min).softmax(-1).masked_fill(~attn_mask, 0) @ value


def _unflatten(tensor: torch.Tensor, dim: int, sizes: Sequence[int]) -> torch.Tensor:
    """Does `unflatten` with dynamic sizes. The exporter's own rule fixes every size at the example's."""
    dim %= tensor.dim()
    return tensor.reshape(*tensor.shape[:dim], *sizes, *tensor.shape[dim + 1 :])
