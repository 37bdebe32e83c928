"""Reads the result files of airspeed velocity (asv). Each is a source of its own, so a new commit costs one file."""

import itertools
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal
from hwassets.base.readers import Notes
from hwassets.base.values import number_or_none, to_count, to_float, to_name, to_text
from hwassets.results.readers.documents import Document, as_list, as_object, has_keys, stated_name
from hwassets.results.rows import Result, Run, results_reader

_UNITS = {"time": "s", "timeraw": "s", "mem": "B", "peakmem": "B"}
_KIND = re.compile(r"((?i:timeraw|time|mem|peakmem))(?:_|[A-Z])")
_OLD_START = re.compile(r'\s*\{\s*"results":\s*\{')
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")
_DESCRIPTIONS = {"machine.json": ("machine",), "benchmarks.json": ("code",)}


def _columns(entry: Any, names: list[Any]) -> dict[str, Any]:
    """Format 2 lists a benchmark's columns in order. Format 1 names them, or gives only the value."""
    if names:
        return dict(zip(map(to_text, names), as_list(entry), strict=False))
    fields = entry if isinstance(entry, dict) else {"result": entry}
    stats = [as_object(one) for one in as_list(fields.get("stats"))]
    result = fields.get("result")
    return {
        "result": result if result is None or isinstance(result, list) else [result],
        "params": fields.get("params"),
        **{f"stats_{key}": [one.get(key) for one in stats] for key in ("q_25", "q_75", "repeat")},
    }


def _benchmark(line: int | None, name: str, columns: dict[str, Any], run: Run) -> Iterator[Result]:
    choices = [[_ADDRESS.sub(">", to_text(one)) for one in as_list(axis)] for axis in as_list(columns.get("params"))]
    count, values = math.prod(map(len, choices)), columns.get("result")
    if count > 100_000 or (values is not None and len(as_list(values)) != count):
        raise BadRecord(f"{name} has not one value for each choice of its parameters")
    kind = _KIND.match(name.rpartition(".")[2])

    def cell(column: str, index: int) -> float | None:
        return number_or_none(next(iter(as_list(columns.get(column))[index : index + 1]), None))

    for index, choice in enumerate(itertools.product(*choices)):
        value = None if values is None or values[index] is None else to_float(values[index], name)
        if value is None or not math.isnan(value):  # NaN is a benchmark that skipped itself
            yield Result(
                line,
                run,
                to_name(f"{name}({', '.join(choice)})" if choice else name, "a benchmark's name"),
                value,
                _UNITS[kind[1].lower()] if kind else "",
                failure="asv marks it as failed" if value is None else None,
                n_repeats=to_count(cell("stats_repeat", index) or 0, "its repeats") or None,
                quartiles=(cell("stats_q_25", index), cell("stats_q_75", index)),
                version=stated_name(columns.get("version")),
            )


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = Document(content)
    fields = document.fields
    try:
        commit = to_name(fields.get("commit_hash"), "commit_hash")
        # asv measures commits in any order, so the commit's time is what puts a series in order.
        when = datetime.fromtimestamp(to_count(fields.get("date"), "date") / 1000, UTC).replace(tzinfo=None)
    except (ValueError, OverflowError) as error:
        raise Refusal(f"it is a damaged result file of asv: {error}") from error
    machine, environment = as_object(fields.get("params")).get("machine"), fields.get("env_name")
    run = Run(stated_name(machine), stated_name(environment), commit, when, labels=(("commit", commit),))
    names, entries = as_list(fields.get("result_columns")), as_object(fields.get("results"))
    return document.results(
        entries.items(), list(entries), notes, lambda at, item: _benchmark(at, item[0], _columns(item[1], names), run)
    )


def _recognise(content: Content) -> bool:
    """Format 1 puts `results` first, and the commit may lie past the head."""
    if has_keys(content, "commit_hash", "results", "params"):
        return True
    return bool(_OLD_START.match(content.text_head)) and any(b'"commit_hash"' in block for block in content.blocks())


def _is_description(content: Content, name: str) -> bool:
    return name in _DESCRIPTIONS and has_keys(content, *_DESCRIPTIONS[name], "version") and not _recognise(content)


def descriptions(folder: Path) -> Iterator[Path]:
    """Yields asv's machine.json and benchmarks.json, which hold no results."""
    for name in _DESCRIPTIONS:
        with suppress(Refusal):
            if (folder / name).is_file() and _is_description(Content(folder / name), name):
                yield folder / name


def name_description(content: Content) -> str | None:
    if _is_description(content, Path(content.name).name):
        return "it is a description that asv keeps beside its results, and holds none; ingest its folder instead"
    return None


ASV = results_reader("asv_results", 3, _recognise, _results)
