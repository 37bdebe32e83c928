"""MLPF's attention layer, with softmax or linear attention."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from hwassets.mlpf.architecture import Architecture


def _split(x: Tensor, heads: int) -> Tensor:
    return x.reshape(x.shape[0], x.shape[1], heads, -1).transpose(1, 2)


def _merge(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def _attend(q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
    return _merge(functional.scaled_dot_product_attention(_split(q, heads), _split(k, heads), _split(v, heads)))


class _FusedAttention(torch.autograd.Function):
    """Exports as ONNX Runtime's one operator for attention."""

    @staticmethod
    def forward(context: Any, q: Tensor, k: Tensor, v: Tensor, heads: int) -> Tensor:
        return _attend(q, k, v, heads)

    @staticmethod
    def symbolic(graph: Any, q: Any, k: Any, v: Any, heads: int) -> Any:
        node = graph.op("com.microsoft::MultiHeadAttention", q, k, v, num_heads_i=heads)
        return node.setType(q.type().with_sizes([None, None, None]))


class SoftmaxAttention(nn.Module):
    """nn.MultiheadAttention's weights, written out: exporting that module fixes the number of elements.

    As in upstream v3.x, padded keys are not masked.
    """

    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.kernel = "auto"
        """auto, math or flash in PyTorch; fused or fused_half for export."""
        self.in_proj_weight = nn.Parameter(nn.init.xavier_uniform_(torch.empty(3 * dim, dim)))
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * dim))
        self.out_proj = nn.Linear(dim, dim)

    def forward(self, query: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        parts = zip((query, source, source), self.in_proj_weight.chunk(3), self.in_proj_bias.chunk(3), strict=True)
        q, k, v = (functional.linear(x, weight, bias) for x, weight, bias in parts)
        fused: Any = _FusedAttention.apply
        if self.kernel == "fused":
            attended = fused(q, k, v, self.heads)
        elif self.kernel == "fused_half":
            attended = fused(q.half(), k.half(), v.half(), self.heads).float()
        elif self.kernel == "auto":
            attended = _attend(q, k, v, self.heads)
        else:  # with one backend allowed, PyTorch fails rather than falls back
            with sdpa_kernel(SDPBackend.FLASH_ATTENTION if self.kernel == "flash" else SDPBackend.MATH):
                attended = _attend(q, k, v, self.heads)
        out: Tensor = self.out_proj(attended)
        return out


class LinearAttention(nn.Module):
    def __init__(self, dim: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (nn.Linear(dim, dim) for _ in range(4))

    def forward(self, query: Tensor, source: Tensor, mask: Tensor) -> Tensor:
        q = (functional.elu(self.q_proj(query)) + 1).clamp(max=10)
        k = (functional.elu(self.k_proj(source)) + 1).clamp(max=10) * mask
        v = self.v_proj(source) * mask
        with torch.autocast(query.device.type, enabled=False):  # the sums over all elements overflow float16
            q, k, v = (_split(x.float(), self.heads) for x in (q, k, v))
            attended = q @ (k.transpose(2, 3) @ v) / ((q * k.sum(2, keepdim=True)).sum(3, keepdim=True) + 1e-4)
        out: Tensor = self.out_proj(_merge(attended).to(query.dtype))
        return out


class AttentionLayer(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        dim = shape.num_heads * shape.head_dim
        self.mha = (LinearAttention if shape.layer == "linear" else SoftmaxAttention)(dim, shape.num_heads)
        self.norm0, self.norm1 = nn.LayerNorm(dim), nn.LayerNorm(dim)
        self.seq = nn.Sequential(nn.Linear(dim, dim), nn.ELU(), nn.Linear(dim, dim), nn.ELU())
        self.feed_forward = shape.feed_forward

    def forward(self, x: Tensor, mask: Tensor, query: Tensor | None) -> Tensor:
        normed = self.norm0(x)
        x = x + self.mha((normed if query is None else query) * mask, normed, mask)
        if self.feed_forward:
            x = x + self.seq(self.norm1(x))
        out: Tensor = x * mask
        return out
