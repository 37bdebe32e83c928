"""Trains MLPF in a child process. A batch follows from the random seed and its step, so a resumed run ends alike."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch

from hwassets.base.errors import HwassetsError
from hwassets.mlpf.architecture import Architecture
from hwassets.mlpf.events import Split
from hwassets.mlpf.gnn_lsh import GnnLshLayer
from hwassets.mlpf.loss import losses
from hwassets.mlpf.network import Mlpf
from hwassets.mlpf.settings import TrainingPlan

_WEIGHT_DECAY = 0.01
_PROGRESS_SECONDS = 5

Losses = dict[str, float]


def train(shape: Architecture, plan: TrainingPlan, events: Path, folder: Path) -> Iterator[str | dict[str, Any]]:
    """Writes checkpoint-<step>.pth into the folder. Yields lines of progress, and last the losses by step."""
    device = torch.device(plan.train_device)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise HwassetsError(f"train_device is {plan.train_device}, which this host or this build of PyTorch lacks")
    torch.manual_seed(plan.seed)
    model = Mlpf(shape).to(device)
    for layer in model.modules():
        if isinstance(layer, GnnLshLayer) and plan.gnn_init == "scaled":
            layer.scale_weights()
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(trainable, plan.learning_rate, weight_decay=_WEIGHT_DECAY, foreach=True)
    training, validation = Split(events / "train"), Split(events / "valid")
    done, history = _resume(model, optimizer, folder)
    if done:
        yield f"resuming from step {done:,}"
    else:
        history = {"0": {"valid": _evaluate(model, validation, device)}}
    recent, told = [], time.monotonic()
    for step in range(done + 1, plan.steps + 1):
        decay = (1 + math.cos(math.pi * (step - 1) / plan.steps)) / 2
        optimizer.param_groups[0]["lr"] = plan.learning_rate * (0.1 + 0.9 * decay)
        chosen = np.random.default_rng([plan.seed, step]).integers(len(training), size=plan.batch_multiplier)
        terms = _losses(model, training, chosen.tolist(), device)
        recent.append({name: value.item() for name, value in terms.items()})
        if not math.isfinite(recent[-1]["Total"]):
            raise HwassetsError(f"the loss is not finite at step {step:,}; try a lower learning_rate")
        optimizer.zero_grad()
        torch.autograd.backward(terms["Total"])
        optimizer.step()
        if step % plan.checkpoint_every == 0 or step == plan.steps:
            history[str(step)] = {"train": _mean(recent), "valid": _evaluate(model, validation, device)}
            _save(model, optimizer, step, history, folder)
            recent, told = [], time.monotonic()
            yield f"step {step:,} of {plan.steps:,}: validation loss {history[str(step)]['valid']['Total']:.4f}"
        elif time.monotonic() - told > _PROGRESS_SECONDS:
            told = time.monotonic()
            yield f"step {step:,} of {plan.steps:,}: training loss {_mean(recent)['Total']:.4f}"
    yield history


def _losses(model: Mlpf, split: Split, indices: list[int], device: torch.device) -> dict[str, torch.Tensor]:
    features, targets = (torch.from_numpy(part).to(device) for part in split.batch(indices, model.shape.pad_to))
    with torch.autocast("cuda", torch.bfloat16) if device.type == "cuda" else torch.autocast("cpu", enabled=False):
        outputs = model(features, features[..., 0] != 0)
    return losses(outputs, features, targets)


def _evaluate(model: Mlpf, split: Split, device: torch.device) -> Losses:
    """Returns the mean losses. Events run one at a time, since padding changes standard attention's result."""
    with torch.no_grad():
        each = (_losses(model, split, [index], device) for index in range(len(split)))
        return _mean([{name: value.item() for name, value in terms.items()} for terms in each])


def _mean(batches: list[Losses]) -> Losses:
    return {name: math.fsum(batch[name] for batch in batches) / len(batches) for name in batches[0]}


def _save(model: Mlpf, optimizer: torch.optim.Optimizer, step: int, history: dict[str, Any], folder: Path) -> None:
    state = {"model_state_dict": model.state_dict(), "optimizer_state_dict": optimizer.state_dict()}
    scratch = folder / "checkpoint.tmp"
    with scratch.open("wb") as file:
        torch.save(state | {"extra_state": {"step": step, "history": history}}, file)
    scratch.replace(folder / f"checkpoint-{step:02}.pth")


def _resume(model: Mlpf, optimizer: torch.optim.Optimizer, folder: Path) -> tuple[int, dict[str, Any]]:
    for path in sorted(folder.glob("checkpoint-*.pth"), key=lambda path: -int(path.stem.partition("-")[2])):
        try:
            saved = torch.load(path, map_location="cpu", weights_only=True)
        except Exception:  # cut by a power failure; an earlier one will do
            path.unlink()
            continue
        model.load_state_dict(saved["model_state_dict"])
        optimizer.load_state_dict(saved["optimizer_state_dict"])
        return saved["extra_state"]["step"], saved["extra_state"]["history"]
    return 0, {}
