"""MLPF's loss."""

import torch
from torch import Tensor
from torch.nn import functional

from hwassets.mlpf.network import Outputs

_REGRESSIONS = ("pt", "eta", "sin_phi", "cos_phi", "energy")


def losses(outputs: Outputs, features: Tensor, targets: Tensor) -> dict[str, Tensor]:
    """Upstream's seven terms and their Total. A target is a class index, a charge and the five momentum values."""
    particle_logits, class_logits, momentum = (output.float() for output in outputs[:3])
    real, classes = features[..., 0] != 0, targets[..., 0].long()
    found = real & (classes != 0)
    elements, particles = real.sum(), found.sum().clamp(min=1)  # upstream aborts on a batch with no particle
    log_p = -functional.cross_entropy(class_logits[found], classes[found], reduction="none")
    binary = functional.cross_entropy(particle_logits[real], found[real].long(), reduction="sum")
    terms = {
        "Classification_binary": 10 * binary / elements,
        "Classification": -((1 - log_p.exp()) ** 2 * log_p).sum() / elements,
    }
    wanted = targets[found][:, 2:7]
    squares, root_pt = (momentum[found] - wanted) ** 2, (wanted[:, 0].exp() * features[found][:, 1]).sqrt()
    for column, name in enumerate(_REGRESSIONS):
        weight = root_pt if name in ("pt", "energy") else 0.01
        terms[f"Regression_{name}"] = (weight * squares[:, column]).sum() / particles
    return terms | {"Total": torch.stack(list(terms.values())).sum()}
