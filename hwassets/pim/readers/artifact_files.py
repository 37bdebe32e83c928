"""Catalogues and verifies an artifact in any of its forms, with the periodic report that came with it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from hwassets.base.archives import is_archive
from hwassets.base.content import Content
from hwassets.base.errors import Refusal
from hwassets.base.json_records import starts_like_json
from hwassets.base.readers import Batch, Bundle, Notes, Reader
from hwassets.base.values import finite_or_none
from hwassets.pim import tables
from hwassets.pim.formats import isa
from hwassets.pim.formats.artifacts import (
    CORE_FILE,
    EXPORT,
    HOST_TAIL,
    NATIVE,
    REPORT,
    WEIGHTS,
    Artifact,
    load_artifact,
    opened,
)
from hwassets.pim.formats.periodic_reports import disagreements, read_report
from hwassets.pim.verify.verifier import verify

_GENERIC = (NATIVE, EXPORT, "SimulationInfo", "reports", "pipeline_periodic", "inbox", "/", "..", "")
_REPORTS = (REPORT, PurePath(REPORT).name)


def artifact_name(path: str, otherwise: str = "artifact") -> str:
    """Its file's or folder's name, or the nearest one above that says something."""
    *above, last = PurePath(path).parts or ("",)
    names = [*above, re.sub(r"(?:\.(?:json|tar|tgz|gz))+$", "", last)]
    return next((name for name in reversed(names) if name not in _GENERIC), otherwise)


def artifact_batches(path: Path, shared: Mapping[str, Any], own: Mapping[str, Any], notes: Notes) -> list[Batch]:
    """Verifies an artifact, and returns its rows. All get the columns `shared`; its own row also gets `own`."""
    with opened(Content(path)) as place:
        artifact = load_artifact(place)
        stated = "PIMCOMP" if artifact.form == "pimcomp" else artifact.config.get("compiler")
        shared = {"compiler": stated if isinstance(stated, str) else None, **shared}
        reports = []
        for report in (place / name for name in _REPORTS if (place / name).is_file()):
            try:
                reports.append(_report_row(Content(report), load_artifact(place, for_timing=True), notes))
            except Refusal as error:
                notes.problem(None, f"{report.name}: {error}")
    found = verify(artifact)
    if found.verdict != "safe":
        notes.warn(f"its verdict is {found.verdict}: {found.findings[0].message}")
    row = {name: getattr(found, name) for name in ("verdict", "deadlock_free", "race_free", "shared_publications")}
    row |= {
        "form": artifact.form,
        "n_cores": len(artifact.programs),
        "n_instructions": sum(map(len, artifact.programs)),
        "n_crossbars": None if artifact.form == "pimcomp" else sum(map(sum, artifact.groups)),
        "element_bits": artifact.element_bits,
        "host_operators": ", ".join(artifact.host_operators) or None,
        "caveat": artifact.caveat,
    }
    cores, opcodes = [], []
    for core, program in enumerate(artifact.programs):
        moved = {
            f"{isa.NAMES[op]}_bytes": int(program["g3"][program["op"] == op].sum(dtype=np.int64))
            for op in (isa.LD, isa.ST, isa.SEND, isa.RECV)
        }
        cores.append({"core": core, "n_instructions": len(program)} | moved)
        opcodes += [
            {"core": core, "opcode": isa.NAMES[op], "n_instructions": n}
            for op, n in enumerate(np.bincount(program["op"]).tolist())
            if n
        ]
    rows: list[list[Any]] = [[row | dict(own)], cores, opcodes, list(map(asdict, found.findings)), reports]
    return [
        table.batch({**one, **shared} for one in some) for table, some in zip(tables.ARTIFACT_TABLES, rows, strict=True)
    ]


def _report_row(content: Content, artifact: Artifact | None, notes: Notes) -> dict[str, Any]:
    report = read_report(content)
    if wrong := "; ".join(disagreements(report, artifact)):
        notes.warn(f"its periodic report fails its checks: {wrong}")
        return {"agrees": False, "disagreement": wrong, "origin": "estimated"}
    return {
        "period_ns": finite_or_none(report.recurrence_upper_ns),
        "agrees": True if artifact else None,
        "origin": "estimated",
    }


def _read(content: Content, notes: Notes) -> list[Batch]:
    return artifact_batches(content.path, {"config": artifact_name(content.name)}, {}, notes)


def _read_report(content: Content, notes: Notes) -> Iterator[Batch]:
    yield tables.PIM_PERIODIC.batch([_report_row(content, None, notes) | {"config": artifact_name(content.name)}])


def _files(folder: Path) -> list[Path]:
    cores = [path for path in folder.glob("core_*") if path.is_file()]
    has_config = (folder / "config.json").is_file()
    if not any(CORE_FILE.fullmatch(path.name) and (has_config or path.suffix == ".pim") for path in cores):
        return []
    return cores + [path for name in ("config.json", WEIGHTS, HOST_TAIL) if (path := folder / name).is_file()]


def _bundles(folder: Path) -> list[Bundle]:
    """An artifact's folder, or a compiler's output folder with its export and its report."""
    reports = [path for name in _REPORTS if (path := folder / name).is_file()]
    members = _files(folder)
    if not members and (native := _files(folder / NATIVE)) and (reports or _files(folder / EXPORT)):
        members = native + _files(folder / EXPORT)
    return [Bundle(folder, (*members, *reports))] if members else []


def _recognise(content: Content) -> bool:
    if is_archive(content):
        return (
            re.search(rb"(?:core_\d+\.(?:pim|json)|config\.json|pipeline_periodic\.json)\0", content.head) is not None
        )
    head = content.text_head
    return content.head.startswith(b"PIMB") or (
        starts_like_json(content)
        and bool(re.search(r'"core\d+"\s*:\s*\[\s*\{|"config"\s*:\s*\{[^\0]*"core_cnt"', head))
    )


ARTIFACT_FOLDER = Reader(
    "pim_folder", 2, tables.ARTIFACT_TABLES, lambda content: bool(_bundles(content.path)), _read, _bundles
)
ARTIFACT_FILE = Reader("pim_file", 2, tables.ARTIFACT_TABLES, _recognise, _read)
PERIODIC_REPORT = Reader(
    "pim_periodic_report",
    3,
    (tables.PIM_PERIODIC,),
    lambda content: (
        starts_like_json(content)
        and any(f'"{key}"' in content.text_head for key in ("recurrence_lower_ns", "event_registers"))
    ),
    _read_report,
)
