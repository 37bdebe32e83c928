"""A factory for hwassets: a small classifier of 8 x 8 pictures, with the weights of one checkpoint."""

import torch
from torch import nn

from hwassets.models import Subject


def network() -> nn.Module:
    convolutions = [nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.Conv2d(16, 32, 3, padding=1), nn.ReLU()]
    return nn.Sequential(*convolutions, nn.MaxPool2d(2), nn.Flatten(), nn.Linear(512, 10))


def build(checkpoint: str) -> Subject:
    model = network()
    model.load_state_dict(torch.load(checkpoint)["model"])
    return Subject.of(model, [{"input": 16 * torch.rand(1, 1, 8, 8)}], outputs=["logits"])
