"""Why a build is out of date, be it for a reason of its own or for one of anything that it was built from."""

from collections.abc import Iterable, Sequence

from hwassets.defs.steps import Step
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.outdated import outdated_builds


class Staleness:
    """It answers for the lab as it is when it is made."""

    def __init__(self, lab: Lab, steps: Sequence[Step]) -> None:
        self._lab, self._state, self._steps = lab, lab.state(), {step.asset: step for step in steps}
        self._changed_data = outdated_builds(self._state)
        self._own: dict[str, dict[Cell, str]] = {}

    def of(self, built: Materialized) -> str | None:
        if built.fed:
            return None
        used = map(self._state.materializations.__getitem__, built.inputs)
        inputs = [self._state.current.get((one.asset, one.cell), one) for one in used]
        return self._changed_data.get(built.materialization_id) or self._own_reason(built) or self.of_inputs(inputs)

    def of_inputs(self, inputs: Iterable[Materialized], by_data: bool = False) -> str | None:
        """`by_data` leaves out changes of settings, code and libraries."""
        for built in inputs:
            if reason := self._changed_data.get(built.materialization_id) if by_data else self.of(built):
                return f"{built.asset} [{built.cell}] is out of date: {reason}"
        return None

    def of_cells(self, step: Step, cells: Iterable[Cell]) -> dict[Cell, str]:
        """Those of the cells whose inputs are out of date."""
        found = {cell: self.of_inputs(inputs) for cell, inputs in step.upstream_builds(self._lab, cells).items()}
        return {cell: reason for cell, reason in found.items() if reason}

    def by_id(self) -> dict[str, str]:
        current = list(self._state.current.values())
        return {built.materialization_id: reason for built in current if (reason := self.of(built))}

    def _own_reason(self, built: Materialized) -> str | None:
        if built.asset not in self._own and (step := self._steps.get(built.asset)):
            cells = self._state.cells(step.asset).keys() & step.cells(self._lab)
            self._own[step.asset] = step.stale(self._lab, cells)
        return self._own.get(built.asset, {}).get(built.cell)
