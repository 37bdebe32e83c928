"""What the parts of real_models.py share: a lab, a plain ONNX Runtime loop, and the two test sets."""

import json
import os
import runpy
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
from transformers import AutoTokenizer

ROOT = Path(__file__).resolve().parents[1]
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
DIGITS_FACTORY = ROOT / "docs/examples/digits.py"
N_TRAINING_DIGITS = 1200

Arrays = dict[str, Any]


class Lab:
    def __init__(self, root: Path, settings: str, code: Path = ROOT) -> None:
        """`code` is a folder with the release of hwassets to run."""
        self.root, self._environment = root, os.environ | {"PYTHONPATH": str(code)}
        self.run("init")
        (root / "hwassets.toml").write_text(f"[models]\ndevices = ['cpu']\n{settings}")

    def command(self, *arguments: object) -> list[str]:
        return list(map(str, [sys.executable, "-P", "-m", "hwassets", "--lab", self.root, *arguments]))

    def finished(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.command(*arguments), stdout=subprocess.PIPE, text=True, env=self._environment)

    def run(self, *arguments: object, may_fail: bool = False) -> str:
        done = self.finished(*arguments)
        if not may_fail:
            done.check_returncode()
        return done.stdout

    def rows(self, query: str, *options: str) -> list[dict[str, Any]]:
        return json.loads(self.run("sql", query, *options, "--format", "json"))


def plain_outputs(path: Path, arrays: Arrays) -> Any:
    """Returns the first output for each sample, from a loop that has nothing of hwassets."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(path, options)
    names = [one.name for one in session.get_inputs()]
    samples = ({name: arrays[name][row : row + 1] for name in names} for row in range(len(arrays[names[0]])))
    return np.concatenate([session.run(None, sample)[0] for sample in samples])


def digits(csv: Path) -> tuple[Arrays, Arrays]:
    """Returns a training set and a test set."""
    table = np.random.default_rng(0).permutation(np.loadtxt(csv, delimiter=","))
    parts = np.split(table, [N_TRAINING_DIGITS])
    training, test = (
        {"input": p[:, :64].reshape(-1, 1, 8, 8).astype("f"), "labels": p[:, 64].astype(int)} for p in parts
    )
    return training, test


def trained_on_digits(training: Arrays, epochs: int) -> Iterator[tuple[torch.nn.Module, dict[str, Any]]]:
    """Yields the network and its checkpoint after each epoch."""
    torch.manual_seed(0)
    model = runpy.run_path(str(DIGITS_FACTORY))["network"]()
    optimiser, step = torch.optim.Adam(model.parameters(), 3e-3), 0
    pictures, labels = torch.tensor(training["input"]), torch.tensor(training["labels"])
    for epoch in range(1, epochs + 1):
        for batch in torch.randperm(len(labels)).split(32):
            optimiser.zero_grad()
            (loss := torch.nn.functional.cross_entropy(model(pictures[batch]), labels[batch])).backward()
            optimiser.step()
            step += 1
        yield model, {"model": model.state_dict(), "epoch": epoch, "step": step, "loss": loss.item()}


def reviews(path: Path) -> tuple[list[str], Any]:
    """Reads SST-2 in the form `LABEL TEXT`, one a line."""
    labels, texts = zip(*(line.split(" ", 1) for line in path.read_text().splitlines()), strict=True)
    return list(texts), np.array(labels, int)


def tokenized(name: str, *texts: list[str], length: int) -> Arrays:
    tokenize = AutoTokenizer.from_pretrained(name)
    return dict(tokenize(*texts, padding="max_length", truncation=True, max_length=length, return_tensors="np"))
