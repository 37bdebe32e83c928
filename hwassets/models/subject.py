"""What a factory gives hwassets to export and validate."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hwassets.base.errors import HwassetsError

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
