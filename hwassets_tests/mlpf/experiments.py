"""An experiment folder in upstream's layout, with random weights."""

import json

import torch

from hwassets.mlpf.network import Mlpf
from hwassets.mlpf.settings import MlpfSettings


def write_experiment(folder, config="linear", profile="quick"):
    shape = MlpfSettings(profile=profile).plan(config).architecture
    for name in ("checkpoints", "history"):
        (folder / name).mkdir(parents=True)
    torch.manual_seed(0)
    state = {"model_state_dict": Mlpf(shape).state_dict(), "extra_state": {"step": 5}}
    torch.save(state, folder / "checkpoints/checkpoint-05.pth")
    (folder / "hyperparameters.json").write_text(json.dumps(shape.to_hyperparameters()))
    (folder / "history/step_5.json").write_text(
        '{"train": {"Total": 2.5}, "valid": {"Total": 3.5}, "step_train_time": 1}'
    )
    (folder / "train.log").write_text("epoch 1\n")
    return shape
