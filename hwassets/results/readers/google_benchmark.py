"""Reads Google Benchmark's JSON. The tool writes it as it goes, so a run that crashed gives what it had measured."""

import re
from collections.abc import Iterator
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import excerpt
from hwassets.base.json_records import JsonText
from hwassets.base.readers import Notes
from hwassets.base.values import to_count, to_float, to_name, to_text
from hwassets.results.readers.documents import as_object, has_keys, stated_name, stated_time
from hwassets.results.readers.plain_table import labels_of
from hwassets.results.rows import Result, Run, results_reader

_RATES = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}
_OLD_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_REPEATS = re.compile(r"/repeats:\d+")


def _entry(line: int, fields: dict[str, Any], run: Run) -> tuple[str | None, list[Result]]:
    """Returns the name of the aggregate that the entry is, if any, and its results."""
    name, aggregate = to_name(fields.get("run_name", fields.get("name")), "name"), fields.get("aggregate_name")
    if "run_type" not in fields and (old := _OLD_AGGREGATE.fullmatch(name)):
        name, aggregate = old[1], old[2]
    if aggregate not in (None, "mean", "median"):
        return "other", []
    unit = to_name(fields.get("time_unit", "ns"), "time_unit")
    repeats = to_count(fields.get("repetitions", 0), "repetitions") or None if aggregate else None
    result = Result(line, run, _REPEATS.sub("", name), None, unit, "real_time", n_repeats=repeats)
    if fields.get("skipped"):
        return "skipped", [result]
    if fields.get("error_occurred"):
        return None, [result._replace(failure=to_text(fields.get("error_message") or "it reported an error")[:500])]
    times = {key: to_float(fields.get(key), key) for key in ("real_time", "cpu_time")}
    counters = {key: value for key, value in fields.items() if type(value) in (int, float) and key not in _BOOKKEEPING}
    return aggregate, [
        result._replace(
            value=to_float(value, key),
            unit=unit if key in times else _RATES.get(key, ""),
            metric=to_name(key, "a counter's name"),
            is_watched=key == "real_time",
        )
        for key, value in (counters | times).items()
    ]


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = JsonText(content)
    context = as_object(document.value("context"))
    labels = labels_of({key: stated_name(context.get(key)) for key in ("commit", "branch")})
    run = Run(stated_name(context.get("host_name")), None, None, stated_time(context.get("date"), notes), None, labels)
    span = document.find("benchmarks") or 0, len(document.text)
    entries = list(document.records(("name",), notes, lambda line, fields: _entry(line, fields, run), span))
    document.check_whole(notes)
    kinds = {(results[0].benchmark, aggregate) for aggregate, results in entries if results}
    for aggregate, results in entries:
        name = results[0].benchmark if results else ""
        # An aggregate stands in for repeats that the file leaves out.
        best = next((kind for kind in (None, "median", "mean") if (name, kind) in kinds), "")
        if aggregate == "skipped":
            notes.warn(f"{excerpt(name)} was skipped, and has no row")
        elif aggregate == best:
            yield from results


def _recognise(content: Content) -> bool:
    return has_keys(content, "context", "num_cpus", "benchmarks")


GOOGLE_BENCHMARK = results_reader("google_benchmark_json", 2, _recognise, _results)
