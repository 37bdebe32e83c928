"""Fits levels to the series that one machine measures run after run, apart from the noise that they share.

On a busy night every benchmark is a little slower. A run's *shift* measures that: the median of its series' distances
from their own levels. A shift that lasts is a change of all series, such as a new compiler, and stays in them. A shift
that passes is the machine's noise, and is taken out. A *penalty* is how much better a cut must fit to be made.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hwassets.regressions.search.groups import Floats, Groups, Ints
from hwassets.regressions.search.levels import LEAST_NOISE, caps_of, cuts_of, noise_of
from hwassets.regressions.search.moves import Move, Series, curve, without_hops

_PENALTY = 7  # the logarithm of the number of series is added, so that a large sweep has no more false changes
_SHIFT_PENALTY, _LEAST_PENALTY = 12, 2
_OWN_TAIL, _SHIFT_TAIL = 0.25, 0.1  # the share of a series' jumps, and of the shift's, that may be outliers
_SERIES_FOR_A_SHIFT = 8
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Fit:
    """A series that has several levels."""

    points: Ints
    moves: list[Move]
    """Their places count along `points`."""


@dataclass(frozen=True)
class Fitted:
    fits: list[Fit]
    values: Floats
    """Each point's value without the machine's noise."""
    noise: Floats
    """The standard deviation of each of those."""


class Machine:
    def __init__(self, series: Ints, runs: Ints) -> None:
        """Takes each point's series and run, numbered from 0. The points are in the order of time."""
        self._series, self._runs = series, runs
        self.by_series, self._by_run = Groups(series), Groups(runs)
        self._penalty = _PENALTY + np.log(len(self.by_series.sizes))

    def fit(self, values: Floats) -> Fitted:
        """`values` are logarithms, so that a change is a ratio."""
        # First find each series' own steps roughly, so that they do not count as a shift.
        ones, votes = np.ones(len(values)), np.zeros(len(self._by_run.sizes))
        residuals = self._centred(values)
        own = residuals - self._run_medians(residuals)
        for fit in _lasting(self._fits(own, ones, ones * self._penalty).fits, own):
            residuals[fit.points] -= curve(fit.moves, len(fit.points))
            votes[self._runs[_step_points(fit)]] += 1
        # A step is likelier at a run where other series step, and likeliest where all do.
        penalties = np.maximum(self._penalty - np.log1p(np.maximum(votes - 1, 0) ** 2), _LEAST_PENALTY)[self._runs]
        # Then split the shift into what lasts and what passes, and fit again without what passes.
        shifts = self._run_medians(residuals)
        passing = self._centred(shifts)
        for fit in _lasting(self._shift_fits(shifts), shifts):
            passing[fit.points] = shifts[fit.points] - curve(fit.moves, len(fit.points))
            penalties[_step_points(fit)] = _LEAST_PENALTY
        shares, unrest = self._responses(residuals - shifts, passing)
        return self._fits(values - shares * passing, unrest, penalties)

    def series_medians(self, values: Floats) -> Floats:
        return self.by_series.medians(values)[self._series]

    def _centred(self, values: Floats) -> Floats:
        return values - self.series_medians(values)

    def _run_medians(self, values: Floats) -> Floats:
        return np.where(self._by_run.sizes >= _SERIES_FOR_A_SHIFT, self._by_run.medians(values), 0)[self._runs]

    def _shift_fits(self, shifts: Floats) -> Iterator[Fit]:
        """Fits the shifts of just the runs that each series is in, since a machine may run two suites in turn."""
        for rows, points, matrix in self.by_series.matrices(shifts):
            alike: dict[bytes, list[int]] = {}
            for row, own in enumerate(matrix):
                alike.setdefault(own.tobytes(), []).append(row)
            groups = list(alike.values())
            distinct = matrix[[group[0] for group in groups]]
            ones = np.ones(distinct.shape)
            for place, moves in _moves(distinct, _SHIFT_TAIL, ones, ones * _SHIFT_PENALTY, _SHIFT_PENALTY)[0].items():
                yield from (Fit(points[row, : self.by_series.sizes[rows[row]]], moves) for row in groups[place])

    def _responses(self, own: Floats, passing: Floats) -> tuple[Floats, Floats]:
        """Returns how strongly each point's series follows the shift, and how much noisier than usual its run is."""
        # Jumps from run to run are compared, since a step that is yet to be found spoils only one of those.
        jumps, shift_jumps = self.by_series.jumps(own), self.by_series.jumps(passing)
        series, extra = self._series, np.zeros(len(own))
        for _ in range(3):  # a robust regression for each series; with little evidence, it follows the shift in full
            noise, scores = self._scores(jumps - extra * shift_jumps)
            weighted = shift_jumps / (1 + scores**2 / 4)
            slopes = np.bincount(series, weighted * jumps) / (
                np.bincount(series, weighted * shift_jumps) + 4 * noise**2
            )
            extra = slopes[series]
        scores = self._scores(self._centred(own - extra * passing))[1]
        return np.clip(1 + extra, 0, 3), np.maximum(_MAD_TO_DEVIATION * self._run_medians(scores), 1)

    def _scores(self, residuals: Floats) -> tuple[Floats, Floats]:
        """Returns each series' noise, and the size of each residual in that unit."""
        noise = np.maximum(_MAD_TO_DEVIATION * self.by_series.medians(np.abs(residuals)), LEAST_NOISE)
        return noise, np.abs(residuals) / noise[self._series]

    def _fits(self, values: Floats, unrest: Floats, penalties: Floats) -> Fitted:
        fits, noise = [], np.zeros(len(values) + 1)
        for rows, points, matrix in self.by_series.matrices(values):
            found, noise[points] = _moves(matrix, _OWN_TAIL, unrest[points], penalties[points], self._penalty)
            fits += [Fit(points[row, : self.by_series.sizes[rows[row]]], moves) for row, moves in found.items()]
        return Fitted(fits, values, noise[:-1])


def _moves(
    matrix: Floats, tail: float, unrest: Floats, penalties: Floats, penalty: float
) -> tuple[dict[int, list[Move]], Floats]:
    """Returns the moves of the rows that have any, and the noise of every value."""
    noise = noise_of(matrix, tail, unrest)[:, None] * unrest
    caps, found = caps_of(matrix, noise, penalty), {}
    for row, cuts in cuts_of(matrix, noise, caps, np.where(np.isnan(matrix), np.inf, penalties)).items():
        own = np.isfinite(matrix[row])
        if moves := Series(matrix[row, own], noise[row, own], caps[row], penalties[row, own]).moves(cuts):
            found[row] = moves
    return found, noise


def _lasting(fits: Iterable[Fit], values: Floats) -> Iterator[Fit]:
    """CI jobs land on fast and slow runners in turn. Treat that as noise, not as a change."""
    return (Fit(fit.points, moves) for fit in fits if (moves := without_hops(fit.moves, values[fit.points])))


def _step_points(fit: Fit) -> Ints:
    return fit.points[[move.first for move in fit.moves if move.first == move.last]]
