"""A user's factories, as source code."""

TROUBLE = """
import torch
from hwassets.models import Event, Subject

class Model(torch.nn.Module):
    def forward(self, x):
        if x.shape[1] == 9:
            return x * torch.ones(2**31).sum()
        return x + 1 if x.shape[1] == 2 else x / (x.shape[1] - 3)  # tracing keeps the first branch only

def build():
    events = [Event(n, {"x": torch.ones(1, n)}) for n in (2, 3, 4, 9)]
    return Subject(model=Model(), events=events, dynamic_axes={"x": {1: "n"}})
"""
