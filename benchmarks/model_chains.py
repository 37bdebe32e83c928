"""A part of real_models.py: two models go to what_to_ship, and each accuracy stands beside a plain loop's."""

import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from model_labs import DIGITS_FACTORY, SST2, Arrays, Lab, digits, plain_outputs, reviews, tokenized, trained_on_digits

HEADINGS = ["Version", "Variant", "Accuracy (95% interval)", "Plain loop", "ms", "MiB", "Front"]
_VARIANTS = "variants = ['float16', 'int8_dynamic', 'int8_static', 'int4', 'optimised']\n"
_CALIBRATION_SAMPLES = 100
_PATIENCE_S = 900


def _rows(lab: Lab, model: str, test: Arrays) -> Iterator[list[Any]]:
    """The plain loop leaves out the calibration samples by the rule in the docs."""
    count = len(test["labels"])
    scored = np.delete(np.arange(count), np.arange(_CALIBRATION_SAMPLES) * count // _CALIBRATION_SAMPLES)
    samples = {name: array[scored] for name, array in test.items()}
    for row in lab.rows("what_to_ship", "-p", f"model={model}", "-p", "target=cpu"):
        accuracy = np.mean(plain_outputs(lab.root / row["path"], samples).argmax(-1) == samples["labels"])
        ours = "{accuracy:.4f} ({score_low:.3f} to {score_high:.3f})".format_map(row)
        yield [row["version"], row["variant"], ours, f"{accuracy:.4f}", row["ms"], row["size_mib"], row["front"]]


def from_a_hub_name(root: Path, sst2: Path) -> Iterator[list[Any]]:
    texts, labels = reviews(sst2)
    lab = Lab(root, f"{_VARIANTS}inputs.sst2 = 'test.npz'\nfactories.sst2.hub = '{SST2}'\n")
    test = tokenized(SST2, texts, length=64) | {"labels": labels}
    np.savez(root / "test.npz", **test)
    lab.run("materialize", "model_candidates", may_fail=True)
    yield from _rows(lab, "sst2", test)


def from_checkpoints(root: Path, csv: Path) -> Iterator[list[Any]]:
    """The first checkpoint is built by a command. The second is dropped while the server runs."""
    training, test = digits(csv)
    factory = "factories.digits = { factory = 'digits.py:build', checkpoints = 'digits/*.pt' }\n"
    automation = "[automation]\nfollow = ['model_candidates']\n"
    lab = Lab(root, f"{_VARIANTS}inputs.digits = 'test.npz'\n{factory}{automation}")
    shutil.copy(DIGITS_FACTORY, root)
    np.savez(root / "test.npz", **test)
    for _, checkpoint in trained_on_digits(training, 8):
        if checkpoint["epoch"] in (1, 8):
            torch.save(checkpoint, root / f"epoch_{checkpoint['epoch']}.pt")
    (run := root / "inbox/digits").mkdir()
    shutil.move(root / "epoch_1.pt", run)
    lab.run("materialize", "model_candidates")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen(lab.command("up", "--port", port), stdout=subprocess.DEVNULL) as server:
        try:
            shutil.move(root / "epoch_8.pt", run)
            print(f"With automation, the second checkpoint took {_seconds_until_judged(lab):.0f} s.\n")
        finally:
            server.terminate()
    yield from _rows(lab, "digits", test)


def _seconds_until_judged(lab: Lab) -> float:
    started = time.monotonic()
    is_whole = "score IS NOT NULL AND latency_ms IS NOT NULL AND verdict <> 'not judged'"
    query = f"SELECT count(*) AS n FROM model_candidates WHERE {is_whole} AND epoch = {{}}"
    wanted = lab.rows(query.format(1))
    while lab.rows(query.format(8)) != wanted:
        if time.monotonic() - started > _PATIENCE_S:
            raise TimeoutError("the checkpoint has not reached what_to_ship")
        time.sleep(10)
    return time.monotonic() - started
