"""Collision events as training reads them: all elements of a split in two arrays, with each event's offset."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hwassets.mlpf.architecture import Detector

Array = NDArray[np.float32]
Event = tuple[Array, Array]
"""Features [N, F] and targets [N, 7 or more]."""

SPLITS = ("train", "valid", "test")
TARGET_COLUMNS = 7

# By element type: the classes that CMS's preprocessing renames, and their new class. None stands for every particle.
_CMS_CLASSES = {1: ((2, 5), 1), 4: ((1, 7), 5), 8: (None, 4), 9: (None, 3)} | dict.fromkeys((5, 10, 11), ((1, 6, 7), 2))


def preprocess(event: Event, detector: Detector) -> Event:
    """What upstream does to an event when it loads it."""
    features, targets = np.array(event[0], np.float32), np.array(event[1][:, :TARGET_COLUMNS], np.float32)
    kind, classes = features[:, 0], targets[:, 0]
    with np.errstate(all="ignore"):
        if detector.name == "cms":
            features[kind == 10, 1] = (features[:, 5] / np.cosh(features[:, 2]))[kind == 10]
            for element_type, (old, new) in _CMS_CLASSES.items():
                classes[(kind == element_type) & (np.isin(classes, old) if old else classes != 0)] = new
        for target, feature in ((2, 1), (6, 5)):
            ratio = np.log(targets[:, target] / features[:, feature])
            targets[:, target] = np.where(np.isfinite(ratio), ratio, 0)
    return features, targets


def write_split(events: Iterable[Event], folder: Path) -> list[int]:
    """Writes one split's events, and returns their sizes."""
    folder.mkdir(parents=True)
    sizes, width = [], 0
    with (folder / "features.f32").open("wb") as features, (folder / "targets.f32").open("wb") as targets:
        for x, y in events:
            x.tofile(features)
            y.tofile(targets)
            sizes.append(len(x))
            width = x.shape[1]
    np.save(folder / "index.npy", np.array([width, *sizes], np.int64))
    return sizes


class Split:
    def __init__(self, folder: Path) -> None:
        width, *self.sizes = np.load(folder / "index.npy").tolist()
        self._starts = np.concatenate([[0], np.cumsum(self.sizes)])
        self._features = np.memmap(folder / "features.f32", np.float32, "r").reshape(-1, width)
        self._targets = np.memmap(folder / "targets.f32", np.float32, "r").reshape(-1, TARGET_COLUMNS)

    def __len__(self) -> int:
        return len(self.sizes)

    def batch(self, indices: Sequence[int], pad_to: int) -> Event:
        """Features and targets with a batch axis, padded with zeros to a multiple of `pad_to` elements."""
        length = -(-max(self.sizes[index] for index in indices) // pad_to) * pad_to
        x, y = (np.zeros((len(indices), length, rows.shape[1]), np.float32) for rows in (self._features, self._targets))
        for row, index in enumerate(indices):
            span = slice(self._starts[index], self._starts[index + 1])
            x[row, : self.sizes[index]], y[row, : self.sizes[index]] = self._features[span], self._targets[span]
        return x, y
