"""A factory with its arguments, and how it is called."""

import random
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError
from hwassets.models.subject import Subject
from hwassets.models.user_functions import UserFunction


@dataclass(frozen=True)
class StoredCheckpoint:
    copy: Path
    name: str
    """Its file's or folder's. The store's copy has none, and `torch.load` tells safetensors by the name."""

    @contextmanager
    def opened(self) -> Iterator[Path]:
        with Content(self.copy).unpacked() as path, tempfile.TemporaryDirectory() as folder:
            (link := Path(folder, self.name)).symlink_to(path.absolute())
            yield link


@dataclass(frozen=True)
class Factory:
    name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    """Where relative paths start."""
    depends_on: Sequence[str] = ()
    checkpoint: StoredCheckpoint | None = None

    @property
    def function(self) -> UserFunction:
        return UserFunction(self.name, self.folder)

    def copied_to(self, folder: Path) -> "Factory":
        return replace(self, folder=self.function.copied_to(folder, self.depends_on).folder)

    def load(self) -> Subject:
        """Runs the user's code, so call it in a child process. Seeded, so that every process gets the same model."""
        import numpy as np
        import torch

        build = self.function.load()
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        if self.checkpoint:
            with self.checkpoint.opened() as path:
                subject = build(**self.arguments, checkpoint=str(path))
        else:
            subject = build(**self.arguments)
        if not isinstance(subject, Subject):
            raise HwassetsError(f"{self.name} returns {type(subject).__name__}, not a hwassets.models.Subject")
        subject.model.eval()
        return subject
