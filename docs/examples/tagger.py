"""A factory for hwassets: a small sequence tagger, and the events to validate it on."""

import torch

from hwassets.models import Event, Subject


def build(width: int = 32) -> Subject:
    model = torch.nn.Sequential(torch.nn.Linear(8, width), torch.nn.GELU(), torch.nn.Linear(width, 3))
    # model.load_state_dict(torch.load("tagger.pth"))
    return Subject(
        model=model,
        events=[Event(length, {"tokens": torch.randn(1, length, 8)}) for length in (64, 256, 1024, 4096)],
        outputs=["tags"],
        dynamic_axes={name: {0: "batch", 1: "length"} for name in ("tokens", "tags")},
    )
