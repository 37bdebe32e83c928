"""The user's calibration samples, as feeds for a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.models.inputs import Feed, Input, read_feeds

_FEWEST = 3


def load_samples(paths: Sequence[Path], inputs: Sequence[Input], count: int) -> tuple[list[Feed], str]:
    """Returns up to `count` evenly spaced samples, and `synthetic` if a file states that origin."""
    samples, origins = [], set()
    for path in paths:
        feeds, origin = read_feeds(path, inputs, most=count)
        if len(feeds) == 1:  # one batch, whose rows are the samples
            feeds, _ = read_feeds(path, inputs, 1, count)
        if not all(array.dtype.kind != "f" or np.isfinite(array).all() for feed in feeds for array in feed.values()):
            raise HwassetsError(f"{path} has a value that is not a finite number")
        samples += feeds
        origins.add(origin)
    if len(samples) < _FEWEST:
        names = " with ".join(map(str, paths))
        raise HwassetsError(f"{names} has {len(samples)} samples along its first axis; it needs {_FEWEST} or more")
    chosen = np.linspace(0, len(samples) - 1, min(count, len(samples))).round().astype(int)
    return [samples[index] for index in chosen], "synthetic" if "synthetic" in origins else ""
