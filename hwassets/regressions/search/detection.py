"""Finds the moves in a machine's history, one period at a time, so that a new run never needs all of it.

Each period is fitted together with the one before and the one after, so that a move near its edge has points on both
sides. No fit looks further, so a search that starts at any period finds what a search from the start would.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from hwassets.regressions.search.fitting import Fit, Fitted, Machine
from hwassets.regressions.search.groups import Floats, Ints
from hwassets.regressions.search.moves import Move, curve
from hwassets.regressions.search.points import (
    FEWEST_POINTS,
    ROW,
    Rows,
    best_of_peers,
    numbered,
    period_end,
    points_of,
)

_CLEARLY_BETTER = 4
"""By how many standard deviations a latest value must beat its level to count as a fix before it has lasted."""
_LEAST_VISIBLE_SHARE = 0.2
"""How much of a fitted move the values as measured must show."""


@dataclass(frozen=True)
class Found:
    series: int
    """The key of the series; for the best of a peer group, that of the group."""
    kind: str
    """step, drift, `unfinished drift` if it goes on in the next period, or `latest` for a value yet to last."""
    rows: Rows
    """The last point at the old level, the first that left it, and the first at the new level."""
    before: float
    after: float


@dataclass(frozen=True)
class Period:
    starts_at: int
    decided_at: int
    """The time of the last row that its start depends on."""
    ends_at: int | None
    """None for the last two, which are searched as one."""
    found: list[Found]


class _Cut(NamedTuple):
    starts_at: int
    decided_at: int
    rows: Rows


def periods_with_moves(
    batches: Iterable[Rows], starts_at: int, has_context: bool, settled: dict[int, int]
) -> Iterator[Period]:
    """Yields the periods of the history that these rows hold from `starts_at` on.

    With `has_context`, the first period only serves as the past of the second. `settled` has, for each series, the
    time at which its last move so far ended, and is kept up to date.
    """
    window: list[_Cut] = []
    for cut, is_last in _periods(batches, starts_at):
        window = [*window[-2:], cut]
        if len(window) > (2 if has_context else 1) or (is_last and len(window) == 1 and not has_context):
            own, n_past = window[-min(2, len(window))], len(window[0].rows) if len(window) == 3 else 0
            ends_at = None if is_last else cut.starts_at
            found = _window_moves([one.rows for one in window], n_past, ends_at, settled)
            settled |= {one.series: int(one.rows["at"][-1]) for one in found}
            yield Period(own.starts_at, own.decided_at, ends_at, found)
        if is_last and len(window) > 1:
            yield Period(cut.starts_at, cut.decided_at, None, [])


def _periods(batches: Iterable[Rows], starts_at: int) -> Iterator[tuple[_Cut, bool]]:
    """Yields each period, and whether it is the last."""
    # Looking for a period's end reads all waiting rows, so that is tried again only once they have doubled.
    waiting, tried, decided_at = [np.empty(0, ROW)], 0, starts_at
    for batch in chain(batches, [None]):
        waiting += [] if batch is None else [batch]
        if batch is None or sum(map(len, waiting)) > 2 * tried:
            rows = np.concatenate(waiting)
            while len(rows) and (end := period_end(rows)):
                length = np.searchsorted(rows["at"], end[0], "right")
                yield _Cut(starts_at, decided_at, rows[:length].copy()), False
                rows, starts_at, decided_at = rows[length:], end[0] + 1, end[1]
            waiting, tried = [rows], len(rows)
    if tried:
        yield _Cut(starts_at, decided_at, waiting[0]), True


def _window_moves(periods: list[Rows], n_past: int, ends_at: int | None, settled: dict[int, int]) -> list[Found]:
    """Fits up to three periods together, and returns the moves that start before `ends_at`.

    The first `n_past` rows were searched before. A move late among them may have been missed for lack of later points,
    so their second half is searched again.
    """
    points, keys = _series_of(points_of(np.concatenate(periods)), settled)
    if not len(points):
        return []
    machine = Machine(numbered(keys), numbered(points["moment"]))
    fitted = machine.fit(points["value"])
    earliest = periods[0]["at"][n_past // 2] if n_past else np.iinfo(np.int64).min
    found = []
    for fit in fitted.fits:
        own = points[fit.points]
        end = len(own) if ends_at is None else int(np.searchsorted(own["at"], ends_at))
        for move in _visible(fit, own["value"]):
            kind = "step" if move.first == move.last else "drift"
            if move.first < end <= move.last:
                move, kind = replace(move, last=end - 1, after=curve([move], end)[-1]), "unfinished drift"
            if move.first < end and own["at"][move.last] >= earliest:
                places = [move.first - 1, move.first, move.last]
                found.append(Found(int(keys[fit.points[0]]), kind, own[places], move.before, move.after))
    if ends_at is None:
        for ends, level in _clearly_better(machine, fitted):
            after = fitted.values[ends[-1]] - 2 * fitted.noise[ends[-1]]
            found.append(Found(int(keys[ends[-1]]), "latest", points[ends], level, after))
    return found


def _series_of(points: Rows, settled: dict[int, int]) -> tuple[Rows, Rows]:
    """Returns the points to fit, and their series' keys. The best kernel of each shape makes one more series."""
    best = best_of_peers(points)
    chosen = np.concatenate([np.arange(len(points)), best])
    keys = np.concatenate([points["series"], points["peers"][best]])
    series = numbered(keys)
    distinct = np.empty(series.max() + 1, int)
    distinct[series] = keys
    since = np.array([settled.get(key, np.iinfo(np.int64).min) for key in distinct.tolist()])
    is_used = (points["at"][chosen] >= since[series]) & np.isfinite(points["value"][chosen])
    is_used &= np.bincount(series, is_used)[series] >= FEWEST_POINTS
    return points.take(chosen[is_used]), keys[is_used]


def _visible(fit: Fit, measured: Floats) -> Iterator[Move]:
    """Leaves out a move that the values as measured do not show.

    If all other series get slower, taking out their shift would make this one seem to have got faster.
    """
    starts, ends = [0, *(move.last for move in fit.moves)], [*(move.first for move in fit.moves), len(measured)]
    levels = [
        np.sort(own := measured[start : max(end, start + 1)])[len(own) // 2]
        for start, end in zip(starts, ends, strict=True)
    ]
    return (
        move
        for move, size in zip(fit.moves, np.diff(levels), strict=True)
        if move.size and size / move.size > _LEAST_VISIBLE_SHARE
    )


def _clearly_better(machine: Machine, fitted: Fitted) -> Iterator[tuple[Ints, float]]:
    """Yields the points of a Found, and the level, for each series whose latest value is better than noise explains."""
    levels = machine.series_medians(fitted.values)
    for fit in fitted.fits:
        levels[fit.points] = fit.moves[-1].after
    for rows, points, matrix in machine.by_series.matrices(fitted.values):
        last = points[np.arange(len(rows)), machine.by_series.sizes[rows] - 1]
        # A series whose single values have dipped this far before proves nothing by doing so again.
        dips = np.nan_to_num(np.minimum(matrix[:, :-2], matrix[:, 2:]) - matrix[:, 1:-1]).max(axis=1)
        is_better = levels[last] - fitted.values[last] > np.maximum(_CLEARLY_BETTER * fitted.noise[last], 1.5 * dips)
        for row in np.flatnonzero(is_better):
            own, level = points[row, : machine.by_series.sizes[rows[row]]], levels[last[row]]
            has_been_better = fitted.values[own[-2]] < (level + fitted.values[own[-1]]) / 2
            yield own[[-3, -2, -1] if has_been_better else [-2, -1, -1]], float(level)
