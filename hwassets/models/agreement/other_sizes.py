"""Inputs at another size of a dynamic axis. A tracer can freeze a size, and still declare the axis dynamic."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hwassets.models.graphs.inputs import Feed

Places = Mapping[str, list[int]]
"""Where one dynamic axis is: its indices in each input that has it."""


def places_by_axis(axes_by_input: Mapping[str, Mapping[int, str]]) -> dict[str, Places]:
    places: dict[str, dict[str, list[int]]] = {}
    for name, axes in axes_by_input.items():
        for index, axis in axes.items():
            places.setdefault(axis, {}).setdefault(name, []).append(index)
    return dict(places)


def size_in(feed: Mapping[str, Any], places: Places) -> int:
    return next(int(feed[name].shape[indices[0]]) for name, indices in places.items())


def other_sizes(size: int) -> list[int]:
    """Returns those to try, in turn. A multiple suits a model that needs whole blocks, and a half one at its limit."""
    return [2 * size, size // 2] if size > 1 else [3] * size


def resized(feed: Feed, places: Places, size: int) -> Feed:
    """Cuts or repeats the values along the axis."""
    changed = dict(feed)
    for name, indices in places.items():
        for index in indices:
            changed[name] = _repeated(changed[name], index, size)
    return changed


def _repeated(values: Any, axis: int, size: int) -> Any:
    """Each repeat of fractions is a tenth smaller, since equal samples would hide that a model mixes them up."""
    are_fractions = values.dtype.kind == "f" and (values != values.round()).any()
    count = -(-size // values.shape[axis])
    repeats = [values * values.dtype.type(0.9**turn) if are_fractions else values for turn in range(count)]
    return np.concatenate(repeats, axis).take(range(size), axis)
