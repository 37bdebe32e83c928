"""Reads and writes summary.json, the result of upstream's validation script, in all three of its layouts."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal
from hwassets.base.json_records import load_json, starts_like_json
from hwassets.base.origins import derived_origin
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.values import finite_or_none, number_or_none, to_bool, to_count, to_float, to_name
from hwassets.models.running.variants import caveat_on, unavailable_on
from hwassets.models.tables import ONNX_VALIDATION

_TREE, _FILE = "onnx_validation", "summary.json"
_MAE_FP32, _MAE_FP16 = 1e-4, 1e-2
"""A summary has no outputs to compare, so its mean absolute errors are all that it can be judged by."""

Row = dict[str, Any]


def to_summary(rows: Sequence[Row], system: Mapping[str, object]) -> dict[str, object]:
    """Lays rows out as upstream's latest summary.json. Variants that could not run are listed apart."""
    ran = [row for row in rows if row["event"] is not None]
    scenarios: dict[str, list[Row]] = {row["variant"]: [] for row in ran}
    for row in ran:
        entry = {"event_idx": row["event"], "size": row["size"], "runtime": None, "oom": row["status"] == "oom"}
        if row["status"] == "ok":
            memory = row.get("gpu_memory_mib") if row["runs_on"] == "cuda" else row["peak_memory_mib"]
            mae = 1e6 if row.get("n_nonfinite") else row.get("mae")  # upstream's value for a non-finite difference
            entry |= {"runtime": row["runtime_ms"] / 1000, "mae": mae, "memory_max": memory}
        scenarios[row["variant"]].append(entry)
    sizes = dict(sorted((row["event"], row["size"]) for row in ran))
    return {
        "num_processed_events": len(sizes),
        "event_size_distribution": list(sizes.values()),
        **{key: rows[0].get(key) for key in ("train_loss", "valid_loss", "origin")},
        "system": dict(system),
        "scenarios": scenarios,
        "unavailable": {row["variant"]: row["reason"] for row in rows if row["event"] is None},
    }


def _loss(value: Any) -> float | None:
    return number_or_none(value[-1] if isinstance(value, list) and value else value)


def _event(entry: Any, variant: str, runs_on: str | None) -> Row:
    if not isinstance(entry, dict):
        raise BadRecord("it is not an object")
    runtime, mae, memory = (
        None if entry.get(k) is None else to_float(entry[k], k) for k in ("runtime", "mae", "memory_max")
    )
    row: Row = {"event": to_count(entry.get("event_idx"), "event_idx"), "size": to_count(entry.get("size"), "size")}
    row |= {"variant": variant, "mae": finite_or_none(mae), "reported_memory_mib": finite_or_none(memory)}
    row["tolerance"] = _MAE_FP16 if "16" in variant else _MAE_FP32
    if mislabelled := unavailable_on(variant, runs_on):
        return row | {"status": "unavailable", "reason": f"its time is left out, since {mislabelled}"}
    if to_bool(entry.get("oom", False), "oom"):
        return row | {"status": "oom", "reason": "out of memory"}
    if runtime is None or not 0 < runtime < float("inf") or (mae is not None and row["mae"] is None):
        return row | {
            "status": "failed",
            "reason": "the file has no usable time for it, or an error that is not finite",
        }
    return row | {"status": "ok", "reason": caveat_on(variant, runs_on), "runtime_ms": 1000 * runtime, "repeats": 1}


def _rows(content: Content, notes: Notes, label: str = "") -> Iterator[Row]:
    summary, parts = load_json(content), PurePath(content.name).parts
    scenarios = summary.get("scenarios") if isinstance(summary, dict) else None
    if not isinstance(scenarios, dict) or not all(isinstance(entries, list) for entries in scenarios.values()):
        raise Refusal("it has no `scenarios` with a list of events for each variant")
    system = summary["system"] if isinstance(summary.get("system"), dict) else {}
    placed = parts[-3] if parts[-4:-3] == (_TREE,) else None
    stated = str(system.get("device") or "").strip().lower().partition(":")[0]
    runs_on = next((name for name in (stated, placed) if name in ("cpu", "cuda")), None)
    if stated and not runs_on:
        notes.warn(f"{label}its device, {stated!r:.40}, is neither cpu nor cuda")
    hardware = system.get("gpu" if runs_on == "cuda" else "cpu") if runs_on else None  # it names a GPU on a CPU run too
    if hardware == "Unknown GPU":
        notes.warn(f"{label}cuda was requested on a host with no GPU, so it is taken as a CPU run")
        runs_on, placed, hardware = "cpu", None, system.get("cpu")
    named_by_folder = len(parts) > 1 and parts[-1].startswith(_FILE) and parts[-2] != "inbox"
    shared = {
        "device": placed or runs_on,
        "config": parts[-2] if named_by_folder else parts[-1].partition(".json")[0],
        "runs_on": runs_on,
        "hardware": None if hardware is None else str(hardware),
        "threads": system.get("num_threads") if system.get("num_threads") in range(1, 4097) else None,
        "origin": derived_origin(None, summary.get("origin")),
    } | {key: _loss(summary.get(key)) for key in ("train_loss", "valid_loss")}
    for variant, entries in scenarios.items():
        for index, entry in enumerate(entries):
            try:
                yield shared | _event(entry, to_name(variant, "its name"), runs_on)
            except BadRecord as error:
                notes.problem(None, f"{label}entry {index} of {variant}: {error}")


def _read_file(content: Content, notes: Notes) -> Iterator[Batch]:
    yield ONNX_VALIDATION.batch(_rows(content, notes))


def _summaries(folder: Path) -> list[Path]:
    return sorted(folder.glob(f"*/*/{_FILE}"))


def _read_tree(content: Content, notes: Notes) -> Iterator[Batch]:
    for path in _summaries(content.path):
        name = path.relative_to(content.path).as_posix()
        try:
            yield ONNX_VALIDATION.batch(_rows(Content(path, f"{_TREE}/{name}"), notes, f"{name}: "))
        except Refusal as error:
            notes.problem(None, f"{name}: {error}")


def _trees(folder: Path) -> list[Bundle]:
    """Takes a whole tree of summaries as one source, so that each device in it keeps its own name."""
    members = _summaries(folder) if folder.name == _TREE else []
    return [Bundle(folder, tuple(members))] if members else []


def validation_clutter(folder: Path) -> list[Path]:
    """The plots beside upstream's results."""
    if (folder / _FILE).is_file():
        return [*folder.glob("*.pdf"), *folder.glob("*.png")]
    return [folder / "plots"] if folder.parent.name == _TREE else []


def _recognise(content: Content) -> bool:
    return starts_like_json(content) and any(
        key in content.text_head for key in ('"num_processed_events"', '"scenarios"')
    )


SUMMARY = Reader("validation_summary", 2, (ONNX_VALIDATION,), _recognise, _read_file)
SUMMARY_TREE = Reader(
    "validation_tree", 1, (ONNX_VALIDATION,), lambda content: bool(_summaries(content.path)), _read_tree, _trees
)
