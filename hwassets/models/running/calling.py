"""How a subject's named inputs reach its model's `forward`, and how what that returns becomes named tensors."""

import dataclasses
import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.models.subject import DEFAULT_OUTPUTS, Subject


@dataclasses.dataclass(frozen=True)
class Binding:
    positional: list[str]
    keywords: dict[str, str]
    """The input for each of `forward`'s parameters."""

    def call(self, model: Any, inputs: Mapping[str, Any]) -> Any:
        if set(inputs) != {*self.positional, *self.keywords.values()}:
            raise HwassetsError(f"its events have different inputs: {', '.join(inputs)} are not the example's")
        return model(
            *(inputs[name] for name in self.positional), **{key: inputs[n] for key, n in self.keywords.items()}
        )


def bind_inputs(subject: Subject) -> Binding:
    """An input that has a parameter's name goes to that parameter. Any other goes by its position.

    Where those two rules would disagree, and a guess could swap two inputs, it is an error. Call it before the model
    is converted or moved, since it may try the example.
    """
    names, parameters = list(subject.example_inputs), _parameters(subject.model)
    named = {p.name: p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    places = [p.name for p in named.values() if p.kind is not p.KEYWORD_ONLY]
    keywords = {name: name for name in names if name in named}
    others = [name for name in names if name not in named]
    needed = [p.name for p in named.values() if p.default is p.empty and p.name not in keywords]
    kinds = {p.kind for p in parameters}
    all_by_name = Binding([], {name: name for name in names})
    takes_any = inspect.Parameter.VAR_KEYWORD in kinds and not needed
    # A wrapper's forward(*args, **kwargs) hides the names that it passes on, so only a call can tell.
    if takes_any and len(places) < len(names) and _accepts(subject, all_by_name):
        return all_by_name
    if all(name not in named or places[index : index + 1] == [name] for index, name in enumerate(names)):
        return Binding(names, {})
    if takes_any:
        return all_by_name
    if len(others) == len(needed) <= 1:
        keywords |= dict(zip(needed, others, strict=True))
        leading = [p.name for p in named.values() if p.kind is p.POSITIONAL_ONLY and p.name in keywords]
        return Binding([keywords.pop(name) for name in leading], keywords)
    raise HwassetsError(
        f"its inputs, {', '.join(names)}, do not fit forward({', '.join(named)}); name each after its parameter"
    )


def _accepts(subject: Subject, binding: Binding) -> bool:
    try:
        binding.call(subject.model, subject.example_inputs)
    except (TypeError, LookupError, ValueError):
        return False
    return True


def _parameters(model: Any) -> list[inspect.Parameter]:
    if schema := getattr(model.forward, "schema", None):  # TorchScript
        kind, required = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.empty
        return [
            inspect.Parameter(re.sub(r"\W", "_", own.name), kind, default=None if own.has_default_value() else required)
            for own in schema.arguments[1:]
        ]
    return list(inspect.signature(model.forward).parameters.values())


def output_tensors(result: Any, names: Sequence[str]) -> dict[str, Any]:
    """A dict's, dataclass's or named tuple's tensors are chosen by `names`. Any others get them in order."""
    found = dict(_tensors(result, ""))
    if all(name in found for name in names) and names:
        return {name: found[name] for name in names}
    if isinstance(result, Mapping) or dataclasses.is_dataclass(result):
        if (not names and found) or (tuple(names) == DEFAULT_OUTPUTS and len(found) > 1):
            return found
        if not len(found) == len(names) == 1:
            raise HwassetsError(f"its outputs are {', '.join(found)}; `outputs` must name some of those")
    if not found:
        raise HwassetsError(f"it returns {type(result).__name__}, which holds no tensor")
    more = (f"output_{index}" for index in range(len(names), len(found)))
    return dict(zip([*names, *more], found.values(), strict=False))


def _tensors(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    import torch

    if isinstance(value, torch.Tensor):
        yield key, value
        return
    if isinstance(value, Mapping):
        parts = dict(value)
    elif dataclasses.is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    elif isinstance(value, list | tuple):
        parts = dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    else:
        return  # such as None, or a decoder's cache
    for name, part in parts.items():
        yield from _tensors(part, f"{key}.{name}" if key else str(name))


def without_fast_path() -> None:
    """Turns off the fused path of PyTorch's attention layers, which cannot be exported and zeroes padding."""
    import torch

    torch.backends.mha.set_fastpath_enabled(False)
