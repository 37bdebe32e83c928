"""Cuts many series at once into stretches of constant level.

A cut must pay a penalty out of the fit that it gains. The fit is that of Student's t distribution, so one wild value
counts for little. The best cuts are found by dynamic programming over a few likely levels.

A matrix has a row for each series, and a short row ends in NaN.
"""

from statistics import NormalDist

import numpy as np

from hwassets.regressions.search.groups import Floats, Ints, row_quantiles

LASTING = 3
"""The fewest points that make a level."""
LEAST_NOISE = 5e-4

_DEGREES = 3  # of the t distribution that noise is taken to have
_CAP = (
    0.75  # the most misfit of one value, as a share of the penalty: two outliers then never make a level of their own
)
_WILD = 5  # standard deviations from its neighbours that make a value an outlier
_SHARES = np.linspace(0, 1, 25)
_SCREEN = 0.55  # a row is searched only if a quick estimate of its gain reaches this share of the penalty


def misfit(residuals: Floats, cap: Floats | float) -> Floats:
    """Returns the negative log-likelihood of each residual, which is in units of the noise."""
    return np.minimum((_DEGREES + 1) / 2 * np.log(1 + residuals * residuals / _DEGREES), cap)


def noise_of(matrix: Floats, tail: float, unrest: Floats) -> Floats:
    """Estimates each row's standard deviation from the differences of neighbours, which a step hardly moves.

    Up to the share `tail` of the differences may be outliers. A row that jumps more often is noisy, however calm it is
    in between. In a short row only the median counts, or a change and its fix would be taken for noise.
    `unrest` says how many times noisier than usual each value is.
    """
    jumps = np.abs(np.diff(matrix, axis=1)) / np.sqrt((unrest[:, 1:] ** 2 + unrest[:, :-1] ** 2) / 2)
    shares = np.array([0.5, 1 - tail])
    estimates = row_quantiles(jumps, shares) / [NormalDist(0, 2**0.5).inv_cdf(0.5 + share / 2) for share in shares]
    is_long = np.isfinite(jumps).sum(axis=1) * tail > 3
    return np.maximum(np.where(is_long, estimates.max(axis=1), estimates[:, 0]), LEAST_NOISE)


def caps_of(matrix: Floats, noise: Floats, penalty: float) -> Floats:
    """Returns the most misfit that one value of each row can have. Where outliers are common, one proves little."""
    n_wild = (np.abs(matrix[:, 1:-1] - _smoothed(matrix)) > _WILD * noise[:, 1:-1]).sum(axis=1)
    rarity = np.log(np.isfinite(matrix).sum(axis=1) / np.maximum(n_wild - 1, 1e-9))
    return np.minimum(rarity + 1, _CAP * penalty)


def cuts_of(matrix: Floats, noise: Floats, caps: Floats, penalties: Floats) -> dict[int, Ints]:
    """Returns, for each row that has several levels, the columns at which a new one starts."""
    rows = np.flatnonzero(_most_gain(matrix, noise) > _SCREEN * penalties.min(axis=1))
    if not len(rows):
        return {}
    values, noise, caps, penalties = matrix[rows], noise[rows], caps[rows, None], penalties[rows]
    lengths, levels = np.isfinite(values).sum(axis=1), _likely_levels(values)
    # Viterbi's algorithm: `costs` is that of the best fit so far that ends at each of the levels.
    costs, has_jumped, best = np.zeros(levels.shape), [], []
    columns, each_row = np.arange(values.shape[1])[:, None], np.arange(len(rows))
    tolls = np.where((columns >= LASTING) & (columns <= lengths - LASTING), penalties.T, np.inf)
    # Past a row's end, every level fits alike.
    values, noise = np.nan_to_num(values.T)[:, :, None], np.where(np.isnan(values), np.inf, noise).T[:, :, None]
    for column, toll in enumerate(tolls):
        best.append(costs.argmin(axis=1))
        jump = (costs[each_row, best[-1]] + toll)[:, None]
        has_jumped.append(costs > jump)
        costs = np.minimum(costs, jump) + misfit((values[column] - levels) / noise[column], caps)
    level, is_cut = costs.argmin(axis=1), np.zeros(penalties.shape, bool)
    for column in reversed(range(len(tolls))):
        is_cut[:, column] = has_jumped[column][each_row, level]
        level = np.where(is_cut[:, column], best[column], level)
    return {int(rows[row]): np.flatnonzero(is_cut[row]) for row in np.flatnonzero(is_cut.any(axis=1))}


def _smoothed(matrix: Floats) -> Floats:
    """Returns the median of each value and its two neighbours."""
    left, own, right = matrix[:, :-2], matrix[:, 1:-1], matrix[:, 2:]
    return np.clip(own, np.minimum(left, right), np.maximum(left, right))


def _likely_levels(values: Floats) -> Floats:
    smooth = _smoothed(values)
    common = row_quantiles(smooth, _SHARES)
    between = common[:, :1] + (common[:, -1:] - common[:, :1]) * _SHARES[3:-1:3]
    last = np.take_along_axis(smooth, np.isfinite(smooth).sum(axis=1, keepdims=True) - 1, axis=1)
    return np.hstack([common, between, last])


def _most_gain(matrix: Floats, noise: Floats) -> Floats:
    """Estimates quickly what a cut could gain in each row, to spare the steady ones the search."""
    lengths = np.isfinite(matrix).sum(axis=1, keepdims=True)
    scores = np.clip((matrix - row_quantiles(matrix, np.array([0.5]))) / noise, -4, 4)
    scores = np.nan_to_num(scores - np.nanmean(scores, axis=1, keepdims=True))
    sums = np.cumsum(np.pad(scores, ((0, 0), (1, 0))), axis=1)

    def strongest(totals: Floats, counts: Ints | int) -> Floats:
        return (np.abs(totals) / np.sqrt(np.maximum(counts * (1 - counts / lengths), 1))).max(axis=1)

    found, width = strongest(sums, np.arange(sums.shape[1])), LASTING
    while width < matrix.shape[1] / 2:
        found = np.maximum(found, strongest(sums[:, width:] - sums[:, :-width], width))
        width *= 2
    return np.where(lengths[:, 0] >= 2 * LASTING, found**2 / 2, 0)
