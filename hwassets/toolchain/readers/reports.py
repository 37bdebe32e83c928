"""Reads the toolchain's reports. A folder's JSON and HTML tell of one run, so they are one source."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.values import to_count, to_float, to_text
from hwassets.toolchain.readers.report_forms import LEGACY, Report, read_form
from hwassets.toolchain.tables import REPORT_NODES, REPORTS

_FILES = ("model_fx_report.html", "model_fx_report.json")
_CLUTTER = ("*_ioinfo.json", "fw_info.txt", "*.bie", "*.nef", "*.bin")
_NOTHING = ("", "nan", "none", "n/a")
_FIGURES = {
    "fps": ("fps", ""),
    "ITC(ms)": ("latency_ms", "ms"),
    "C(GOPs)": ("operations", ""),
    "RV(mb)": ("read_mb", ""),
    "WV(mb)": ("written_mb", ""),
}
_FIGURES |= {f"{bus} bandwidth GB/s": (f"{bus.lower()}_gb_s", "GB/s") for bus in ("RDMA", "WDMA", "GETW")}
_TEXTS = {f"{part} bitwidth": f"{part}_bitwidth" for part in ("input", "output", "cpu", "datapath", "weight")}
_NODE_TEXTS = {"node": "node", "node origin": "node_origin", "type": "type", "node backend": "backend"}
_NODE_TEXTS |= {f"bw {part}": f"bits_{part}" for part in ("in", "out", "weight")}
_NODE_COUNTS = {"MAC_cycle": "mac_cycles"} | {
    f"{part}_amount(Byte)": f"{part.lower()}_bytes" for part in ("RDMA", "WDMA", "Weight")
}
Row = dict[str, Any]


def _amount(value: object, key: str, unit: str) -> float:
    number = to_float(value.removesuffix(unit).strip() if isinstance(value, str) else value, key)
    if not 0 <= number < 1e30:
        raise BadRecord(f"{key} is {excerpt(value)}")
    return number


def _node_rows(table: list[tuple[int, dict[str, str]]], notes: Notes) -> Iterator[Row]:
    backend = None
    for line, cells in table:
        given = {key: cell for key, cell in cells.items() if key and cell.lower() not in _NOTHING}
        row: Row = {name: given.pop(key, None) for key, name in _NODE_TEXTS.items()}
        row["backend"] = backend = backend if row["backend"] == "↑" else row["backend"]
        try:
            row |= {name: to_count(given.pop(key), key) for key, name in _NODE_COUNTS.items() if key in given}
            if "runtime(ms)" in given:
                row["runtime_ms"] = _amount(given.pop("runtime(ms)"), "runtime(ms)", "")
        except BadRecord as error:
            notes.problem(line, str(error))
        else:
            yield row | {"extra": given, "source_line": line}


def _report_row(keys: dict[str, Any], nodes: list[Row], notes: Notes) -> Row:
    keys = {key: value for key, value in keys.items() if str(value).strip().lower() not in _NOTHING}
    row: Row = {name: to_text(keys.pop(key)) for key, name in _TEXTS.items() if key in keys}
    for key, (name, unit) in _FIGURES.items():
        try:
            row |= {name: _amount(keys.pop(key), key, unit) or None} if key in keys else {}
        except BadRecord as error:
            notes.problem(None, str(error))
    if row.get("fps") and row.get("latency_ms") and abs(row["fps"] * row["latency_ms"] / 1000 - 1) > 0.01:
        notes.problem(
            None, f"its fps, {row.pop('fps')}, and its time, {row.pop('latency_ms')} ms, contradict each other"
        )
    # A node's name may start with a slash. And real reports say N/A beside a row of type CPU.
    named = re.split(r"//(?=\w+: )", to_text(keys.pop("cpu_node"))) if "cpu_node" in keys else []
    on_cpu = max(named, [node["node"] or "?" for node in nodes if node["type"] == "CPU"], key=len)
    stated = str(keys.pop("n_cpu_nodes", ""))[:9]
    row["n_cpu_nodes"] = int(stated) if stated.isdecimal() else len(on_cpu) if on_cpu or nodes else None
    status = "ok" if row.get("fps") or row.get("latency_ms") else "failed"
    return row | {
        "status": status,
        "cpu_nodes": ", ".join(on_cpu) or None,
        "extra": {to_text(k): to_text(v) for k, v in keys.items()},
    }


def _batches(report: Report, name: str, notes: Notes) -> Iterator[Batch]:
    path = PurePath(name.removesuffix(".gz"))
    config = path.parent.name if path.name in _FILES and path.parent.name else path.name.removesuffix(".txt")
    version = to_text(report.keys.get("docker_version") or "").rpartition(":")[2] or None
    prefixes = dict.fromkeys(found[1] for key in report.keys if (found := re.match(r"(kdp(?:\d{3})?)/", key)))
    for prefix in prefixes or ["kdp"]:
        shared = {"config": config, "origin": "estimated"} | (
            {"device": prefix, "platform": int(prefix[3:])} if prefix[3:] else {}
        )
        own = {
            key.partition("/")[2].removeprefix("ip_eval/"): value
            for key, value in report.keys.items()
            if key.startswith(f"{prefix}/")
        }
        nodes = list(_node_rows(report.nodes.get(prefix, []), notes))
        row = _report_row(own, nodes, notes)
        if row["status"] == "failed":
            notes.warn("it has no results, so its run counts as failed")
        yield REPORTS.batch([row | shared | {"toolchain_version": version}])
        yield REPORT_NODES.batch(node | shared for node in nodes)


def _read_folder(content: Content, notes: Notes) -> Iterator[Batch]:
    forms = []
    for path in _bundles(content.path)[0].members:
        try:
            forms.append(read_form(Content(path), notes))
        except Refusal as error:
            notes.problem(None, f"{path.name}: {error}")
    if not forms:
        return
    if any(
        str(forms[0].keys.get(key, value)) != str(value)
        for key, value in forms[-1].keys.items()
        if key.endswith("/fps")
    ):
        raise Refusal("its JSON and its HTML are of different runs; ingest each by its own name")
    yield from _batches(Report(forms[0].keys | forms[-1].keys, forms[0].nodes), content.name, notes)


def _bundles(folder: Path) -> list[Bundle]:
    members = tuple(path for name in _FILES if (path := folder / name).is_file())
    return [Bundle(folder, members)] if members else []


def toolchain_clutter(folder: Path) -> list[Path]:
    return [path for pattern in _CLUTTER for path in folder.glob(pattern)] if _bundles(folder) else []


def _recognise(content: Content) -> bool:
    return (
        bool(LEGACY.search(content.text_head.replace("\xa0", " ")))
        or "/ip_eval/" in content.text_head
        or ("docker_version" in content.text_head and "kneron/" in content.text_head)
    )


REPORT_FILE = Reader(
    "kneron_report",
    5,
    (REPORTS, REPORT_NODES),
    _recognise,
    lambda content, notes: _batches(read_form(content, notes), content.name, notes),
)
REPORT_FOLDER = Reader(
    "kneron_folder", 3, (REPORTS, REPORT_NODES), lambda content: bool(_bundles(content.path)), _read_folder, _bundles
)
