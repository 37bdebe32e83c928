"""Makes nn.MultiheadAttention, and the transformer layers that use it, export with a dynamic length."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import torch
from torch.nn import functional


@contextmanager
def exportable_attention() -> Iterator[None]:
    """Replaces two functions by ones that compute the same, and are traced into other nodes."""
    attend = functional.multi_head_attention_forward

    def attend_after_reshape(
        query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, *rest: Any, **more: Any
    ) -> Any:
        # ONNX Runtime 1.32 crashes on a CPU where batch_first's Transpose feeds a float16 MatMul directly.
        same = {id(x): x.reshape(x.shape) for x in (query, key, value)}
        return attend(same[id(query)], same[id(key)], same[id(value)], *rest, **more)

    with (
        patch.object(torch.Tensor, "unflatten", _unflatten),
        patch.object(functional, "multi_head_attention_forward", attend_after_reshape),
    ):
        yield


def _unflatten(tensor: torch.Tensor, dim: int, sizes: Sequence[int]) -> torch.Tensor:
    """Does `unflatten` with dynamic sizes. The exporter's own rule fixes every size at the example's."""
    dim %= tensor.dim()
    return tensor.reshape(*tensor.shape[:dim], *sizes, *tensor.shape[dim + 1 :])
