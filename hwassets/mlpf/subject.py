"""Offers an MLPF checkpoint for export and validation, as a user's factory offers theirs."""

import json
from pathlib import Path

import numpy as np
import torch

from hwassets.base.errors import HwassetsError
from hwassets.mlpf.architecture import Architecture, from_hyperparameters
from hwassets.mlpf.events import Split
from hwassets.mlpf.network import Mlpf
from hwassets.models.readers.naming import unwrapped
from hwassets.models.subject import Event, Subject

_LARGEST_INPUT = 60_000  # float16 ends at 65,504
_EXAMPLE_ELEMENTS = 256
_OUTPUTS = ("bid", "id", "momentum", "pu")


def load_network(checkpoint: Path, shape: Architecture) -> Mlpf:
    model = Mlpf(shape)
    try:
        saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        weights = saved.get("model_state_dict", saved)
        model.load_state_dict({unwrapped(key): t for key, t in weights.items()})
    except Exception as error:
        raise HwassetsError(
            f"the checkpoint does not load into the network that it describes: {error!s:.500}"
        ) from error
    return model.eval()


def load(checkpoint: str, hyperparameters: str, events: str | None = None, count: int = 0) -> Subject:
    shape = from_hyperparameters(json.loads(Path(hyperparameters).read_text()))
    model, split = load_network(Path(checkpoint), shape), Split(Path(events)) if events else None
    example = np.ones((1, -(-_EXAMPLE_ELEMENTS // shape.pad_to) * shape.pad_to, shape.input_dim), np.float32)
    batches = (
        [(split.sizes[i], split.batch([i], shape.pad_to)[0]) for i in range(min(count, len(split)))] if split else []
    )
    return Subject(
        model=model,
        events=[Event(size, _inputs(features)) for size, features in batches],
        example=_inputs(example),
        outputs=_OUTPUTS,
        dynamic_axes={name: {0: "num_batch", 1: "num_elements"} for name in ("Xfeat_normed", "mask", *_OUTPUTS)},
        padded_axis=1,
        use_kernel=model.use_kernel if shape.layer == "standard" else None,
    )


def _inputs(features: np.ndarray) -> dict[str, torch.Tensor]:
    """Returns the model's inputs under upstream's names. Despite its name, `Xfeat_normed` is not normalised."""
    tensor = torch.from_numpy(features).clamp(-_LARGEST_INPUT, _LARGEST_INPUT)
    return {"Xfeat_normed": tensor, "mask": (tensor[..., 0] != 0).float()}
