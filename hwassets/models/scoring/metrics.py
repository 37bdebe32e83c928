"""The metrics. Each keeps what it needs of every sample's outputs, and then gives a value for any choice of samples."""

import math
from abc import ABC, abstractmethod
from collections import UserDict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import log_softmax
from scipy.stats import binomtest

from hwassets.base.errors import HwassetsError
from hwassets.models.agreement.outputs import classes_last, holds_class_scores
from hwassets.models.graphs.inputs import LABELS

Arrays = Mapping[str, Any]

IGNORED = -100
"""The label of a position that is not scored, as in PyTorch."""


class Metric(ABC):
    name: str
    better = "higher"

    @abstractmethod
    def kept(self, outputs: Arrays, sample: Arrays) -> Any:
        """Returns what it needs of one call. `sample` has its inputs, and its part of the file's other arrays."""

    def over(self, kept: list[Any]) -> Callable[[Any], float]:
        """Returns a function from the indices of samples to its value. By default each sample has a sum and a count."""
        sums, counts = np.array(kept, float).T
        if not counts.any():
            raise HwassetsError(f"no position is left to score its {self.name} on")
        return lambda chosen: float(sums[chosen].sum() / max(counts[chosen].sum(), 1))

    def exact_interval(self, kept: list[Any]) -> tuple[float, float] | None:
        return None


class Accuracy(Metric):
    name = "accuracy"

    def __init__(self, predicts_next_token: bool) -> None:
        self._predicts_next_token = predicts_next_token

    def kept(self, outputs: Arrays, sample: Arrays) -> tuple[int, int]:
        answers, labels = scores_among(outputs), sample[LABELS]
        is_valid = np.True_
        if answers.dtype.kind == "f":
            answers = classes_last(answers)
            labels = _as_classes(labels, answers)
            answers, is_valid = answers.argmax(-1), ~np.isnan(answers).any(-1)  # argmax would take a NaN for the best
        if labels.size != answers.size:
            raise HwassetsError(
                f"a sample has {labels.size:,} labels, and the model gives {answers.size:,} answers for it"
            )
        labels = labels.reshape(answers.shape)
        is_scored = (labels != IGNORED) & _unpadded(sample, labels.shape)
        if self._predicts_next_token and (labels == sample["input_ids"])[is_scored].all():
            # As in transformers, such labels are the text itself, and each is predicted from the position before.
            is_right = (answers[:, :-1] == labels[:, 1:]) & np.broadcast_to(is_valid, labels.shape)[:, :-1]
            is_scored = is_scored[:, 1:] & _unpadded(sample, labels.shape)[:, :-1]
        else:
            is_right = (answers == labels) & is_valid
        return int((is_right & is_scored).sum()), int(is_scored.sum())

    def exact_interval(self, kept: list[Any]) -> tuple[float, float] | None:
        """Wilson's, which unlike the bootstrap has a width at 100%. The tokens of one text are not independent."""
        right, counts = np.array(kept).T
        if counts.max() > 1:
            return None
        low, high = binomtest(int(right.sum()), int(counts.sum())).proportion_ci(method="wilson")
        return float(low), float(high)


class Perplexity(Metric):
    name, better = "perplexity", "lower"

    def kept(self, outputs: Arrays, sample: Arrays) -> tuple[float, int]:
        tokens, logits = sample["input_ids"], scores_among(outputs).astype(float)
        is_text = _unpadded(sample, tokens.shape)
        is_scored = is_text[:, :-1] & is_text[:, 1:]
        rows = logits[:, :-1][is_scored]
        are_probabilities = rows.min(initial=0) >= 0 and np.allclose(rows.sum(-1), 1, atol=0.01)
        logs = np.log(rows) if are_probabilities else log_softmax(rows, -1)
        return float(-logs[np.arange(len(rows)), tokens[:, 1:][is_scored]].sum()), len(rows)

    def over(self, kept: list[Any]) -> Callable[[Any], float]:
        mean = super().over(kept)
        return lambda chosen: float(np.exp(mean(chosen)))


class UsersMetric(Metric):
    def __init__(self, name: str, function: Callable[[Arrays, Arrays], float], better: str) -> None:
        self.name, self._function, self.better = name, function, better

    def kept(self, outputs: Arrays, sample: Arrays) -> tuple[Arrays, Arrays]:
        return outputs, sample

    def over(self, kept: list[Any]) -> Callable[[Any], float]:
        outputs, arrays = (_stacked(side) for side in zip(*kept, strict=True))

        def value(chosen: Any) -> float:
            try:
                return float(self._function(_Chosen(outputs, chosen), _Chosen(arrays, chosen)))
            except ValueError:
                if len(set(chosen)) == len(chosen):
                    raise
                return math.nan  # a resample may lack a class

        return value


def _stacked(samples: tuple[Arrays, ...]) -> Arrays:
    """Gives each array a first axis of samples, in place of a batch of 1."""
    stacks = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    return {name: stack[:, 0] if stack.shape[1:2] == (1,) else stack for name, stack in stacks.items()}


class _Chosen(UserDict[str, Any]):
    """Some samples of each array. Only those that the function asks for are copied, since pictures are large."""

    def __init__(self, arrays: Arrays, chosen: Any) -> None:
        super().__init__(arrays)
        self._chosen = chosen

    def __getitem__(self, name: str) -> Any:
        return self.data[name][self._chosen]


def scores_among(outputs: Arrays) -> Any:
    """Returns the output that answers: the first with scores over classes, or else the only one."""
    tensors = {name: values for name, values in outputs.items() if isinstance(values, np.ndarray)}
    scores = [values for name, values in tensors.items() if holds_class_scores(name, values)]
    if not scores and len(tensors) != 1:
        raise HwassetsError(f"none of its outputs, {', '.join(outputs)}, has scores over classes; give it a metric")
    return next(iter(scores or tensors.values()))


def _as_classes(labels: Any, scores: Any) -> Any:
    n_classes = scores.shape[-1] if scores.ndim else 1
    if n_classes < 2:
        raise HwassetsError("it gives one score a sample, and no threshold is known for that; give it a metric")
    if (
        labels.size == scores.size
        and np.isin(labels, (0, 1)).all()
        and (labels.reshape(scores.shape).sum(-1) == 1).all()
    ):
        return labels.reshape(scores.shape).argmax(-1)
    if labels.dtype.kind not in "fiub" or (labels.astype(float) % 1).any():
        raise HwassetsError("its labels are no numbers of classes; number them from 0, or give the model a metric")
    if (wrong := labels[((labels < 0) & (labels != IGNORED)) | (labels >= n_classes)]).size:
        raise HwassetsError(f"it has the label {wrong[0]}, and the model's classes are 0 to {n_classes - 1}")
    return labels


def _unpadded(sample: Arrays, shape: tuple[int, ...]) -> Any:
    mask = sample.get("attention_mask")
    return mask != 0 if mask is not None and mask.shape == shape else np.ones(shape, bool)
