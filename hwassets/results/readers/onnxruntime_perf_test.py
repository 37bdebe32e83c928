"""Reads what onnxruntime_perf_test prints. It does not name the model."""

import itertools
from collections.abc import Iterator

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord
from hwassets.base.printed import Section, of_logs, prints, sections
from hwassets.base.readers import Notes
from hwassets.base.tables import UNNAMED_CONFIG
from hwassets.base.values import to_count
from hwassets.results.readers.stated import Figure, numbered, results_of, snake_case
from hwassets.results.rows import Result, results_reader
from hwassets.results.runs import Run

_START = r"Session creation time cost:"
_LINE = r"([A-Z][\w ]+?)(?: time cost(?: total)?| is)?[: ]\s*(\d[\d.e+-]*) ?(s|sec|ms|%|bytes)?$"
_MEAN, _RATE = "average_inference", "number_of_inferences_per_second"


def _run(run: Section, name: str) -> list[Result]:
    figures: dict[str, Figure] = {}
    for line, found in run.all(_LINE):
        key = snake_case(found[1])
        figures.setdefault(key, Figure(key, found[2], "inferences/s" if key == _RATE else found[3] or "", line))
    figures = {key: figure for key, figure in figures.items() if figure.unit or key == "total_inference_requests"}
    if _MEAN not in figures or "total_inference_requests" not in figures:
        raise BadRecord("the run that starts here has no average time")
    repeats = to_count(figures.pop("total_inference_requests").value, "its number of requests")
    benchmark = Result(run.line, Run(config=UNNAMED_CONFIG), name, None, "", n_repeats=repeats)
    return results_of(benchmark, [figures.pop(_MEAN)._replace(metric="time")], figures.values())


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    advice = "give each model's run a file of its own"
    names = (numbered("onnxruntime_perf_test", place, notes, advice) for place in itertools.count(1))
    return sections(content, notes, _START, lambda run: _run(run, next(names)))


ONNXRUNTIME_PERF_TEST = of_logs(
    "onnxruntime_perf_test", results_reader("onnxruntime_perf_test", 2, prints(_START), _results)
)
