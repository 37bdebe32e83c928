"""Reads the JSON that pytest-benchmark saves."""

from collections.abc import Iterator
from typing import Any

from hwassets.base.content import Content
from hwassets.base.readers import Notes
from hwassets.base.values import number_or_none, to_count, to_float, to_name
from hwassets.results.readers.documents import (
    MOST_REPEATS,
    Document,
    as_list,
    as_object,
    has_keys,
    stated_name,
    stated_time,
)
from hwassets.results.readers.plain_table import labels_of
from hwassets.results.rows import Result, Run, results_reader


def _benchmark(line: int | None, fields: dict[str, Any], run: Run) -> list[Result]:
    stats = as_object(fields.get("stats"))
    # Its name holds the ids of its parameters, whose values may be objects' addresses.
    result = Result(line, run, to_name(fields.get("fullname"), "fullname"), None, "s")
    if 0 < len(rounds := as_list(stats.get("data"))) <= MOST_REPEATS:
        return [result._replace(value=to_float(seconds, "a round's time")) for seconds in rounds]
    return [
        result._replace(
            value=to_float(stats.get("median"), "median"),
            n_repeats=to_count(stats.get("rounds"), "rounds"),
            quartiles=(number_or_none(stats.get("q1")), number_or_none(stats.get("q3"))),
        )
    ]


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = Document(content)
    machine, commit = (as_object(document.fields.get(key)) for key in ("machine_info", "commit_info"))
    said = {"commit": stated_name(commit.get("id")), "branch": stated_name(commit.get("branch"))}
    labels = labels_of(
        said
        | {"branch": None if said["branch"] == "(detached head)" else said["branch"]}
        | {"dirty": "true" if commit.get("dirty") else None, "python": stated_name(machine.get("python_version"))}
    )
    when = stated_time(document.fields.get("datetime"), notes)
    run = Run(stated_name(machine.get("node")), measured_at=when, labels=labels)
    benchmarks = as_list(document.fields.get("benchmarks"))
    keys = ["fullname"] * len(benchmarks)
    return document.results(benchmarks, keys, notes, lambda line, item: _benchmark(line, as_object(item), run))


def _recognise(content: Content) -> bool:
    return has_keys(content, "machine_info", "commit_info", "benchmarks")


PYTEST_BENCHMARK = results_reader("pytest_benchmark_json", 2, _recognise, _results)
