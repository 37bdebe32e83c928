"""Turns a machine's results into the points of its series, and cuts its history into periods."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hwassets.regressions.search.groups import Groups, Ints
from hwassets.regressions.search.levels import LASTING

ROW = np.dtype(
    [
        ("series", "i8"),
        ("peers", "i8"),
        ("moment", "i8"),
        ("at", "i8"),
        ("attempt", "i4"),
        ("rounding", "f4"),
        ("value", "f8"),
    ]
)
"""A result, as sql/regressions/moves/results.sql gives it. `at` is in microseconds, and a higher `value` is worse."""
Rows = NDArray[Any]
"""An array of ROW, in the order of time."""

FEWEST_POINTS = 2 * LASTING
_PERIOD_POINTS, _LARGE_PERIOD_POINTS = (30, 60), (18, 36)
_LARGE_PERIOD = 180_000
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio, as in Fibonacci hashing


def numbered(keys: Ints) -> Ints:
    """Numbers the distinct keys from 0. Arrow hashes them, where np.unique would sort."""
    return pa.array(np.ascontiguousarray(keys)).dictionary_encode().indices.to_numpy().astype(int)


def points_of(rows: Rows) -> Rows:
    """Returns a row for each series and moment, with the value that sql/regressions/points/points.sql gives it."""
    labels, last = _last_of_pairs(rows["series"], rows["moment"])
    if len(last) == len(rows):
        return rows
    points = rows[last]
    medians = Groups(labels).medians(np.where(rows["attempt"] == points["attempt"][labels], rows["value"], np.nan))
    points["value"] = np.where(np.isnan(points["value"]), np.nan, medians)
    return points[np.argsort(last)]


def best_of_peers(points: Rows) -> Ints:
    """Returns the best point of each moment and peer group, for the groups that have several series.

    A moment without over half of the group's most series has none, since it may have left out the best.
    """
    peers = numbered(points["peers"])
    labels, last = _last_of_pairs(peers, points["moment"])
    values, sizes = np.nan_to_num(points["value"], nan=np.inf), np.bincount(labels)
    least, most = np.full(len(last), np.inf), np.zeros(peers.max() + 1, int)
    np.minimum.at(least, labels, values)
    np.maximum.at(most, peers[last], sizes)
    counts = (most[peers[last]] > 1) & (2 * sizes > most[peers[last]])
    best = np.flatnonzero(counts[labels] & (values == least[labels]))
    return np.sort(best[np.unique(labels[best], return_index=True)[1]])


def period_end(rows: Rows) -> tuple[int, int] | None:
    """Returns the time of the last row of the period that these rows start, and of the last that decided that.

    A period ends when its series have 30 to 60 points each on average, or 18 to 36 if it is very large. In that range
    it ends with the value whose hash is least. So a run more or less seldom moves the end, and the later periods stay
    as they were. No time or name enters that, so that the findings follow from the values and their order alone.
    """
    last = _last_of_pairs(rows["series"][::-1], rows["moment"][::-1])[1]
    firsts = np.sort(len(rows) - 1 - last)
    ranks, times = Groups(numbered(rows["series"][firsts])).ranks(), rows["at"][firsts]
    n_series = np.cumsum(ranks == FEWEST_POINTS - 1)
    n_points = np.cumsum(ranks >= FEWEST_POINTS) + FEWEST_POINTS * n_series
    fewest, most = np.where(n_points[:, None] >= _LARGE_PERIOD, _LARGE_PERIOD_POINTS, _PERIOD_POINTS).T
    counts = ranks >= FEWEST_POINTS
    full = np.flatnonzero(counts & (n_points >= most * n_series))
    if not len(full):
        return None
    choices = np.flatnonzero((counts & (n_points >= fewest * n_series))[: full[0] + 1])
    hashes = np.nan_to_num(rows["value"][firsts[choices]]).view(np.uint64) * _MIXER + _MIXER
    beyond = np.searchsorted(rows["at"], times[full[0]], "right")
    return (int(times[choices[hashes.argmin()]]), int(rows["at"][beyond])) if beyond < len(rows) else None


def _last_of_pairs(first: Ints, second: Ints) -> tuple[Ints, Ints]:
    """Numbers the distinct pairs, and returns each row's number, and the last row with each number."""
    first, second = numbered(first), numbered(second)
    cells = second * (first.max() + 1) + first
    # Most runs have most series, and then counting is faster than hashing.
    labels = np.cumsum(np.bincount(cells) > 0)[cells] - 1 if cells.max() < 4 * len(cells) else numbered(cells)
    last = np.zeros(labels.max() + 1, int)
    np.maximum.at(last, labels, np.arange(len(labels)))
    return labels, last
