"""JSON records under upstream's keys: those of its driver, whose faults are repaired, and our own."""

import math
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.json_records import JsonText, starts_like_json
from hwassets.base.origins import derived_origin
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.release import __version__
from hwassets.base.tables import Type
from hwassets.base.values import tidy_name, to_bool, to_count, to_float, to_name, to_text, to_time
from hwassets.host.meters.energy import MOST_WATTS
from hwassets.spmv.figures import Row, completed
from hwassets.spmv.readers.matrix_files import matrix_name
from hwassets.spmv.tables import SPMV_RECORDS

_FIGURES = ("TIME_S", "TIME_S_1KI", "J", "W", "W_D", "J_D", "J_1KI", "W_1KI", "W_D_1KI", "J_D_1KI")
_RENAMED = {"threads": "CORES", "format": "MATRIX_FORMAT", "stored": "MATRIX_NNZ", "n_rows": "MATRIX_ROWS"}
_OURS = (
    *("matrix", "backend", "dtype", "n_cols", "bytes_per_spmv", "fits_in_cache", "repeats", "time_spread"),
    *("max_error", "hardware", "affinity", "other_busy_cores", "matrix_origin", "caveat", "measured_at", "idle_w"),
    *("meter", "domain", "energy_reason", "energy_spread", "dynamic_energy_uncertainty_j", "other_energy_j"),
    *("sampler_affinity", "labels"),
)
_MARK = "HWASSETS_VERSION"
_TYPES = {column.name: column.type for column in SPMV_RECORDS.columns}
_CONVERT: dict[Type, Any] = {Type.TEXT: to_name, Type.INT: to_count, Type.BOOL: to_bool, Type.TIME: to_time}
_X86_START_UP = "the x86 meter's figure may include the start of the process and the loading of the matrix"


def to_record(row: Row, cpu: str, baseline: tuple[float, float] | None, **more: object) -> dict[str, object]:
    """Lays a row out as a JSON record. `baseline` is the idle time and the delay, if power was measured."""
    count = row["iterations"]
    record = {"CPU": cpu, "ITERATIONS": count} | {key: row[name] for name, key in _RENAMED.items()} | more
    record |= {
        "MATRIX_SHAPE": [row["n_rows"], row["n_cols"]],
        "MATRIX_DENSITY": row["stored"] / row["n_rows"] / row["n_cols"],
    }
    record |= {"TIME_S": row["time_s"], "TIME_S_1KI": row["time_per_spmv_ms"]}
    if baseline:
        above = row["dynamic_energy_j"]
        amounts = {"J": row.get("energy_j"), "W": row["power_w"], "W_D": above and above / row["time_s"], "J_D": above}
        record |= dict(zip(("BASELINE_TIME_S", "BASELINE_DELAY_S"), baseline, strict=True)) | amounts
        record |= {f"{key}_1KI": amount and 1000 * amount / count for key, amount in amounts.items()}
    ours = {name.upper(): row[name] for name in _OURS if row.get(name) is not None}
    plain = {key: f"{value.isoformat()}Z" if isinstance(value, datetime) else value for key, value in ours.items()}
    return record | plain | {_MARK: __version__}


def _number(value: object, key: str) -> float:
    if not abs(number := to_float(value, key)) < 1e30:
        raise BadRecord(f"{key} is {number}")
    return number


def _cell(name: str, key: str, value: Any) -> Any:
    if _TYPES[name] not in (Type.FLOAT_MAP, Type.TEXT_MAP):
        return _CONVERT.get(_TYPES[name], _number)(value, key)
    if not isinstance(value, dict):
        raise BadRecord(f"{key} is {excerpt(value)}, not an object")
    convert = _number if _TYPES[name] is Type.FLOAT_MAP else to_name
    return {to_name(part, key): convert(item, key) for part, item in value.items()}


def _row(line: int, fields: dict[str, Any]) -> Row:
    fields = {key: value for key, value in fields.items() if value is not None}
    given = {key: _number(fields.pop(key), key) for key in _FIGURES if key in fields}
    row: Row = {"iterations": to_count(fields.pop("ITERATIONS", None), "ITERATIONS"), "time_s": given.get("TIME_S", 0)}
    if not (row["iterations"] and row["time_s"] > 0):
        raise BadRecord("ITERATIONS and TIME_S must both be above 0")
    for name, key in (_RENAMED | {name: name.upper() for name in _OURS if _MARK in fields}).items():
        if key in fields:
            row[name] = _cell(name, key, fields.pop(key))
    cpu = tidy_name(to_name(fields["CPU"], "CPU")) if "CPU" in fields else None
    row["device"] = tidy_name(
        to_name(fields.pop("DEVICE"), "DEVICE") if "DEVICE" in fields else row.get("hardware", cpu)
    )
    if _MARK in fields:
        row |= {"origin": "measured", "repaired": False, "energy_j": given.get("J")}
        row["caveats"] = [row.pop("caveat")] if "caveat" in row else []
        row |= _unless_impossible(row)
    else:
        row |= {"hardware": cpu, "original": given} | _matrix(fields, row) | _energy(given, fields, row, cpu or "")
    if origin := derived_origin(None, fields.get("ORIGIN")):
        row["origin"] = origin
    row["extra"] = {to_text(key): to_text(value) for key, value in fields.items()}
    return completed(row | {"format": row.get("format", "").lower() or None, "source_line": line})


def _unless_impossible(row: Row) -> Row:
    """Returns NULL energy columns for a record whose power no processor draws.

    A record may have taken a counter's restart for a wrap, or a sensor's error value for watts.
    """
    watts = max((row["energy_j"] or 0) / row["time_s"], row.get("idle_w") or 0)
    if watts <= MOST_WATTS:
        return {}
    unknown = ("energy_j", "idle_w", "energy_spread", "dynamic_energy_uncertainty_j", "other_energy_j")
    return dict.fromkeys(unknown) | {"energy_reason": f"its meter gave {watts:,.0f} W, which no processor draws"}


def _matrix(fields: dict[str, Any], row: Row) -> Row:
    shape = fields.get("MATRIX_SHAPE")
    sides = [to_count(side, "MATRIX_SHAPE") for side in shape] if isinstance(shape, list) and len(shape) == 2 else []
    found: Row = dict(zip(("n_rows", "n_cols"), sides, strict=False))
    if fields.get("MATRIX_FILE"):
        return found | {"matrix": matrix_name(to_name(fields["MATRIX_FILE"], "MATRIX_FILE"))}
    made_up = str(fields.get("MATRIX_TYPE")).lower() == "synthetic"
    sizes = [str(size) for size in ((row | found).get("n_rows"), row.get("stored")) if size]
    return found | {
        "matrix": "_".join(["synthetic" if made_up else "unnamed", *sizes]),
        "matrix_origin": "synthetic" if made_up else None,
    }


def _energy(given: dict[str, float], fields: dict[str, Any], row: Row, cpu: str) -> Row:
    """Repairs an old record's energy figures. docs/spmv.md lists the faults."""
    joules, watts, above = given.get("J", 0), given.get("W", 0), given.get("W_D")
    if joules <= 0 or watts <= 0:
        reason = "its J or W is not above 0" if "J" in given else "it was recorded without --power"
        return {"repaired": False, "energy_reason": reason}
    seconds, idle = joules / watts, None if above is None else watts - above  # TIME_S is of another run
    found: Row = {"meter": "upstream", "domain": "power.sh", "time_s": seconds, "energy_j": joules, "repaired": False}
    faulty = above is not None and math.isclose(
        given.get("J_D_1KI", math.inf), 1e6 * above / row["iterations"] ** 2, rel_tol=0.01
    )
    if idle is not None and idle < 0:
        raise BadRecord(f"its W_D, {above:g}, is above its W, {watts:g}, so idle power would be negative")
    if idle is None or not faulty:
        return found | {
            "idle_w": idle,
            "caveats": ["it is not as upstream's driver writes it, so it is taken as it is"],
        }
    caveats = []
    if re.search("altra|ampere", cpu, re.IGNORECASE):
        if seconds < 2:
            raise BadRecord(f"J / W is {seconds:.3g} s, but on Altra upstream's driver needs 2 s")
        found["energy_j"] = joules * seconds / (seconds - 1)
        caveats.append("a second of energy that upstream's rule lost is filled in at the mean power")
    elif re.search("epyc|xeon|amd|intel", cpu, re.IGNORECASE):
        caveats.append(_X86_START_UP + ("; the power run may have had one CPU" if "epyc" in cpu.lower() else ""))
    else:
        caveats.append("its CPU is not recognised; if it is an Altra, the energy lacks one second")
    samples = _number(fields.get("BASELINE_TIME_S", 0), "BASELINE_TIME_S")
    if samples < 2:
        caveats.append("without BASELINE_TIME_S its idle power cannot be repaired")
    if abs(seconds / row["time_s"] - 1) > 0.1:
        caveats.append(f"its power run took {seconds:.3g} s and its timed run {row['time_s']:.3g} s")
    return found | {
        "idle_w": idle * samples / (samples - 1) if samples >= 2 else None,
        "repaired": True,
        "caveats": caveats,
    }


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    document = JsonText(content, several=True)
    yield SPMV_RECORDS.batch(document.records(("CPU", "ITERATIONS", "TIME_S"), notes, _row))
    document.check_whole(notes)


def _recognise(content: Content) -> bool:
    return '"ITERATIONS"' in content.text_head and '"TIME_S"' in content.text_head and starts_like_json(content)


RECORDS = Reader("spmv_records", 4, (SPMV_RECORDS,), _recognise, _read)
