"""A file of inputs as single samples, and those of them that calibrate a quantiser."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.base.hashes import content_version, sha256
from hwassets.models.graphs.inputs import Feed, Input, one_sample, read_feeds

_SHARE_OF_TEST_SET = 5
"""A test set gives up at most one in so many samples."""


def read_samples(path: Path, inputs: Sequence[Input]) -> tuple[list[Feed], str]:
    """Returns a call for each of the file's samples, in its order, and the origin that it states."""
    return read_feeds(path, inputs, one_sample(path, inputs), sys.maxsize)


def content_of(sample: Feed) -> str:
    """Returns a hash that equal samples share."""
    arrays = (array.astype(str) if array.dtype == object else array for _, array in sorted(sample.items()))
    return sha256(*(array.tobytes() for array in arrays))


@dataclass(frozen=True)
class Calibration:
    file: Path
    most: int
    is_test_set: bool

    @property
    def version(self) -> str:
        return f"up to {self.most} of {self.file.name} {content_version(self.file)}{', a test set' * self.is_test_set}"

    def samples(self, inputs: Sequence[Input]) -> tuple[list[Feed], str]:
        """Returns evenly spaced samples, and the origin that the file states."""
        samples, origin = read_samples(self.file, inputs)
        count = min(self.most, len(samples) // _SHARE_OF_TEST_SET if self.is_test_set else len(samples))
        if not count:
            raise HwassetsError(
                f"{self.file} has {len(samples)} samples; calibration needs {_SHARE_OF_TEST_SET} or more"
            )
        return [samples[index * len(samples) // count] for index in range(count)], origin


class CalibrationReader:
    """Gives samples to ONNX Runtime's quantiser."""

    def __init__(self, samples: list[Feed]) -> None:
        self._samples = iter(samples)

    def get_next(self) -> Feed | None:
        return next(self._samples, None)
