"""Builds `benchmark_results` batches from results, the same way for every format."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hwassets.base.clean_lines import Part
from hwassets.base.content import Content
from hwassets.base.errors import excerpt
from hwassets.base.parameters import Parameters, spelled
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.output.printing import listed
from hwassets.results.repeats import with_inverses_apart, without_zero_times
from hwassets.results.runs import Place, Run, places_of
from hwassets.results.tables import BENCHMARK_RESULTS
from hwassets.results.units import figure_of, unit_of

_BATCH_ROWS = 32_768
_NAMED_UNITS = 5
_FIGURE_COLUMNS = (
    *("benchmark", "parameters", "subject", "metric", "value", "unit", "better", "quantity", "stated_value"),
    *("stated_unit", "n_repeats", "lower_quartile", "upper_quartile", "failure", "caveat", "is_watched"),
    *("benchmark_version", "source_line"),
)
_RUN_COLUMNS = (
    *("device", "config", "run_id", "measured_at", "origin", "labels"),
    *("run_order", "run_started_at", "run_ended_at"),
)


class Result(NamedTuple):
    line: int | None
    run: Run
    benchmark: str
    value: float | None
    unit: str
    metric: str | None = None
    parameters: Parameters = ()
    better: str | None = None
    failure: str | None = None
    caveat: str | None = None
    is_watched: bool = True
    n_repeats: int | None = None
    quartiles: tuple[float | None, float | None] = (None, None)
    version: str | None = None


class ManyResults(NamedTuple):
    """Results by columns. Their values are finite, and none is below 0."""

    lines: NDArray[np.int64]
    values: NDArray[np.float64]
    runs: Part[Result]
    series: Part[Result]
    """It gives all but the run, the value and the line."""


class _Rows:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._runs: dict[Run, int] = {}
        self._run_of_row: list[int] = []
        self._unknown: dict[str, None] = {}
        self._failed = self._negative = 0

    def batches(self, results: Iterable[Result | ManyResults]) -> Iterator[pa.Table]:
        """A run's rows may lie anywhere in a file, so all figures are read before the runs' columns are added."""
        if not (parts := list(self._figures(results))):
            return
        places = places_of(list(self._runs), self._notes)
        runs = _table(_RUN_COLUMNS, list(map(_run_cells, self._runs, places)))
        run_of_row = pa.array(self._run_of_row)
        run_numbers = pa.array([place.number for place in places]).take(run_of_row)
        figures = pa.concat_tables(parts).append_column("run_number", run_numbers)
        figures = without_zero_times(with_inverses_apart(figures), self._notes).select(_FIGURE_COLUMNS)
        for start in range(0, len(figures), _BATCH_ROWS):
            own = runs.take(run_of_row.slice(start, _BATCH_ROWS))
            yield pa.table([*figures.slice(start, _BATCH_ROWS).columns, *own.columns], _FIGURE_COLUMNS + _RUN_COLUMNS)

    def _figures(self, results: Iterable[Result | ManyResults]) -> Iterator[pa.Table]:
        batch: list[tuple[object, ...]] = []
        for result in results:
            if batch and (isinstance(result, ManyResults) or len(batch) == _BATCH_ROWS):
                yield _table(_FIGURE_COLUMNS, batch)
                batch = []
            if isinstance(result, ManyResults):
                yield self._many_figures(result)
            else:
                self._run_of_row.append(self._number_of(result.run))
                batch.append(self._figure_cells(result))
        if batch:
            yield _table(_FIGURE_COLUMNS, batch)

    def _number_of(self, run: Run) -> int:
        return self._runs.setdefault(run, len(self._runs))

    def _many_figures(self, many: ManyResults) -> pa.Table:
        self._run_of_row += np.array([self._number_of(first.run) for first in many.runs.firsts])[
            many.runs.which
        ].tolist()
        firsts, which = many.series
        figures = _table(_FIGURE_COLUMNS, list(map(self._figure_cells, firsts, np.bincount(which).tolist()))).take(
            which
        )
        times, over = np.array([(unit.times, unit.over) for unit in (unit_of(one.unit) for one in firsts)])[which].T
        own = {
            "value": pa.array(many.values * times / over, mask=np.asarray(figures["failure"].is_valid())),
            "stated_value": pa.array(many.values),
            "source_line": pa.array(many.lines),
        }
        return pa.table({name: own.get(name, figures[name]) for name in _FIGURE_COLUMNS})

    def _figure_cells(self, result: Result, n_alike: int = 1) -> tuple[object, ...]:
        """In the order of _FIGURE_COLUMNS. The warnings count it `n_alike` times."""
        unit, (metric, better, quantity) = unit_of(result.unit), figure_of(result.unit, result.metric, result.better)
        value = unit.convert(result.value)
        failure = result.failure or _failure(value, unit.base)
        is_negative = not failure and (value or 0) < 0
        if result.is_watched:
            self._failed += n_alike * (failure is not None)
            self._negative += is_negative and better is not None
            if better is None:
                self._unknown[excerpt(result.unit) + (f" of {excerpt(metric)}" if unit.better else "")] = None
        return (
            *(result.benchmark, list(result.parameters) or None),
            f"{result.benchmark} {spelled(result.parameters)}" if result.parameters else result.benchmark,
            *(metric, None if failure else value, unit.base, better, quantity, result.value, result.unit),
            *(result.n_repeats, *map(unit.convert, result.quartiles), failure, result.caveat),
            result.is_watched and better is not None and not is_negative,
            *(result.version, result.line),
        )

    def summarise(self) -> None:
        if self._unknown:
            units = listed(list(self._unknown), _NAMED_UNITS)
            self._notes.warn(
                f"nothing says whether lower or higher is better for the unit {units}, so those rows are not judged; "
                "use a known unit, such as MB, or add a column or a key `better` that says lower or higher"
            )
        if self._failed:
            self._notes.warn(f"{self._failed:,} of its results failed; see benchmark_results.failure")
        if self._negative:
            self._notes.warn(
                f"{self._negative:,} of its values are below 0; series are judged by ratios, "
                "so a change from such a value goes unseen"
            )


def _run_cells(run: Run, place: Place) -> tuple[object, ...]:
    """In the order of _RUN_COLUMNS."""
    stated = run.device, run.config or "default", run.name, run.measured_at, run.origin, list(run.labels) or None
    return *stated, place.order, place.started_at, place.ended_at


def _table(names: Sequence[str], rows: list[tuple[object, ...]]) -> pa.Table:
    columns = zip(names, zip(*rows, strict=True), strict=True)
    return pa.table({name: pa.array(cells, BENCHMARK_RESULTS.schema.field(name).type) for name, cells in columns})


def _failure(value: float | None, base: str) -> str | None:
    if value is None:
        return "it has no value"
    if not math.isfinite(value):
        return f"its value is {value}"
    return "its time is negative" if value < 0 and base == "s" else None


def results_reader(
    kind: str,
    version: int,
    recognise: Callable[[Content], bool],
    results: Callable[[Content, Notes], Iterable[Result | ManyResults]],
    is_last_resort: bool = False,
) -> Reader:
    def read(content: Content, notes: Notes) -> Iterator[Batch]:
        rows = _Rows(notes)
        yield from ((BENCHMARK_RESULTS, batch) for batch in rows.batches(results(content, notes)))
        rows.summarise()

    return Reader(
        kind, version, (BENCHMARK_RESULTS,), recognise, read, by_structure=True, is_last_resort=is_last_resort
    )
