"""What an output's values mean: which are padding or masks, and which are scores over classes."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np

_HALF_LOWEST = -65504
_SCORES = re.compile(r"logit|prob|score|class|softmax", re.IGNORECASE)
# As exporters name an output that its author did not.
_UNNAMED = re.compile(r"(?:out(?:put)?s?|pred(?:iction)?s?|result|y|linear|dense|fc|.*gemm.*)?[_\d:]*", re.IGNORECASE)


def holds_logits(name: str) -> bool:
    """Softmax ignores what is added to all of a row's logits, and a quantised language model adds a lot."""
    return "logit" in name.lower()


def holds_class_scores(name: str, values: Any) -> bool:
    """An output that could be a classifier's counts as one, unless its name says something else."""
    if values.dtype.kind != "f" or values.ndim < 2:
        return False
    return bool(_SCORES.search(name)) or (values.ndim <= 3 and bool(_UNNAMED.fullmatch(name)))


def classes_last(scores: Any) -> Any:
    """A picture's scores have their classes on axis 1, and any other's on the last."""
    return np.moveaxis(scores, 1, -1) if scores.ndim > 3 else scores


def unpadded(name: str, values: Any, feed: Mapping[str, Any]) -> list[Any]:
    """Returns the parts of an output that are left without the positions that an attention mask marks as padding."""
    is_decoders = "decoder_input_ids" in feed and not name.startswith("encoder")
    mask = feed.get("decoder_attention_mask" if is_decoders else "attention_mask")
    # A pooled output may be as wide as the text is long. Only a span's start and end have one value a position.
    is_by_position = values.ndim == 3 or name.startswith(("start_", "end_"))
    if mask is None or mask.ndim != 2 or values.shape[:2] != mask.shape or not is_by_position or mask.min(initial=0):
        return [values]
    return [sample[kept != 0][None] for sample, kept in zip(values, mask, strict=True)]


def masked_in_both(a: Any, b: Any) -> Any:
    """Finds the places that hold a mask's constant. They are no signal, and would drown out any error."""
    masked = np.isinf(a) & (a == b)
    low = (a < -9e3) & (b < -9e3)
    if not low.all():  # else they are data
        masked[low] = (a[low] == b[low]) | (_is_mask(a[low]) & _is_mask(b[low]))
    return masked


def _is_mask(values: Any) -> Any:
    """A mask is huge or, give or take the score that it was added to, a power of ten or float16's lowest."""
    nearest = -(10 ** np.log10(-values).round())
    return (values <= -1e9) | np.isclose(values, nearest, 0.005) | np.isclose(values, _HALF_LOWEST, 0.005)
