"""What a factory gives hwassets to export and validate, and how a factory is named."""

import importlib
import importlib.util
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwassets.base.errors import HwassetsError
from hwassets.base.paths import expand

if TYPE_CHECKING:
    import torch

DEFAULT_OUTPUTS = ("output",)


@dataclass(frozen=True)
class Event:
    size: int
    """What the run time is plotted against, such as a sequence's length."""
    inputs: "Mapping[str, torch.Tensor]"
    """By their names in the ONNX file. One that `forward` has no parameter of that name for goes by its position."""


@dataclass(frozen=True, kw_only=True)
class Subject:
    model: "torch.nn.Module"
    """It returns a tensor, or a tuple, dict or dataclass of them."""
    events: Sequence[Event]
    outputs: Sequence[str] = DEFAULT_OUTPUTS
    """Their names in the ONNX file. Of a dict or a dataclass, the keys to export; by default, all."""
    dynamic_axes: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    """As torch.onnx.export takes them."""
    example: "Mapping[str, torch.Tensor] | None" = None
    """The inputs to trace with; by default, the first event's."""
    padded_axis: int | None = None
    """The outputs' axis that runs on past an event's size. The excess is left out of the errors."""
    use_kernel: Callable[[str], None] | None = None
    """Switches the model's attention to math, flash, fused or fused_half. With it, the FLASH variants run too."""

    @staticmethod
    def of(
        model: "torch.nn.Module", inputs: "Iterable[Mapping[str, torch.Tensor]]", outputs: Sequence[str] = ()
    ) -> "Subject":
        """Makes a subject of a model, as float32, and the keyword inputs of some calls, such as a tokenizer gives.

        The first axis is the dynamic `batch`. Each other axis whose size differs between the calls is dynamic too:
        `length`, then `length_2`. An event's size is its `length`.
        """
        calls = [{name: x.float() if x.is_floating_point() else x for name, x in call.items()} for call in inputs]
        if not calls:
            raise HwassetsError("Subject.of needs the inputs of at least one call")
        names: dict[tuple[int, ...], str] = {}
        axes: dict[str, dict[int, str]] = {}
        batches = tuple(next((len(x) for x in call.values() if x.dim() > 1), 0) for call in calls)
        for name, first in calls[0].items():
            for axis in range(first.dim()):
                sizes = tuple(call[name].shape[axis] for call in calls)
                if axis == 0 and sizes == batches:
                    axes.setdefault(name, {})[axis] = "batch"
                elif len(set(sizes)) > 1:
                    axes.setdefault(name, {})[axis] = names.setdefault(
                        sizes, f"length_{len(names) + 1}" if names else "length"
                    )
        events = [Event(size, call) for size, call in zip(next(iter(names), batches), calls, strict=True)]
        return Subject(model=model.float(), events=events, outputs=outputs, dynamic_axes=axes)

    @property
    def example_inputs(self) -> "Mapping[str, torch.Tensor]":
        return self.example or self.events[0].inputs


@dataclass(frozen=True)
class Factory:
    name: str
    """`path/to/file.py:function` or `package.module:function`."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()
    """Where relative paths start."""
    depends_on: Sequence[str] = ()

    @property
    def file(self) -> Path | None:
        where = self.name.rpartition(":")[0]
        if where.endswith(".py"):
            return self.folder / expand(where)
        try:
            spec = importlib.util.find_spec(where)
        except (ImportError, ValueError):
            return None
        return Path(spec.origin) if spec and spec.origin else None

    def copied_to(self, folder: Path) -> "Factory":
        """Returns it in another folder, with those of its files that lie in its own."""
        folder.mkdir()
        for path in filter(None, (self.file, *(self.folder / expand(name) for name in self.depends_on))):
            if path.exists() and path.is_relative_to(self.folder) and ".." not in path.parts:
                (copy := folder / path.relative_to(self.folder)).parent.mkdir(parents=True, exist_ok=True)
                if path.is_dir():
                    shutil.copytree(path, copy, dirs_exist_ok=True)
                else:
                    shutil.copyfile(path, copy)
        return replace(self, folder=folder)

    def load(self) -> Subject:
        """Runs the user's code, so call it in a child process. Seeded, so that every process gets the same model."""
        import random

        import numpy as np
        import torch

        where, _, function = self.name.rpartition(":")
        if self.file is None or not self.file.is_file():
            raise HwassetsError(f"the factory {self.name} names a file or module that does not exist")
        if where.endswith(".py"):
            sys.path.insert(0, str(self.file.parent))
            spec = importlib.util.spec_from_file_location("hwassets_factory", self.file)
            assert spec
            assert spec.loader
            module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
        else:
            module = importlib.import_module(where)
        for seed in (random.seed, np.random.seed, torch.manual_seed):
            seed(0)
        subject = getattr(module, function)(**self.arguments)
        if not isinstance(subject, Subject):
            raise HwassetsError(f"{self.name} returns {type(subject).__name__}, not a hwassets.models.Subject")
        subject.model.eval()
        return subject
