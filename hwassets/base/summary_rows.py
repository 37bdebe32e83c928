"""Tells a spreadsheet's total or average from a result that has a name such as `max`."""

import math
import re
import statistics
from collections.abc import Callable

from hwassets.base.csv_row import Row

_TOTAL = re.compile(r"(?:grand |sub)?totals?|summe|gesamt")
_STATISTICS: dict[str, Callable[[list[float]], float]] = {
    "sum": math.fsum,
    "min": min,
    "max": max,
    "median": statistics.median,
    "geomean": statistics.geometric_mean,
    **dict.fromkeys(("average", "avg", "mean"), statistics.fmean),
}
SUMMARY_LABELS = "|".join((_TOTAL.pattern, *_STATISTICS))
"""A pattern for the first cell of any row that may be a summary."""


class SummaryRows:
    def __init__(self, wanted: set[str], most_above: int) -> None:
        """It keeps `most_above` rows, to see whether a later one sums up their `wanted` columns."""
        self._wanted, self._most_above = wanted, most_above
        self._above: list[Row] = []
        self._names: set[str] = set()
        self._summaries: set[str] = set()

    @property
    def has_enough_above(self) -> bool:
        """Whether a further row with an ordinary name would make no difference."""
        return len(self._above) == self._most_above

    def is_summary(self, row: Row, label: str) -> bool:
        word = label.lower().removesuffix(":")
        if _TOTAL.fullmatch(word) or (word in _STATISTICS and self._is_statistic(row, word)):
            self._summaries.add(word)
            return True
        if word in _STATISTICS:
            self._names.add(word)
        if len(self._above) < self._most_above:
            self._above.append(row)
        return False

    def _is_statistic(self, row: Row, word: str) -> bool:
        """Whether a row called `mean` or the like sums up the rows above.

        The first such row decides for later ones, since each group of rows may have its own average.
        """
        if word in self._summaries or not all(map(row.cells.get, self._wanted)):
            return True
        return word not in self._names and all(self._may_sum_up(row, word, key) for key in self._wanted)

    def _may_sum_up(self, row: Row, word: str, key: str) -> bool:
        if len(self._above) in (0, self._most_above):
            return bool(self._above)
        try:
            values = [value for other in self._above if (value := other.number(key)) is not None]
            return math.isclose(row.number(key) or 0, _STATISTICS[word](values), rel_tol=0.02, abs_tol=0.01)
        except ValueError:  # a column of text
            return True
