"""Runs pimsim-nn on an artifact, and sets its figures beside the estimate."""

import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import BadRecord, HwassetsError
from hwassets.host.tools import run_tool
from hwassets.pim.formats.artifacts import Artifact
from hwassets.pim.formats.targets import Target
from hwassets.pim.readers.simulator_reports import UNFINISHED, runs_in

VERSION = 1
TOLERANCE = 0.02
_FIGURES = ("latency_ns", "energy_pj", "steady_period_ns")
_MOST_INSTRUCTIONS = 30_000_000
"""pimsim-nn holds them all in memory, at about 200 bytes each."""


@dataclass(frozen=True)
class Pimsim:
    command: Sequence[str]
    seconds: float
    """The limit for each run."""

    def compare(self, artifact: Artifact, target: Target, estimate: Mapping[str, Any]) -> dict[str, Any]:
        """Runs one pass; and, for the period, every program repeated as often as the estimate did."""
        row = {f"estimated_{name}": estimate[name] for name in _FIGURES}

        def run(passes: int) -> dict[str, Any]:
            return self._run(artifact, target, passes, passes * estimate["latency_ns"])

        try:
            one = run(1)
            row |= {"latency_ns": one["latency_ns"], "energy_pj": one["energy_pj"]}
            passes = estimate["steady_passes"]
            if (count := 2 * passes * sum(map(len, artifact.programs))) > _MOST_INSTRUCTIONS:
                raise HwassetsError(f"they would have {count:,} instructions, over the limit of {_MOST_INSTRUCTIONS:,}")
            row["steady_period_ns"] = (run(2 * passes)["latency_ns"] - run(passes)["latency_ns"]) / passes
        except HwassetsError as error:
            if UNFINISHED in str(error):
                cores = str(error).rpartition("; ")[2]
                return row | {"agrees": False, "reason": f"it is stuck at ten times the estimate; {cores:.500}"}
            if "latency_ns" not in row:
                raise
            row["reason"] = f"its period is unchecked, for want of the longer runs: {error!s:.500}"
        differences = {name: abs(estimate[name] / row[name] - 1) for name in _FIGURES if row.get(name)}
        if off := [name for name, difference in differences.items() if difference > TOLERANCE]:
            row["reason"] = f"the estimate is off in {', '.join(off)}"
        return row | ({"largest_difference": max(differences.values()), "agrees": not off} if differences else {})

    def _run(self, artifact: Artifact, target: Target, passes: int, latency_ns: float) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as scratch:
            repeated = replace(artifact, programs=[np.tile(program, passes) for program in artifact.programs])
            repeated.write(folder := Path(scratch, "artifact"))
            printed = run_tool([*self.command, str(folder), str(target.write(Path(scratch), latency_ns))], self.seconds)
        try:
            rows = [run.row() for run in runs_in(enumerate(printed.decode(errors="replace").splitlines(), 1))]
        except BadRecord as error:
            raise HwassetsError(f"{self.command[0]} printed a faulty report: {error}") from error
        if len(rows) != 1 or "latency_ns" not in rows[0]:
            raise HwassetsError(
                f"{self.command[0]} printed no latency: {rows[0].get('reason') if rows else 'no report'}"
            )
        return rows[0]
