"""Scores an ONNX file on every sample of a test set, in a child process, and a variant beside its reference."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable, naming
from hwassets.base.hashes import sha256
from hwassets.base.keys import fingerprint
from hwassets.host.children import run_child
from hwassets.host.memory import limit_memory
from hwassets.models.graphs.inputs import LABELS, Feed, read_arrays
from hwassets.models.graphs.samples import Calibration, content_of, read_samples
from hwassets.models.measuring.workloads import Row, Workload
from hwassets.models.running.runtimes import OnnxRunner, Setup
from hwassets.models.scoring.metrics import Accuracy, Arrays, Metric, Perplexity, UsersMetric, scores_among
from hwassets.models.user_functions import UserFunction

_RESAMPLES = 1000


@dataclass(frozen=True)
class Task:
    file: Path
    reference: Path | None = None
    calibration: Calibration | None = None
    function: UserFunction | None = None
    better: str = "higher"
    """For the function's values."""


def score(task: Task, workload: Workload, setup: Setup) -> Row:
    """Returns the columns that its metrics share, with each one's own under `metrics`."""
    *_, row = run_child(f"{__name__}:run_samples", (task, workload, setup), setup.time_limit_s)
    return dict(row)


def run_samples(task: Task, workload: Workload, setup: Setup) -> Iterator[Row | None]:
    """Yields None now and then, so that the time limit applies to a sample and not to the test set."""
    limit_memory(setup.memory_limit_mib)
    assert workload.file
    samples, n_left_out = _test_samples(workload, task.calibration)
    runners = [OnnxRunner(path, setup) for path in (task.file, task.reference) if path]
    with naming(workload.file.name, HwassetsError):
        metrics = _metrics(task, runners[-1], workload, samples[0])
        kept: list[list[list[Any]]] = [[[] for _ in runners] for _ in metrics]
        told = time.monotonic()
        for sample in samples if metrics else ():
            for side, runner in enumerate(runners):
                outputs = _outputs(runner, workload, sample, runners[-1].output_names)
                for metric, own in zip(metrics, kept, strict=True):
                    own[side].append(metric.kept(outputs, sample))
            if time.monotonic() - told > 1:
                told = time.monotonic()
                yield None
        rows = [_figures(metric, *own) for metric, own in zip(metrics, kept, strict=True)]
    if not rows:
        raise Unavailable(
            f"{workload.file.name} has no array `{LABELS}`, and the model does not predict the next token"
        )
    test_set = fingerprint(sha256(*(content_of(sample).encode() for sample in samples)))
    yield {"n_samples": len(samples), "n_calibration": n_left_out, "test_set": test_set, "metrics": rows}


def _test_samples(workload: Workload, calibration: Calibration | None) -> tuple[list[Feed], int]:
    """Returns each sample with its part of the file's other arrays, and the number that calibrate and are left out."""
    assert workload.file
    feeds, _ = read_samples(workload.file, workload.inputs)
    others = {name: array for name, array in read_arrays(workload.file).items() if name not in feeds[0]}
    by_sample = {
        name: array.reshape(len(feeds), *_shape_of_one(array, len(feeds)))
        for name, array in others.items()
        if _has_rows(array, len(feeds))
    }
    if LABELS in others.keys() - by_sample.keys():
        raise HwassetsError(
            f"{workload.file} has {len(feeds):,} samples, and labels of shape {list(others[LABELS].shape)}"
        )
    seen = set(map(content_of, calibration.samples(workload.inputs)[0])) if calibration else set()
    samples = [
        feed | {name: np.asarray(array[index]) for name, array in by_sample.items()}
        for index, feed in enumerate(feeds)
        if not seen or content_of(feed) not in seen
    ]
    if not samples:
        raise HwassetsError(f"every sample of {workload.file} calibrates the model, so none is left to score it on")
    return samples, len(feeds) - len(samples)


def _has_rows(array: Any, count: int) -> bool:
    return array.ndim > 0 and count in (1, len(array), math.prod(array.shape[:2]))


def _shape_of_one(array: Any, count: int) -> tuple[int, ...]:
    """The samples are along the first axis, or along the first two if the file has calls of several samples."""
    shape: tuple[int, ...] = array.shape
    return shape[1:] if len(array) == count else shape if count == 1 else shape[2:]


def _outputs(runner: OnnxRunner, workload: Workload, sample: Arrays, names: list[str]) -> Arrays:
    """A lone output gets the reference's name."""
    values = runner.bind({one.name: sample[one.name] for one in workload.inputs})()
    return dict(zip(names if len(names) == len(values) == 1 else runner.output_names, values, strict=True))


def _metrics(task: Task, reference: OnnxRunner, workload: Workload, sample: Arrays) -> list[Metric]:
    """The first is the main one. A user's function may take labels that are no classes, so it replaces accuracy."""
    predicts = _predicts_next_token(reference, workload, sample)
    metrics: list[Metric] = []
    if task.function:
        metrics.append(UsersMetric(task.function.name.rpartition(":")[2], task.function.load(), task.better))
    elif LABELS in sample:
        metrics.append(Accuracy(predicts))
    return [*metrics, Perplexity()] if predicts and all(one.name != Perplexity.name for one in metrics) else metrics


def _predicts_next_token(runner: OnnxRunner, workload: Workload, sample: Arrays) -> bool:
    """Whether it scores the vocabulary at each position, from earlier tokens alone. BERT sees the later ones too."""
    tokens = sample.get("input_ids")
    if tokens is None or tokens.ndim != 2 or "decoder_input_ids" in sample:
        return False
    text = np.flatnonzero(sample.get("attention_mask", np.ones_like(tokens))[0])
    try:
        scores = scores_among(_outputs(runner, workload, sample, runner.output_names))
    except HwassetsError:
        return False
    if len(text) < 2 or scores.ndim != 3 or scores.shape[:2] != tokens.shape or scores.shape[2] <= tokens.max():
        return False
    changed = tokens.copy()
    changed[0, text[-1]] = 0 if tokens[0, text[-1]] else 1
    after = scores_among(_outputs(runner, workload, {**sample, "input_ids": changed}, runner.output_names))
    return bool(np.allclose(scores[0, text[:-1]], after[0, text[:-1]], 1e-5, 1e-5))


def _figures(metric: Metric, kept: list[Any], reference_kept: list[Any] | None = None) -> Row:
    """The intervals come from resampling. Both files get the same resamples, so what they share of the luck cancels."""
    everything = np.arange(len(kept))

    def values(side: list[Any]) -> tuple[float, Any]:
        value_of, rng = metric.over(side), np.random.default_rng(0)
        return value_of(everything), np.array([value_of(rng.choice(everything, len(kept))) for _ in range(_RESAMPLES)])

    value, resampled = values(kept)
    if not math.isfinite(value):
        return {"metric": metric.name, "better": metric.better, "failure": f"its {metric.name} is {value}"}
    low, high = metric.exact_interval(kept) or _interval(resampled)
    row: Row = {"metric": metric.name, "better": metric.better, "value": value, "low": low, "high": high}
    if reference_kept:
        reference, references = values(reference_kept)
        sign = 1 if metric.better == "higher" else -1
        row |= {"reference_value": reference, "loss": sign * (reference - value)}
        row["loss_low"], row["loss_high"] = _interval(sign * (references - resampled))
    return row


def _interval(resampled: Any) -> tuple[float | None, float | None]:
    finite = resampled[np.isfinite(resampled)]
    if not len(finite):
        return None, None
    low, high = np.percentile(finite, (2.5, 97.5))
    return float(low), float(high)
