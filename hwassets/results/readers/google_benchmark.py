"""Reads Google Benchmark's JSON. The tool writes it as it goes, so a run that crashed gives what it had measured."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from hwassets.base.content import Content
from hwassets.base.errors import excerpt
from hwassets.base.json_records import JsonText
from hwassets.base.readers import Notes
from hwassets.base.values import to_count, to_float, to_name, to_text
from hwassets.results.readers.documents import as_object, has_keys, numbered, stated_labels, stated_name, stated_time
from hwassets.results.rows import Result, results_reader
from hwassets.results.runs import Run

_RATES = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
_BOOKKEEPING = {"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads", "iterations"}
_OLD_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")
_REPEATS = re.compile(r"/repeats:\d+")
_NO_LABELS = ("date", "executable", "host_name", "json_schema_version")


class _Entry(NamedTuple):
    aggregate: str | None
    """median, mean or skipped; None for a repeat."""
    results: list[Result]
    instance: tuple[int, int]
    """Orders the benchmarks of one name, which the file may list in a random order. It differs between files."""


def _entry(line: int, fields: dict[str, Any], run: Run, seen: Counter[tuple[object, ...]]) -> _Entry | None:
    aggregate, results = _figures(line, fields, run)
    if not results:
        return None
    if "family_index" in fields:
        family, member = (to_count(fields.get(key, 0), key) for key in ("family_index", "per_family_instance_index"))
        return _Entry(aggregate, results, (family, member))
    # In an older file, the next benchmark of a name starts where a repeat's index or an aggregate comes again.
    key = results[0].benchmark, aggregate, to_text(fields.get("repetition_index"))
    seen[key] += "repetitions" in fields
    return _Entry(aggregate, results, (seen[key], 0))


def _figures(line: int, fields: dict[str, Any], run: Run) -> tuple[str | None, list[Result]]:
    """Returns the name of the aggregate that the entry is, if any, and its results."""
    name, aggregate = to_name(fields.get("run_name", fields.get("name")), "name"), fields.get("aggregate_name")
    if "run_type" not in fields and (old := _OLD_AGGREGATE.fullmatch(name)):
        name, aggregate = old[1], old[2]
    if aggregate not in (None, "mean", "median"):
        return aggregate, []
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


def _run(context: dict[str, Any], notes: Notes) -> Run:
    host = stated_name(context.get("host_name"))
    program = stated_name(re.split(r"[\\/]", to_text(context.get("executable") or ""))[-1])
    labels = stated_labels({"host": host} | {key: value for key, value in context.items() if key not in _NO_LABELS})
    return Run(host, program, measured_at=stated_time(context.get("date"), notes), labels=labels)


def _benchmark(name: str, entries: list[_Entry], notes: Notes) -> Iterator[Result]:
    kinds = {entry.aggregate for entry in entries}
    if "skipped" in kinds:
        notes.warn(f"{excerpt(name)} was skipped, and has no row")
    # An aggregate stands in for repeats that the file leaves out.
    best = next((kind for kind in (None, "median", "mean") if kind in kinds), "")
    return (result._replace(benchmark=name) for entry in entries if entry.aggregate == best for result in entry.results)


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = JsonText(content)
    run = _run(as_object(document.value("context")), notes)
    span = document.find("benchmarks") or 0, len(document.text)
    seen: Counter[tuple[object, ...]] = Counter()
    by_name: defaultdict[str, dict[tuple[int, int], list[_Entry]]] = defaultdict(dict)
    for entry in document.records(("name",), notes, lambda line, fields: _entry(line, fields, run, seen), span):
        if entry:
            by_name[entry.results[0].benchmark].setdefault(entry.instance, []).append(entry)
    document.check_whole(notes)
    for name, instances in by_name.items():
        for place, instance in enumerate(sorted(instances), 1):
            yield from _benchmark(numbered(name, place, notes, "give each its own name"), instances[instance], notes)


def _recognise(content: Content) -> bool:
    return has_keys(content, "context", "num_cpus", "benchmarks")


GOOGLE_BENCHMARK = results_reader("google_benchmark_json", 3, _recognise, _results)
