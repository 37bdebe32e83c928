"""Describes one series that has several levels, as steps and drifts."""

from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby, pairwise

import numpy as np

from hwassets.regressions.search.groups import Floats, Ints
from hwassets.regressions.search.levels import LASTING, misfit

_DRIFT_PENALTY = 4
_SHORTEST_DRIFT = 4
_TRIED_ENDS = 24
_HOP_REACH = 30


@dataclass(frozen=True)
class Move:
    first: int
    """The first point that has left the old level."""
    last: int
    """The first point at the new level. For a step it is `first`."""
    before: float
    after: float

    @property
    def size(self) -> float:
        return self.after - self.before


def curve(moves: list[Move], length: int) -> Floats:
    """Returns the level at each point."""
    corners = [corner for move in moves for corner in ((move.first - 1, move.before), (move.last, move.after))]
    return np.interp(np.arange(length), [place for place, _ in corners], [level for _, level in corners])


def without_hops(moves: list[Move], values: Floats) -> list[Move]:
    """Leaves out a step if the values were often at its new level before it, and are often at its old level after it.

    That is how a pool of fast and slow machines looks. Points that are yet to come count as being at the old level.
    """
    kept: list[Move] = []
    for move in moves:
        start, before = (kept[-1].last, kept[-1].after) if kept else (0, moves[0].before)
        shares = (values - before) / (move.after - before or np.inf)
        # A value visits a level if it is within a sixth of the step from it, or beyond it.
        early = (shares[max(start, move.first - _HOP_REACH) : move.first] > 5 / 6).sum()
        late = _HOP_REACH - (shares[move.first : move.first + _HOP_REACH] > 1 / 6).sum()
        if move.first < move.last or min(early, late) < LASTING:
            kept.append(replace(move, before=before))
    return kept


@dataclass(frozen=True)
class Series:
    values: Floats
    noise: Floats
    """The standard deviation of each value."""
    cap: float
    penalties: Floats
    """What a cut before each value costs."""

    def moves(self, cuts: Ints) -> list[Move]:
        """Returns a step for each cut. Steps in one direction become a drift, if a slope fits them better."""
        edges = [0, *cuts.tolist(), len(self.values)]
        levels = [self._level(start, end) for start, end in pairwise(edges)]
        for place in range(1, len(edges) - 1):
            edges[place] = self._placed(edges[place - 1], edges[place + 1], levels[place - 1], levels[place])
        if len(levels) > 1 and self._is_padded(edges[-2], edges[-1], edges[-2], levels[-1], levels[-2]):
            return self.moves(np.array(edges[1:-2], int))
        if len(levels) > 1 and self._is_padded(0, edges[1], edges[1] - 1, levels[0], levels[1]):
            return self.moves(np.array(edges[2:-1], int))
        for place in range(1, len(levels) - 1):
            is_peak = (levels[place] - levels[place - 1]) * (levels[place] - levels[place + 1]) > 0
            if is_peak and edges[place + 1] - edges[place] < LASTING:
                return self.moves(self._without_glitch(edges, levels, place))
        steps = [Move(cut, cut, *pair) for cut, pair in zip(edges[1:-1], pairwise(levels), strict=True)]
        moves: list[Move] = []
        for _, alike in groupby(steps, lambda step: step.size > 0):
            stairs = list(alike)
            moves += self._with_drifts(stairs, moves[-1].last if moves else 0, edges[edges.index(stairs[-1].first) + 1])
        return moves

    def _is_padded(self, start: int, end: int, inner: int, level: float, beside: float) -> bool:
        """Whether a level at an end of the series has its fewest points only by taking one from the level beside it."""
        return end - start <= LASTING and abs(self.values[inner] - beside) < abs(self.values[inner] - level)

    def _without_glitch(self, edges: list[int], levels: list[float], place: int) -> Ints:
        """Returns the cuts without those around a level that did not last. One stays if the levels beside it differ."""
        start, cut, end = edges[place - 1], edges[place + 1], edges[place + 2]
        apart = self._misfits(start, cut, levels[place - 1]).sum() + self._misfits(cut, end, levels[place + 1]).sum()
        gain = self._misfits(start, end, self._level(start, end)).sum() - apart
        kept = [cut] if gain > self.penalties[cut] else []
        return np.array(edges[1:place] + kept + edges[place + 2 : -1], int)

    def _level(self, start: int, end: int) -> float:
        """Returns a mean of these values in which those far from their median count for little."""
        values = self.values[start:end]
        weights = self._weights(start, end, np.sort(values)[len(values) // 2])
        return float(values @ weights)

    def _placed(self, start: int, end: int, before: float, after: float) -> int:
        """Returns the median of the step's likely places, which is steadier than the likeliest one."""
        costs = np.cumsum(self._misfits(start, end, before) - self._misfits(start, end, after))[:-1]
        costs += self.penalties[start + 1 : end]
        places = np.arange(start + 1, end)
        costs[(places < LASTING) | (places > len(self.values) - LASTING)] = np.inf
        likelihood = np.cumsum(np.exp(costs.min() - costs))
        return start + 1 + int(np.searchsorted(likelihood, likelihood[-1] / 2))

    def _misfits(self, start: int, end: int, levels: Floats | float) -> Floats:
        return misfit((self.values[start:end] - levels) / self.noise[start:end], self.cap)

    def _weights(self, start: int, end: int, levels: Floats | float) -> Floats:
        weights = 1 / (self.noise[start:end] ** 2 + (self.values[start:end] - levels) ** 2 / 9)
        return weights / weights.sum()

    def _with_drifts(self, stairs: list[Move], start: int, end: int) -> list[Move]:
        """Returns the steps between `start` and `end`, with a drift in place of those that it explains better."""
        if not stairs or end - start < _SHORTEST_DRIFT + LASTING:
            return stairs
        stepped = curve(stairs, end)[start:]
        slope = _best_slope(self.values[start:end], self._weights(start, end, stepped))
        gain = (self._misfits(start, end, stepped) - self._misfits(start, end, curve([slope], end - start))).sum()
        saved = np.sort(self.penalties[[step.first for step in stairs]])[1:].sum()
        if gain + saved > _DRIFT_PENALTY and slope.size * stairs[0].size > 0:
            return [Move(start + slope.first, start + slope.last, slope.before, slope.after)]
        # A drift may lie beside a real step, which is then likely to be the largest.
        place = max(range(len(stairs)), key=lambda place: abs(stairs[place].size))
        step = stairs[place]
        earlier = self._with_drifts(stairs[:place], start, step.first)
        later = self._with_drifts(stairs[place + 1 :], step.first, end)
        before, after = earlier[-1].after if earlier else step.before, later[0].before if later else step.after
        return [*earlier, Move(step.first, step.last, before, after), *later]


def _best_slope(values: Floats, weights: Floats) -> Move:
    """Fits a level, a straight slope and another level by weighted least squares, with its ends on a grid."""
    starts, ends = _tried_ends(len(values))
    places, level, lengths = np.arange(len(values)), values @ weights, ends - starts
    centred = weights * (values - level)
    # A ramp is 0 up to its start and 1 after its end, so its weighted sums follow from running ones.
    running = np.cumsum([weights, weights * places, weights * places**2, centred, centred * places], axis=1)
    weight, by_place, by_square, value, value_by_place = running[:, ends] - running[:, starts]
    weight_after, value_after = running[0, -1] - running[0, ends], running[3, -1] - running[3, ends]
    means = (by_place - starts * weight) / lengths + weight_after
    covariances = (value_by_place - starts * value) / lengths + value_after
    variances = (by_square - 2 * starts * by_place + starts**2 * weight) / lengths**2 + weight_after - means**2
    best = np.argmax(covariances**2 / np.maximum(variances, 1e-12))
    size = covariances[best] / max(variances[best], 1e-12)
    before = level - size * means[best]
    return Move(int(starts[best]) + 1, int(ends[best]), float(before), float(before + size))


@lru_cache(maxsize=1024)
def _tried_ends(length: int) -> tuple[Ints, Ints]:
    grid = np.unique(np.linspace(0, length - 1, _TRIED_ENDS).round()).astype(int)
    starts, ends = np.nonzero(grid[:, None] + _SHORTEST_DRIFT <= grid)
    return grid[starts], grid[ends]
