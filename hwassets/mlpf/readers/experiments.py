"""Reads an experiment folder of upstream's: its configuration, checkpoints and history."""

import fnmatch
import io
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from hwassets.base import limits
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import load_json
from hwassets.base.origins import derived_origin
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.text import joined
from hwassets.mlpf.architecture import Architecture, from_hyperparameters
from hwassets.mlpf.readers import histories
from hwassets.models.readers.checkpoints import checkpoint_rows
from hwassets.models.readers.inert_pickle import Inert, load_inert
from hwassets.models.tables import CHECKPOINT_TENSORS, CHECKPOINTS, TRAINING_HISTORY

_CONFIGURATIONS = ("hyperparameters.json", "model_kwargs.pkl")
_CHECKPOINTS = ("checkpoints/*.pth", "*.pth")
_CLUTTER = ("train.log", "*.yaml", "*.npz", "runs", "preds_*", "plots_*")


def configuration(folder: Path) -> dict[str, Any]:
    """Reads an experiment's settings from its JSON, else from its pickle without running any code."""
    plain, pickled = (folder / name for name in _CONFIGURATIONS)
    path = plain if plain.exists() else pickled
    try:
        if path is plain:
            found = load_json(Content(plain))
        elif pickled.stat().st_size > limits.MAX_RECORD_BYTES:
            raise Refusal("it is larger than the limit of 1 MiB")
        else:
            found = _plain(load_inert(io.BytesIO(pickled.read_bytes())), [10_000])
        if not isinstance(found, dict):
            raise Refusal("it holds no settings")
    except Refusal as error:
        raise Refusal(f"{path.name}: {error}") from error
    return found


def architecture_of(folder: Path) -> Architecture:
    return from_hyperparameters(configuration(folder))


def _plain(value: object, budget: list[int], depth: int = 0) -> Any:
    budget[0] -= 1
    if budget[0] < 0 or depth > limits.MAX_NESTING:
        raise Refusal("it is nested too deeply, or holds too much, for a configuration")
    if isinstance(value, Inert):  # an enum is a call with its value; a pydantic object keeps its fields in __dict__
        value = value.state.get("__dict__") if isinstance(value.state, dict) else next(iter(value.arguments), None)
    if isinstance(value, dict):
        return {key: _plain(item, budget, depth + 1) for key, item in value.items()}
    return [_plain(item, budget, depth + 1) for item in value] if isinstance(value, list | tuple) else value


def _checkpoints(folder: Path) -> list[Path]:
    return sorted(path for pattern in _CHECKPOINTS for path in folder.glob(pattern))


def _bundles(folder: Path) -> list[Bundle]:
    stated = [path for name in _CONFIGURATIONS if (path := folder / name).is_file()]
    results = [*_checkpoints(folder), *folder.glob("history/*.json")] if stated else []
    return [Bundle(folder, (*stated, *results))] if results else []


def experiment_clutter(folder: Path) -> list[Path]:
    if not any((folder / name).is_file() for name in _CONFIGURATIONS):
        return []
    return [path for path in folder.iterdir() if any(fnmatch.fnmatch(path.name, pattern) for pattern in _CLUTTER)]


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    folder = content.path
    shared: dict[str, object] = {"config": PurePath(content.name).name}
    try:
        if origin := derived_origin(None, configuration(folder).get("origin")):
            shared["origin"] = origin
        shape = architecture_of(folder)
        obstacle = None
        if not shape.feed_forward:
            notes.warn("it has no final norm, so it is taken for v3.0.0, whose attention has no feed-forward term")
    except Refusal as error:
        obstacle = f"it cannot be exported: {error}"
        notes.warn(obstacle)
    for path in _checkpoints(folder):
        name = path.relative_to(folder).as_posix()
        try:
            row, tensors = checkpoint_rows(Content(path, name), name, shared)
        except Refusal as error:
            notes.problem(None, f"{name}: {error}")
        else:
            exportable = obstacle is None and row["architecture"] == "MLPF v3"
            yield CHECKPOINTS.batch([row | {"exportable": exportable, "note": joined(obstacle, row["note"])}])
            yield CHECKPOINT_TENSORS.batch(tensors)
    history = []
    for path in sorted(folder.glob("history/*.json")):
        try:
            history += histories.file_rows(Content(path), **shared)
        except Refusal as error:
            notes.problem(None, f"history/{path.name}: {error}")
    yield TRAINING_HISTORY.batch(history)


EXPERIMENT = Reader(
    "mlpf_experiment",
    3,
    (CHECKPOINTS, CHECKPOINT_TENSORS, TRAINING_HISTORY),
    lambda content: any((content.path / name).is_file() for name in _CONFIGURATIONS),
    _read,
    _bundles,
)
