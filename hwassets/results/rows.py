"""Builds `benchmark_results` batches from results, the same way for every format."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

import pyarrow as pa

from hwassets.base.content import Content
from hwassets.base.errors import excerpt
from hwassets.base.parameters import Parameters, spelled
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.results.tables import BENCHMARK_RESULTS
from hwassets.results.units import unit_of

_BATCH_ROWS = 32_768
_LONGEST_RUN = timedelta(days=2)
_NAMED_UNITS = 5
_SCHEMA = BENCHMARK_RESULTS.schema.remove(BENCHMARK_RESULTS.names.index("source_id"))


class Run(NamedTuple):
    """What a file says about where and when a result was measured."""

    device: str | None = None
    config: str | None = None
    name: str | None = None
    measured_at: datetime | None = None
    origin: str | None = None
    labels: Parameters = ()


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


class _Rows:
    def __init__(self, notes: Notes) -> None:
        self._notes = notes
        self._orders: dict[tuple[object, ...], int] = {}
        self._firsts: dict[tuple[str | None, str], Run] = {}
        self._ties: Counter[tuple[object, ...]] = Counter()
        self._unknown: dict[str, None] = {}
        self._failed = self._negative = 0

    def row(self, result: Result) -> tuple[object, ...]:
        """The cells in the order of the table's columns."""
        run, unit = result.run, unit_of(result.unit)
        better, value = result.better or unit.better, unit.convert(result.value)
        failure = result.failure or _failure(value, unit.base)
        is_negative = not failure and (value or 0) < 0
        if result.is_watched:
            self._failed += failure is not None
            self._negative += is_negative and better is not None
            if better is None:
                self._unknown[result.unit] = None
        return (
            *(run.device, run.config or "default", result.benchmark, list(result.parameters) or None),
            f"{result.benchmark} {spelled(result.parameters)}" if result.parameters else result.benchmark,
            *(result.metric or unit.metric or unit.base or "value", None if failure else value, unit.base, better),
            *(
                result.value,
                result.unit,
                result.n_repeats,
                *map(unit.convert, result.quartiles),
                failure,
                result.caveat,
            ),
            result.is_watched and better is not None and not is_negative,
            *(result.version, run.name, self._order(run), run.measured_at, run.origin, list(run.labels) or None),
            result.line,
        )

    def _order(self, run: Run) -> int:
        """Runs that share a time are taken to be in the file's order."""
        key = run.device, run.measured_at, run.name
        if run.name and (first := self._firsts.setdefault((run.device, run.name), run)) is not run:
            self._check_is_one_run(first, run)
        if run.name and key not in self._orders:
            self._orders[key] = self._ties[key[:2]]
            self._ties[key[:2]] += 1
            if self._orders[key] and run.measured_at is None:
                self._notes.warn("its runs have no measured_at, so they are taken to be in its order, oldest first")
        return self._orders.get(key, 0)

    def _check_is_one_run(self, first: Run, run: Run) -> None:
        is_apart = first.measured_at and run.measured_at and abs(run.measured_at - first.measured_at) > _LONGEST_RUN
        if is_apart or dict(first.labels).get("commit") != dict(run.labels).get("commit"):
            self._notes.warn(
                "one of its runs spans several days or commits, and is judged as one by its median; "
                "to tell them apart, give each a name of its own in a column `run`"
            )

    def summarise(self) -> None:
        if self._unknown:
            units = ", ".join(map(excerpt, itertools.islice(self._unknown, _NAMED_UNITS)))
            self._notes.warn(
                f"nothing says whether lower or higher is better for the unit {units}, so those rows are not judged; "
                "give them in a table with a column `better` that says lower or higher"
            )
        if self._failed:
            self._notes.warn(f"{self._failed:,} of its results failed; see benchmark_results.failure")
        if self._negative:
            self._notes.warn(
                f"{self._negative:,} of its values are below 0; series are judged by ratios, "
                "so a change from such a value goes unseen"
            )


def _failure(value: float | None, base: str) -> str | None:
    if value is None:
        return "it has no value"
    if not math.isfinite(value):
        return f"its value is {value}"
    return "its time is negative" if value < 0 and base == "s" else None


def results_reader(
    kind: str, version: int, recognise: Callable[[Content], bool], results: Callable[[Content, Notes], Iterable[Result]]
) -> Reader:
    def read(content: Content, notes: Notes) -> Iterator[Batch]:
        rows = _Rows(notes)
        made = map(rows.row, results(content, notes))
        while batch := list(itertools.islice(made, _BATCH_ROWS)):
            columns = zip(zip(*batch, strict=True), _SCHEMA.types, strict=True)
            yield BENCHMARK_RESULTS, pa.table([pa.array(cells, kind) for cells, kind in columns], schema=_SCHEMA)
        rows.summarise()

    return Reader(kind, version, (BENCHMARK_RESULTS,), recognise, read, by_structure=True)
