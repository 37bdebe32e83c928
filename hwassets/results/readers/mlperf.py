"""Reads the mlperf_log_summary.txt of MLPerf's LoadGen. It does not name the model."""

import re
from collections.abc import Iterator

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord
from hwassets.base.printed import Section, of_logs, prints
from hwassets.base.readers import Notes
from hwassets.base.tables import UNNAMED_CONFIG
from hwassets.base.values import to_name, to_remark
from hwassets.results.readers.stated import (
    Figure,
    results_of,
    runs_in_log,
    snake_case,
    stated_labels,
    stated_parameters,
)
from hwassets.results.rows import Result, results_reader
from hwassets.results.runs import Run

_START = r"MLPerf Results Summary"
_LINE = r"(\w[^:]*?)\s*: (-?\d[\d.e+-]*)$"
_UNITS = {
    "(ns)": "ns",
    "samples per second": "samples/s",
    "tokens per second": "tokens/s",
    "qps": "qps",
    "tps": "tokens/s",
}
"""By what a label holds."""


def _figure(line: int, label: str, value: str) -> Figure:
    unit = next((unit for sign, unit in _UNITS.items() if sign in label.lower()), "")
    # One release prints 90th where another prints 90.0th.
    return Figure(snake_case(re.sub(r"\.0+(?!\d)| \(ns\)", "", label)), value, unit, line)


def _summary(run: Section) -> list[Result]:
    verdict, settings = (next(run.all(start), None) for start in (r"Result is\s*: (\w+)", "Test Parameters Used"))
    if not (verdict and settings):
        raise BadRecord("the summary is cut short")
    figures = [_figure(line, *found.groups()) for line, found in run.all(_LINE) if line < settings[0]]
    headlines = {figure.metric: figure for figure in figures if (figure.line or 0) < verdict[0] and figure.unit}
    unmet = ", ".join(found[1].lower() for _, found in run.all(r"(.*?) satisfied\s*: NO"))
    failure = (
        None
        if verdict[1][1] == "VALID"
        else to_remark(f"LoadGen calls it INVALID{f'; not satisfied: {unmet}' * bool(unmet)}")
    )
    scenario = to_name(run.value(r"Scenario\s*: (.*)"), "the scenario").replace(" ", "")
    # A stream's latency is for so many samples. Offline's count of them only sets how long it runs.
    size = {"samples_per_query": run.value(r"samples_per_query : (\d+)")} if scenario == "MultiStream" else {}
    where = Run(config=UNNAMED_CONFIG, labels=stated_labels({"sut": run.value(r"SUT name\s*: (.*)")}))
    benchmark = Result(verdict[0], where, scenario, None, "", parameters=stated_parameters(size), failure=failure)
    others = [figure for figure in figures if figure.metric not in headlines]
    # A server completes what it is sent, so a slower one shows only in its latency at that load.
    tails = [figure for figure in others if scenario == "Server" and figure.metric.startswith("99_percentile")]
    at_load = benchmark._replace(parameters=stated_parameters({"target_qps": run.value(r"target_qps : (\S+)")}))
    kept = [figure for figure in others if figure not in tails]
    return results_of(benchmark, headlines.values(), kept) + results_of(at_load, tails)


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    return runs_in_log(content, notes, _START, _summary)


MLPERF = of_logs("MLPerf's LoadGen", results_reader("mlperf_summary", 2, prints(_START), _results))
