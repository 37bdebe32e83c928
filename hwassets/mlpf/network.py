"""The MLPF network. Its parameters have upstream's names, so upstream's checkpoints load strictly."""

import torch
from torch import Tensor, nn

from hwassets.mlpf.architecture import Architecture
from hwassets.mlpf.attention import AttentionLayer, SoftmaxAttention
from hwassets.mlpf.gnn_lsh import GnnLshLayer

Outputs = tuple[Tensor, Tensor, Tensor, Tensor]


def _mlp(inputs: int, width: int, outputs: int) -> nn.Sequential:
    # Upstream's dropout, unused, is number 3.
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ELU(), nn.LayerNorm(width), nn.Identity(), nn.Linear(width, outputs)
    )


class HeadPerType(nn.Module):
    def __init__(self, inputs: int, width: int, types: int) -> None:
        super().__init__()
        self.nn = nn.ModuleList(_mlp(inputs, width, 1) for _ in range(types))

    def forward(self, h: Tensor, of_type: Tensor) -> Tensor:
        return (torch.cat([head(h) for head in self.nn], 2) * of_type).sum(2, keepdim=True)


class LinearHead(nn.Module):
    """Scales and shifts one of the element's own features."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.nn = _mlp(inputs, width, 2)

    def forward(self, h: Tensor, feature: Tensor) -> Tensor:
        line: Tensor = self.nn(h)
        return line[..., :1] * feature + line[..., 1:]


class Mlpf(nn.Module):
    element_types: Tensor

    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.shape = shape
        gnn, types = shape.layer == "gnn_lsh", len(shape.elemtypes_nonzero)
        dim, width = (shape.embedding_dim, shape.width) if gnn else (shape.num_heads * shape.head_dim,) * 2
        embedded = dim * (types if shape.input_encoding == "split" else 1)
        decoded = dim * (shape.num_convs if shape.learned_representation_mode == "concat" else 1)
        layer = GnnLshLayer if gnn else AttentionLayer
        norm = nn.LayerNorm if shape.use_pre_layernorm and not gnn else nn.Identity
        self.register_buffer("element_types", torch.tensor(shape.elemtypes_nonzero).float(), persistent=False)
        self.nn0_id, self.nn0_reg = (_mlp(shape.input_dim, width, embedded) for _ in range(2))
        self.conv_id, self.conv_reg = (nn.ModuleList(layer(shape) for _ in range(shape.num_convs)) for _ in range(2))
        self.final_norm_id, self.final_norm_reg = norm(decoded), norm(decoded)
        self.nn_binary_particle, self.nn_pid = _mlp(decoded, width, 2), _mlp(decoded, width, shape.num_classes)
        self.nn_pt, self.nn_energy = (HeadPerType(decoded, width, types) for _ in range(2))
        self.nn_eta, self.nn_sin_phi, self.nn_cos_phi = (LinearHead(decoded, width) for _ in range(3))

    def use_kernel(self, kernel: str) -> None:
        for module in self.modules():
            if isinstance(module, SoftmaxAttention):
                module.kernel = kernel

    def forward(self, features: Tensor, mask: Tensor) -> Outputs:
        """Takes features [B, N, F] and a mask [B, N].

        Returns the particle logits, the class logits, the momentum, and upstream's unused `pu`.
        """
        mask = mask.unsqueeze(2).to(features.dtype)
        of_type = (features[..., :1] == self.element_types).to(features.dtype)
        for_id = self.final_norm_id(self._branch(self.nn0_id(features), self.conv_id, of_type, mask))
        for_reg = self.final_norm_reg(self._branch(self.nn0_reg(features), self.conv_reg, of_type, mask))
        pt, eta, sin_phi, cos_phi, energy = (features[..., column : column + 1] for column in range(1, 6))
        log_pt, eta = self.nn_pt(for_reg, of_type), self.nn_eta(for_reg, eta)
        cosh_eta = (torch.exp(eta) + torch.exp(-eta)) / 2  # ONNX Runtime has no Cosh on CUDA
        massless = _finite(torch.log(torch.exp(log_pt) * pt * cosh_eta / energy) * mask).detach()
        log_energy = massless + torch.relu(self.nn_energy(for_reg, of_type))
        angles = (self.nn_sin_phi(for_reg, sin_phi), self.nn_cos_phi(for_reg, cos_phi))
        particle, momentum = _finite(self.nn_binary_particle(for_id)), torch.cat([log_pt, eta, *angles, log_energy], 2)
        return particle, _finite(self.nn_pid(for_id)), _finite(momentum), torch.zeros_like(particle)

    def _branch(self, embedded: Tensor, layers: nn.ModuleList, of_type: Tensor, mask: Tensor) -> Tensor:
        if self.shape.input_encoding == "split":
            by_type = embedded.reshape(embedded.shape[0], embedded.shape[1], len(self.shape.elemtypes_nonzero), -1)
            embedded = (by_type * of_type.unsqueeze(3)).sum(2)
        states = [embedded]
        for layer in layers:  # the last layer's queries are the embeddings
            states.append(layer(states[-1], mask, embedded if layer is layers[-1] else None))
        return torch.cat(states[1:], 2) if self.shape.learned_representation_mode == "concat" else states[-1]


def _finite(x: Tensor) -> Tensor:
    return torch.where(x.abs() < torch.inf, x, torch.zeros_like(x))
