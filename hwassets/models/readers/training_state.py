"""Tells a model's tensors from whatever else a training script saved beside them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

Keys = tuple[str, ...]

_MODEL_KEYS = ("model_state_dict", "state_dict", "model", "module", "net", "model_state")
_TRAINING_STATE = re.compile(r"optimi[sz]er|scheduler|(?<![a-z])(?:optims?|sched|rng)(?![a-z])|extra_state")
_GENERATOR = re.compile(r"rng|random|generator|seed", re.IGNORECASE)
_CPU_GENERATOR_BYTES = 5056
_AVERAGE = re.compile(r"(?<![a-z])ema(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True)
class SavedTensor:
    keys: Keys
    """The way to it from the top of the file."""
    dtype: str
    shape: tuple[int, ...]
    is_in_module: bool
    """It is in a module, or in a dict that a module's state_dict() made. Its name then says nothing more."""
    is_like_weights: bool
    """It is a Parameter, or is in a plain dict that has a weight or a bias."""

    @property
    def is_training_state(self) -> bool:
        if self.is_in_module:
            return False
        is_bytes = self.dtype == "uint8" and len(self.shape) == 1
        if is_bytes and (self.shape[0] == _CPU_GENERATOR_BYTES or _GENERATOR.search(".".join(self.keys))):
            return True
        return any(_TRAINING_STATE.search(key) for key in self.keys[:-1])


def model_tensors(saved: Sequence[SavedTensor]) -> dict[str, SavedTensor]:
    """Returns the model's tensors, by their names in its state dict."""
    holders = {tensor.keys[0] for tensor in saved if len(tensor.keys) > 1}
    model_key = next((key for key in _MODEL_KEYS if key in holders), None)
    own = [t for t in saved if not t.is_training_state and (model_key is None or t.keys[0] == model_key)]
    if any(tensor.is_in_module for tensor in own):  # a loose tensor beside a module is a loss, a counter or the like
        own = [tensor for tensor in own if tensor.is_in_module or tensor.is_like_weights]
    own = [tensor for tensor in own if not any(map(_AVERAGE.search, tensor.keys[:-1]))] or own
    return {".".join(tensor.keys[1:] if model_key else tensor.keys): tensor for tensor in own}


def keys_left_out(saved: Sequence[SavedTensor], own: Sequence[SavedTensor]) -> tuple[str, ...]:
    """Returns the outermost keys under which no tensor is the model's."""
    used = {keys for tensor in own for keys in _ways_to(tensor)}
    unused = (next((keys for keys in _ways_to(tensor) if keys not in used), None) for tensor in saved)
    return tuple(dict.fromkeys(".".join(keys) for keys in unused if keys))


def _ways_to(tensor: SavedTensor) -> list[Keys]:
    return [tensor.keys[: depth + 1] for depth in range(len(tensor.keys))]
