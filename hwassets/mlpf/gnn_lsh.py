"""MLPF's graph layer: elements are hashed into bins, and pass messages within each."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from hwassets.mlpf.architecture import Architecture


class Binning(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.bin_size = shape.bin_size
        rotations = torch.randn(shape.distance_dim, shape.max_num_bins // 2)
        self.codebook_random_rotations = nn.Parameter(rotations, requires_grad=False)

    def forward(self, z: Tensor, mask: Tensor) -> Tensor:
        """The order that puts the elements of each bin together."""
        # The counts are tensors, since tracing would freeze a Python number at the example's length.
        position = torch.arange(z.shape[1], device=z.device)
        length = position[-1] + 1
        bins = torch.div(length, self.bin_size, rounding_mode="trunc")
        width = int(self.codebook_random_rotations.shape[1])
        used = torch.div(bins, 2, rounding_mode="trunc").clamp(1, width)
        projected = (z @ self.codebook_random_rotations).float()
        unused = (torch.arange(2 * width, device=z.device) % width) >= used
        best = torch.cat([projected, -projected], 2).masked_fill(unused, -torch.inf).argmax(2)
        key = torch.where(best >= width, best - width + used, best) + (mask[..., 0] == 0).long() * (bins - 1)
        # PyTorch and ONNX Runtime order ties differently, and a stable sort does not export. Unique keys have none.
        return (key * length + position).argsort(1)


class MessagePassing(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.W_t, self.W_h, self.theta = (nn.Parameter(torch.randn(dim, dim)) for _ in range(3))
        self.b_t = nn.Parameter(torch.randn(dim))

    def forward(self, x: Tensor, adjacency: Tensor, mask: Tensor) -> Tensor:
        gate, real = torch.sigmoid(x @ self.W_t + self.b_t), x * mask
        return functional.elu(gate * (adjacency @ (real @ self.theta)) + (1 - gate) * (real @ self.W_h)) * mask


class GnnLshLayer(nn.Module):
    """Passes messages within bins of nearby elements. Their number must be a multiple of the bin size."""

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.bin_size = shape.bin_size
        self.layernorm1 = nn.LayerNorm(shape.embedding_dim, eps=1e-6)
        self.ffn_dist, inputs = nn.Sequential(), shape.embedding_dim
        for _ in range(shape.ffn_dist_num_layers):
            self.ffn_dist.extend([nn.Linear(inputs, shape.ffn_dist_hidden_dim), nn.ELU()])
            inputs = shape.ffn_dist_hidden_dim
        self.ffn_dist.append(nn.Linear(inputs, shape.distance_dim))
        self.message_building_layer = Binning(shape)
        passes = (MessagePassing(shape.embedding_dim) for _ in range(shape.num_node_messages))
        self.message_passing_layers = nn.ModuleList(passes)

    def scale_weights(self) -> None:
        """Shrinks the first weights. At upstream's N(0, 1), a bin's messages drown each element's own features."""
        for name, weight in self.message_passing_layers.named_parameters():
            weight.data /= len(weight) ** 0.5 * (self.bin_size if name.endswith("theta") else 1)

    def forward(self, x: Tensor, mask: Tensor, query: Tensor | None) -> Tensor:
        x = self.layernorm1(x)
        z = functional.elu(self.ffn_dist(x))
        order = self.message_building_layer(z, mask)
        x, z, mask = (_reorder(t, order).reshape(t.shape[0], -1, self.bin_size, t.shape[2]) for t in (x, z, mask))
        # A shift leaves distances as they are, and spares their formula the cancellation between close points.
        z = (z - z[:, :, :1]) * mask
        squares = (z * z).sum(3, keepdim=True)
        highest = min(1e6, torch.finfo(z.dtype).max)
        distances = (squares - 2 * z @ z.transpose(2, 3) + squares.transpose(2, 3)).clamp(1e-6, highest).sqrt()
        adjacency = torch.exp(-0.1 * distances) * mask * mask.transpose(2, 3)
        for layer in self.message_passing_layers:
            x = layer(x, adjacency, mask)
        return _reorder(x.flatten(1, 2), order.argsort(1))


def _reorder(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order.unsqueeze(2).expand(-1, -1, x.shape[2]))
