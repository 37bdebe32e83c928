"""Corrects a file's rows for what only shows beside the other rows of their run and subject.

The rows have the columns of `benchmark_results` that describe a figure, and `run_number`.
"""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hwassets.base.readers import Notes
from hwassets.output.figures import is_time

_ZERO_TIME = "the median of its run is 0, so the tool could not time it"


def without_zero_times(rows: pa.Table, notes: Notes) -> pa.Table:
    """Leaves a time unjudged where its run's median is 0. Beside a higher median, a 0 is a repeat like any other."""
    units = pa.array(filter(is_time, rows["unit"].unique().to_pylist()), pa.string())
    is_timed = pc.and_(pc.and_(rows["is_watched"], pc.is_valid(rows["value"])), pc.is_in(rows["unit"], units))
    suspects = rows["subject"].filter(pc.and_(is_timed, pc.equal(rows["value"], 0))).unique()
    is_suspect = pc.and_(is_timed, pc.is_in(rows["subject"], suspects))
    repeats: defaultdict[tuple[object, ...], dict[int, float]] = defaultdict(dict)
    for index, value, *key in _cells(rows, is_suspect, "value", "run_number", "subject", "metric", "unit"):
        repeats[tuple(key)][index] = value
    untimed = [index for own in repeats.values() if statistics.median(own.values()) == 0 for index in own]
    if untimed:
        notes.warn(f"{len(untimed):,} of its results are not judged, since their median time is 0; time more work")
    return _replaced(_replaced(rows, untimed, "is_watched", False), untimed, "caveat", _ZERO_TIME)


def with_inverses_apart(rows: pa.Table) -> pa.Table:
    """A run that gives both tokens/s and ms/token gives two figures, so its subject's rows lose their quantity."""
    forms = rows.select(["quantity", "metric", "unit"]).drop_null()
    if len(pc.binary_join_element_wise(*forms.columns, "\0").unique()) == len(forms["quantity"].unique()):
        return rows  # as most files do, it gives each quantity in one form
    cells = list(_cells(rows, pc.is_valid(rows["quantity"]), "run_number", "subject", "quantity", "metric", "unit"))
    firsts: dict[tuple[object, ...], tuple[str, str]] = {}
    doubled = {
        (subject, quantity)
        for _, run, subject, quantity, metric, unit in cells
        if firsts.setdefault((run, subject, quantity), (metric, unit)) != (metric, unit)
    }
    # A plain time keeps its quantity, so that its history goes on when a rate is added beside it.
    apart = [index for index, _, subject, quantity, _, unit in cells if (subject, quantity) in doubled and unit != "s"]
    return _replaced(rows, apart, "quantity", None)


def _cells(rows: pa.Table, is_chosen: pa.ChunkedArray, *names: str) -> Iterator[tuple[Any, ...]]:
    """Yields the index of each chosen row, and its cells in these columns."""
    columns = (rows[name].filter(is_chosen).to_pylist() for name in names)
    return zip(pc.indices_nonzero(is_chosen).to_pylist(), *columns, strict=True)


def _replaced(rows: pa.Table, indices: list[int], name: str, value: object) -> pa.Table:
    if not indices:
        return rows
    column = pc.if_else(np.isin(np.arange(len(rows)), indices), pa.scalar(value, rows[name].type), rows[name])
    return rows.set_column(rows.column_names.index(name), name, column)
