"""What a checkpoint states of its training: the step, the epoch, and metrics such as a loss."""

import math
import re
from collections.abc import Mapping
from typing import Any

from hwassets.base.values import to_text

_METRIC = re.compile(r"loss|acc|score|metric|err|prec|recall|auc|f1|map|iou|bleu|ppl|perplex|top", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d*\.?\d+(?:e[-+]?\d+)?", re.IGNORECASE)


def progress_in(saved: Mapping[Any, Any]) -> dict[str, Any]:
    """Returns the columns, from the plain numbers at the top of a checkpoint or in its `metrics`."""
    numbers = _numbers(saved) | _numbers(saved.get("extra_state"))
    metrics = {name: value for name, value in numbers.items() if _METRIC.search(name)} | _numbers(saved.get("metrics"))
    return {
        "step": _count(numbers, "step", "global_step"),
        "epoch": _count(numbers, "epoch"),
        "metrics": metrics or None,
    }


def _numbers(saved: Any) -> dict[str, float]:
    """Safetensors has its numbers as text."""
    pairs = saved.items() if isinstance(saved, Mapping) else ()
    found = {
        to_text(name): float(value)
        for name, value in pairs
        if isinstance(name, str) and (type(value) in (int, float) or (type(value) is str and _NUMBER.fullmatch(value)))
    }
    return {name: value for name, value in found.items() if math.isfinite(value)}


def _count(numbers: Mapping[str, float], *names: str) -> int | None:
    stated = (numbers[name] for name in names if name in numbers)
    return next((int(value) for value in stated if value.is_integer() and 0 <= value < 2**53), None)
