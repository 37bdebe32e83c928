"""Reads the result files of airspeed velocity (asv). Each is a source of its own, so a new commit costs one file.

The units of `track_` benchmarks are only in benchmarks.json, which is a source too. `measurements` joins the two.
"""

import itertools
import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.json_records import as_list, as_object, has_keys
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import number_or_none, to_count, to_float, to_name, to_text
from hwassets.output.printing import listed
from hwassets.results.readers.documents import Document
from hwassets.results.readers.stated import stated_labels, stated_name, time_label
from hwassets.results.rows import Result, results_reader
from hwassets.results.runs import Run
from hwassets.results.tables import ASV_UNITS
from hwassets.results.units import figure_of, unit_of

_UNITS = {"time": "s", "timeraw": "s", "mem": "B", "peakmem": "B"}
_KIND = re.compile(r"((?i:timeraw|time|mem|peakmem))(?:_|[A-Z])")
_TRACKED = re.compile(rb'"name":\s*"(?:[^"\n]*\.)?[tT]rack[^".\n]*"')
_DEFAULT_UNIT = "unit"
_NAMED_BENCHMARKS = 5
_OLD_START = re.compile(r'\s*\{\s*"results":\s*\{')
_ADDRESS = re.compile(r" at 0x[0-9a-f]+>")
_DESCRIPTIONS = {"machine.json": ("machine",), "benchmarks.json": ("code",)}


def _columns(document: dict[str, Any], name: str, entry: Any) -> dict[str, Any]:
    """Format 2 lists a benchmark's columns in order. Format 1 names them, or gives only the value."""
    if names := as_list(document.get("result_columns")):
        return dict(zip(map(to_text, names), as_list(entry), strict=False))
    fields = entry if isinstance(entry, dict) else {"result": entry}
    stats = [as_object(one) for one in as_list(fields.get("stats"))]
    result = fields.get("result")
    return {
        "result": result if result is None or isinstance(result, list) else [result],
        "params": fields.get("params"),
        "version": as_object(document.get("benchmark_version")).get(name),
        "started_at": as_object(document.get("started_at")).get(name),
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
                is_watched=kind is not None,
                n_repeats=to_count(cell("stats_repeat", index) or 0, "its repeats") or None,
                quartiles=(cell("stats_q_25", index), cell("stats_q_75", index)),
                version=stated_name(columns.get("version")),
            )


def _time(milliseconds: object, what: str) -> datetime:
    return datetime.fromtimestamp(to_count(milliseconds, what) / 1000, UTC).replace(tzinfo=None)


def _latest_start(benchmarks: Iterable[dict[str, Any]]) -> str | None:
    with suppress(ValueError, OverflowError):
        latest = max(filter(None, (number_or_none(columns.get("started_at")) for columns in benchmarks)))
        return time_label(_time(latest, "started_at"))
    return None


def _results(content: Content, notes: Notes) -> Iterator[Result]:
    document = Document(content)
    fields = document.fields
    try:
        commit = to_name(fields.get("commit_hash"), "commit_hash")
        # asv measures commits in any order, so the commit's time is what puts a series in order.
        when = _time(fields.get("date"), "date")
    except (ValueError, OverflowError) as error:
        raise Refusal(f"it is a damaged result file of asv: {error}") from error
    entries = {name: _columns(fields, name, entry) for name, entry in as_object(fields.get("results")).items()}
    params = as_object(fields.get("params"))  # the machine's description, and the versions of Python and libraries
    said = {"host" if key == "machine" else key: value for key, value in params.items()}
    labels = stated_labels(said | {"commit": commit, "started_at": _latest_start(entries.values())})
    run = Run(stated_name(params.get("machine")), stated_name(fields.get("env_name")), commit, when, labels=labels)
    return document.results(entries, list(entries), notes, lambda at, name: _benchmark(at, name, entries[name], run))


def _unit_row(name: str, description: dict[str, Any]) -> dict[str, object]:
    stated = stated_name(description.get("unit")) or _DEFAULT_UNIT
    unit, figure = unit_of(stated), figure_of(stated)
    row: dict[str, object] = {"benchmark": to_text(name), "benchmark_version": stated_name(description.get("version"))}
    row |= {"stated_unit": stated, "unit": unit.base, "scale": unit.convert(1), "metric": figure.metric}
    # asv takes lower as better for all, even for a rate. So neither asv nor the unit is believed alone.
    return row | ({"better": "lower", "quantity": figure.quantity} if figure.better == "lower" else {})


def _read_units(content: Content, notes: Notes) -> Iterator[Batch]:
    described = {name: one for name, one in Document(content).fields.items() if isinstance(one, dict)}
    rows = [_unit_row(name, one) for name, one in described.items() if not _KIND.match(name.rpartition(".")[2])]
    if unjudged := [excerpt(row["benchmark"]) for row in rows if "better" not in row]:
        notes.warn(
            f"{len(unjudged):,} of its track_ benchmarks are not judged, since their unit is not one where lower is "
            f"better, such as seconds or bytes: {listed(unjudged, _NAMED_BENCHMARKS)}"
        )
    yield ASV_UNITS.batch(rows)


def _recognise(content: Content) -> bool:
    """Format 1 puts `results` first, and the commit may lie past the head."""
    if has_keys("commit_hash", "results", "params")(content):
        return True
    return bool(_OLD_START.match(content.text_head)) and any(b'"commit_hash"' in block for block in content.blocks())


def _has_units(content: Content) -> bool:
    """Whether it is a benchmarks.json that describes a track_ benchmark."""
    return has_keys("code", "param_names")(content) and any(map(_TRACKED.search, content.text_blocks()))


def _is_description(content: Content, name: str) -> bool:
    is_like_one = name in _DESCRIPTIONS and has_keys(*_DESCRIPTIONS[name], "version")(content)
    return is_like_one and not _recognise(content) and not _has_units(content)


def descriptions(folder: Path) -> Iterator[Path]:
    """Yields asv's machine.json, and a benchmarks.json that adds nothing to the results."""
    for name in _DESCRIPTIONS:
        with suppress(Refusal):
            if (folder / name).is_file() and _is_description(Content(folder / name), name):
                yield folder / name


def name_description(content: Content) -> str | None:
    if _is_description(content, Path(content.name).name):
        return "it is a description that asv keeps beside its results, and holds none; ingest its folder instead"
    return None


ASV = results_reader("asv_results", 4, _recognise, _results)
ASV_DESCRIPTION = Reader("asv_benchmarks", 2, (ASV_UNITS,), _has_units, _read_units, by_structure=True)
