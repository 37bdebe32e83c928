"""Reads what pimsim-nn prints. A run that deadlocked can exit 0 with plausible figures; it gets none here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import BadRecord, excerpt
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.values import to_float
from hwassets.pim.readers.artifact_files import artifact_name
from hwassets.pim.tables import PIM_REPORTS

_START, _TITLE, _ERROR = "Loading Inst and Config", "Simulation Report", "Simulation error:"
_ENTRY = re.compile(r"(?:^|\s)- ([a-z ]{1,40}):\s*(.*)")
UNFINISHED = "did not complete"
_STUCK_SAMPLES = 2
_FEW_SAMPLES = 200
"""Below this, filling a pipeline of four stages can add over 2% to the time for each sample."""
_NS_IN_MS = 1e6


@dataclass
class _Run:
    line: int
    entries: dict[str, str] = field(default_factory=dict)
    error: str | None = None
    titled: bool = False
    stopped: bool = False
    """It ended because every core finished."""
    unfinished: bool = False

    def take(self, line: str) -> None:
        self.titled |= _TITLE in line
        self.stopped |= "Simulation stopped by user" in line
        self.unfinished |= bool(re.search(r"Progress --- <90%>|finish time:\s*0 ms", line))
        if _ERROR in line:
            self.error = line.partition(_ERROR)[2].strip()[:500]
        elif entry := _ENTRY.search(line):
            self.entries.setdefault(entry[1], entry[2].strip())  # each core repeats some labels

    def amount(self, label: str, unit: str) -> float:
        number, _, stated = self.entries.get(label, "").partition(" ")
        if stated.strip() != unit or not 0 <= to_float(number, label) < 1e30:  # a number with no unit after it was cut
            raise BadRecord(f"its {label} is {excerpt(self.entries.get(label, ''))}, not an amount in {unit}")
        return float(number)

    def row(self) -> dict[str, Any]:
        if self.error:
            stuck = UNFINISHED in self.error
            return {
                "status": "deadlock" if stuck else "failed",
                "mode": "latency" if stuck else None,
                "reason": self.error,
            }
        mode = {"0": "throughput", "1": "latency"}.get(self.entries.get("simulation mode", ""))
        if mode is None:
            raise BadRecord("the run ends before its report")
        row: dict[str, Any] = {
            "mode": mode,
            "inst_file": self.entries.get("inst file"),
            "config_file": self.entries.get("config file"),
        }
        if mode == "latency":
            if self.unfinished and not self.stopped:
                return row | {"status": "deadlock", "reason": "a core never finished"}
            row |= {
                "latency_ns": self.amount("latency", "ms") * _NS_IN_MS,
                "energy_pj": self.amount("average energy", "pJ"),
            }
        else:
            if (printed := self.amount("output count", "samples")) <= _STUCK_SAMPLES:
                reason = f"it gave {printed:g} samples, as a deadlock does; if it is only slow, raise sim_time"
                return row | {"status": "deadlock", "reason": reason}
            period = self.amount("average latency", "ms")
            count = self.amount("simulation time", "ms") / period if period else 0  # the printed one has three digits
            if abs(count / printed - 1) > 0.01 or count > 1e15:
                raise BadRecord("its output count, simulation time and average latency contradict each other")
            row |= {
                "period_ns": period * _NS_IN_MS,
                "n_samples": round(count),
                "energy_pj": self.amount("average energy", "pJ/it"),
            }
            if count < _FEW_SAMPLES:
                row["caveat"] = (
                    f"its time for {count:.0f} samples includes the filling of the pipeline, "
                    "so the steady period is shorter; raise sim_time"
                )
        return row | {"status": "ok", "power_mw": self.amount("average power", "mW")}


def _log_name(path: str) -> str:
    """For a run that names no network: the log's own name, or its folder's if that only names the mode."""
    folder, _, name = path.rpartition("/")
    stem = re.sub(r"(?:^|[._-])(?:latency|throughput).*|(?:\.(?:log|txt|out|gz))+$", "", name)
    return stem or artifact_name(folder)


def runs_in(lines: Iterable[tuple[int, str]]) -> list[_Run]:
    runs: list[_Run] = []
    for number, line in lines:
        if _START in line or ((_TITLE in line or _ERROR in line) and (not runs or runs[-1].titled or runs[-1].error)):
            runs.append(_Run(number))
        if runs:
            runs[-1].take(line)
    return runs


def _read(content: Content, notes: Notes) -> Iterator[Batch]:
    rows = []
    for run in runs_in(content.lines()):
        try:
            row = run.row()
        except BadRecord as error:
            notes.problem(run.line, str(error))
        else:
            name = artifact_name(row.get("inst_file") or "", otherwise="") or _log_name(content.name)
            rows.append(row | {"config": name, "origin": "estimated", "source_line": run.line})
    yield PIM_REPORTS.batch(rows)


SIMULATOR_REPORT = Reader(
    "pimsim_report",
    3,
    (PIM_REPORTS,),
    lambda content: any(mark in content.text_head for mark in (_START, f"* {_TITLE} *", _ERROR)),
    _read,
)
