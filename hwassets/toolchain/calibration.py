"""The user's calibration samples, as feeds for a model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hwassets.base.errors import HwassetsError
from hwassets.models.graphs.inputs import Feed, Input, one_sample, read_feeds

_FEWEST = 3


def load_samples(path: Path, inputs: Sequence[Input], count: int) -> tuple[list[Feed], str]:
    """Returns up to `count` evenly spaced samples, and the file's stated origin."""
    samples, origin = read_feeds(path, inputs, one_sample(path, inputs), count)
    if not all(array.dtype.kind != "f" or np.isfinite(array).all() for feed in samples for array in feed.values()):
        raise HwassetsError(f"{path} has a value that is not a finite number")
    if len(samples) < _FEWEST:
        raise HwassetsError(f"{path} has {len(samples)} samples along its first axis; it needs {_FEWEST} or more")
    return samples, origin
