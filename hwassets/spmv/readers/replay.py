"""Reads a recorded NVML trace: a folder with trace.csv, and runs.json for its loops' windows."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.delimited import Row, read_rows
from hwassets.base.errors import BadRecord, Refusal
from hwassets.base.json_records import load_json
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.values import tidy_name, to_count, to_float, to_name
from hwassets.host.meters import AVERAGED_DOMAIN, INSTANT_DOMAIN
from hwassets.host.meters.energy import Loop, Trace, energy_columns, sample_rows
from hwassets.spmv.figures import completed
from hwassets.spmv.tables import POWER_SAMPLES, SPMV_RECORDS

H200 = Path(__file__).parents[1] / "h200"
"""Four loops of a real trace, for the demo."""
_FILES = ("runs.json", "trace.csv")
_SENSORS = {
    "energy_counter_mj": ("gpu", True, 0),
    "power_instant_mw": (INSTANT_DOMAIN, False, 0),
    "power_avg_mw": (AVERAGED_DOMAIN, False, 1),
}


def _traces(path: Path, notes: Notes) -> list[Trace]:
    traces = [Trace(domain, column, counts, window) for column, (domain, counts, window) in _SENSORS.items()]

    def add(row: Row) -> None:
        time, *values = (row.number(column) for column in ("t_s", *_SENSORS))
        if time is None or not all(0 <= value < 1e18 for value in (time, *values) if value is not None):
            raise BadRecord("trace.csv: the time is missing, or a value is negative or not finite")
        for trace, value in zip(traces, values, strict=True):
            if value is not None:
                if trace.times and (time <= trace.times[-1] or (trace.counts and value / 1000 < trace.values[-1])):
                    raise Refusal(f"trace.csv, line {row.line}: the time or the counter goes back")
                trace.add(time, value / 1000)

    list(read_rows(Content(path), ("t_s",), notes, add, _SENSORS))
    if not any(trace.times for trace in traces):
        raise Refusal(f"trace.csv has no reading of {', '.join(_SENSORS)}")
    return [trace for trace in traces if trace.times]


def _loop(run: dict[str, Any]) -> Loop:
    pairs = [run.get(key) for key in ("idle_before_s", "work_s", "idle_after_s")]
    edges = [
        to_float(edge, "a window's edge")
        for pair in pairs
        if isinstance(pair, list) and len(pair) == 2
        for edge in pair
    ]
    if len(edges) != 6 or not all(a <= b < 1e18 for a, b in itertools.pairwise([0, *edges])) or edges[2] == edges[3]:
        raise BadRecord("idle_before_s, work_s and idle_after_s are not three windows in order")
    return Loop(*zip(edges[::2], edges[1::2], strict=True))


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    stated, traces = load_json(Content(content.path / _FILES[0])), _traces(content.path / _FILES[1], notes)
    if not isinstance(stated, dict) or not isinstance(stated.get("runs"), list):
        raise Refusal("runs.json has no list of `runs`")
    for number, run in enumerate(stated["runs"]):
        try:
            if not isinstance(run, dict):
                raise BadRecord("it is not an object")
            loop, device = _loop(run), tidy_name(to_name(stated.get("device"), "device"))
            row: dict[str, Any] = {key: to_name(run.get(key), key) for key in ("matrix", "format")}
            counts = {"n_rows": "rows", "stored": "nnz", "iterations": "iterations"}
            row |= {name: to_count(run.get(key), key) for name, key in counts.items()}
            row["dtype"] = to_name(stated["dtype"], "dtype") if "dtype" in stated else None
            if not row["iterations"]:
                raise BadRecord("iterations is 0")
        except BadRecord as error:
            notes.problem(None, f"runs.json, run {number}: {error}")
            continue
        row |= {"device": device, "hardware": device, "backend": "torch" if "torch" in stated else None, "repeats": 1}
        row = completed(row | {"time_s": loop.seconds, "meter": "nvml"} | energy_columns(traces, [loop], loop))
        yield SPMV_RECORDS.batch([row])
        samples = sample_rows(traces, [loop], device=device, config=row["config"], meter="nvml")
        yield POWER_SAMPLES.batch(samples)


def _bundles(folder: Path) -> list[Bundle]:
    members = tuple(folder / name for name in _FILES)
    return [Bundle(folder, members)] if all(path.is_file() for path in members) else []


TRACE = Reader(
    "power_trace", 2, (SPMV_RECORDS, POWER_SAMPLES), lambda content: bool(_bundles(content.path)), _read, _bundles
)
