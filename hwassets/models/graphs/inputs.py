"""A model's inputs, and values for them: real ones from a NumPy file, or made-up ones."""

import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable

Feed = dict[str, Any]
"""The arrays of one call, by input name."""

MOST_CALLS = 100
LABELS = "labels"
_NO_BATCH = re.compile(r"seq|len|time|node|point|token|frame", re.IGNORECASE)
_FLOATS = ("float16", "float32", "float64")
_INTEGERS = ("bool", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)))


@dataclass(frozen=True)
class Input:
    name: str
    dtype: str
    shape: tuple[int | str, ...] | None
    """A dynamic axis is its name, or INPUT:INDEX if it has none. None if the model states no shape."""

    @property
    def axes(self) -> list[str]:
        return [size for size in self.shape or () if isinstance(size, str)]

    def takes(self, shape: Sequence[int]) -> bool:
        if self.shape is None:
            return True
        pairs = zip(self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(isinstance(own, str) or own == size for own, size in pairs)


def batch_axes(inputs: Sequence[Input]) -> list[str]:
    """Returns the names of the batch: the first axis of an input that has several, if it is dynamic."""
    firsts = (one.shape[0] for one in inputs if one.shape and len(one.shape) > 1)
    return list(dict.fromkeys(axis for axis in firsts if isinstance(axis, str)))


def made_up_shapes(inputs: Sequence[Input], axes: Mapping[str, int]) -> dict[str, tuple[int, ...]]:
    """The batch is 1 unless `axes` has it. Raises Unavailable for any other dynamic axis that it lacks."""
    sizes = dict.fromkeys(batch_axes(inputs), 1) | dict(axes)
    for one in inputs:
        if one.shape is None or one.dtype not in (*_FLOATS, *_INTEGERS):
            lack = "states no shape" if one.dtype in (*_FLOATS, *_INTEGERS) else f"is of type {one.dtype}"
            raise Unavailable(f"its input {one.name} {lack}, so no values can be made up for it")
        if axis := next((axis for axis in one.axes if axis not in sizes), None):
            raise MissingAxis(axis, one.name)
    return {one.name: tuple(sizes[s] if isinstance(s, str) else s for s in one.shape or ()) for one in inputs}


class MissingAxis(Unavailable):
    def __str__(self) -> str:
        axis, name = self.args
        return f'the axis {axis!r} of {name} is dynamic; set [models] axes = {{ "{axis}" = N }}, or give it inputs'


def made_up_feed(inputs: Sequence[Input], shapes: Mapping[str, tuple[int, ...]]) -> Feed:
    """Floats are from 0 to 1. Integers are 1, which is a valid token and an open mask."""
    return {
        one.name: np.asarray(np.random.default_rng(0).random(shapes[one.name]), one.dtype)
        if one.dtype in _FLOATS
        else np.ones(shapes[one.name], one.dtype)
        for one in inputs
    }


def made_up_caveat(inputs: Sequence[Input]) -> str:
    integers = ", ".join(one.name for one in inputs if one.dtype in _INTEGERS)
    return "made-up inputs" + (f": every value of {integers} is 1, which is wrong for a length" if integers else "")


def read_feeds(
    path: Path, inputs: Sequence[Input], batch: int | None = None, most: int = MOST_CALLS
) -> tuple[list[Feed], str]:
    """Returns up to `most` evenly spaced calls from a file, and the origin that the file states.

    Arrays that fit the model as they are make one call. Otherwise their first axis counts the calls. With `batch`, the
    rows of all calls are dealt into batches of that size, and are repeated if there are too few.
    """
    arrays, origin = _arrays(path, inputs)
    calls = {one.name: _calls(path, arrays[one.name], one) for one in inputs}
    count = max(map(len, calls.values()), default=1)
    if short := next((name for name, own in calls.items() if 1 < len(own) < count), None):
        raise HwassetsError(f"{path} has {len(calls[short])} samples of {short}, and {count} of another input")
    batched = _batched(inputs)
    for name in (name for name in batched if len(calls[name]) == 1 < count == len(calls[name][0])):
        calls[name] = calls[name][0][:, None]  # a row for each of the others' calls
    feeds = [{name: own[index % len(own)] for name, own in calls.items()} for index in range(count)]
    groups = _dealt(path, feeds, batched, batch) if batch and batched else [[feed] for feed in feeds]
    chosen = (groups[index] for index in np.linspace(0, len(groups) - 1, min(most, len(groups))).round().astype(int))
    return [
        {
            one.name: _converted(path, one, [row[one.name] for row in (group if one.name in batched else group[:1])])
            for one in inputs
        }
        for group in chosen
    ], origin


def one_sample(path: Path, inputs: Sequence[Input]) -> int | None:
    """Returns a batch of 1 if the file's rows are samples, and not a text's tokens or a graph's nodes."""
    batched, axes = _batched(inputs), batch_axes(inputs)
    if not batched or any(_NO_BATCH.search(axis) and "batch" not in axis.lower() and ":" not in axis for axis in axes):
        return None
    [feed], _ = read_feeds(path, inputs, most=1)
    lengths = {len(feed[name]) for name in batched}
    is_all_batched = all(name in batched or array.ndim < 2 or len(array) == 1 for name, array in feed.items())
    return 1 if is_all_batched and len(lengths) == 1 and min(lengths) else None


def read_arrays(path: Path) -> dict[str, Any]:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        return {"": loaded} if isinstance(loaded, np.ndarray) else {k: np.asarray(v) for k, v in loaded.items()}
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise HwassetsError(f"{path} is not a readable .npy or .npz file without pickles: {cause}") from error


def _arrays(path: Path, inputs: Sequence[Input]) -> tuple[dict[str, Any], str]:
    arrays = read_arrays(path)
    if all(one.name != LABELS for one in inputs):
        arrays.pop(LABELS, None)
    origin = "" if any(one.name == "origin" for one in inputs) else str(arrays.pop("origin", ""))
    if len(inputs) == len(arrays) == 1:
        return {inputs[0].name: next(iter(arrays.values()))}, origin
    if missing := [one.name for one in inputs if one.name not in arrays]:
        raise HwassetsError(
            f"{path} has no array for the input {missing[0]!r}; save each under its name, as "
            f"numpy.savez(file, {', '.join(f'{one.name}=...' for one in inputs[:5])})"
        )
    return arrays, origin


def _calls(path: Path, array: Any, one: Input) -> Any:
    """Returns the array with a first axis that counts the calls."""
    for calls in (array[None], array, array[:, None] if array.ndim else array, array[None, None]):
        if calls.ndim and len(calls) and one.takes(calls.shape[1:]):
            return calls
    raise HwassetsError(
        f"{path} has an array of shape {list(array.shape)}, and {one.name} takes {list(one.shape or ())}"
    )


def _batched(inputs: Sequence[Input]) -> list[str]:
    axes = batch_axes(inputs)
    return [one.name for one in inputs if one.shape and one.shape[0] in axes]


def _dealt(path: Path, feeds: list[Feed], batched: list[str], batch: int) -> list[list[Feed]]:
    lengths = {len(feeds[0][name]) for name in batched}
    if len(lengths) > 1 or not min(lengths):
        raise HwassetsError(f"{path} cannot be cut into batches: {', '.join(batched)} need as many rows, and some")
    rows = [
        feed | {name: feed[name][row : row + 1] for name in batched} for feed in feeds for row in range(min(lengths))
    ]
    return [[rows[(start + row) % len(rows)] for row in range(batch)] for start in range(0, len(rows), batch)]


def _converted(path: Path, one: Input, parts: list[Any]) -> Any:
    values = np.concatenate(parts) if len(parts) > 1 else np.asarray(parts[0])
    if one.dtype == "string" and values.dtype.kind == "U":
        return values.astype(object)
    if one.dtype not in (*_FLOATS, *_INTEGERS) or values.dtype.kind not in "fiub":
        raise HwassetsError(f"{path} has values of type {values.dtype}, and {one.name} takes {one.dtype}")
    with np.errstate(all="ignore"):
        converted = np.array(values, one.dtype, order="C")
    is_kept = np.isfinite(converted) | np.isinf(values) if one.dtype in _FLOATS else converted == values
    if not is_kept.all():
        raise HwassetsError(f"{path} has the value {values[~is_kept][0]}, and {one.name} takes {one.dtype}")
    return converted
