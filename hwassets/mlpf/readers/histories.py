"""Reads upstream's history files, of both the PyTorch and the TensorFlow era, and gives our own the same rows."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import load_json, starts_like_json
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import number_or_none
from hwassets.models.tables import TRAINING_HISTORY

_NAME = re.compile(r"(step|epoch|history)_(\d{1,12})\.json(?:\.gz)?")


def step_rows(entry: Mapping[str, Any], **shared: object) -> Iterator[dict[str, object]]:
    """The rows of one file. A loss that diverged is a row with no value."""
    flat = "val_loss" in entry
    figures: list[tuple[str | None, str, Any]]
    for key, value in entry.items():
        if isinstance(value, dict):
            figures = [(key, name, figure) for name, figure in value.items()]
        elif flat:
            figures = [("valid" if key.startswith("val_") else "train", key.removeprefix("val_"), value)]
        else:
            figures = [(None, key, value)]
        for split, metric, figure in figures:
            if not isinstance(figure, list | dict):
                yield {"split": split, "metric": metric, "value": number_or_none(figure), **shared}


def file_rows(content: Content, **shared: object) -> list[dict[str, object]]:
    named = _NAME.fullmatch(PurePath(content.name).name)
    if named is None:
        raise Refusal("it is an MLPF history file, whose step is only in its name: step_N.json or epoch_N.json")
    entry = load_json(content)
    if not isinstance(entry, dict):
        raise Refusal("it is not one JSON object")
    return list(step_rows(entry, **{"step" if named[1] == "step" else "epoch": int(named[2])}, **shared))


def _recognise(content: Content) -> bool:
    head = content.text_head
    return starts_like_json(content) and (
        all(key in head for key in ('"train"', '"valid"', '"Total"')) or ('"loss"' in head and '"val_loss"' in head)
    )


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    folders = [part for part in PurePath(content.name).parts[:-1] if part not in ("history", "logs", "/")]
    yield TRAINING_HISTORY.batch(file_rows(content, config=folders[-1] if folders else "history"))


HISTORY = Reader("mlpf_history", 2, (TRAINING_HISTORY,), _recognise, _read)
