"""Times every variant of a model on every event, and compares its outputs with PyTorch's in float32."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.text import joined
from hwassets.host.children import ChildFailed, Launch, run_child
from hwassets.host.other_work import busy_caveat
from hwassets.models.agreement.figures import Agreement, Scale, worst_of
from hwassets.models.agreement.rule import Limits
from hwassets.models.factories.factory import Factory
from hwassets.models.running.runtimes import Setup
from hwassets.models.running.variants import BASELINE, Variant, caveat_on, unavailable_on, variants_for
from hwassets.models.validation.variant_runs import Layout, arrays_file, load_arrays

VERSION = 3

Row = dict[str, Any]


@dataclass(frozen=True)
class Criteria:
    repeats: int
    limits: Limits


@dataclass(frozen=True)
class SavedArrays:
    """The inputs and outputs that a validation has left in its folder."""

    folder: Path
    sizes: list[int]
    output_names: Sequence[str]
    padded_axis: int | None

    def inputs(self, event: int) -> dict[str, Any]:
        return load_arrays(self.folder, "inputs", event)

    def outputs(self, variant: str, event: int) -> dict[str, Any] | None:
        """Returns an event's outputs without padding, or None if it did not run."""
        if not arrays_file(self.folder, variant, event).exists():
            return None
        arrays = list(load_arrays(self.folder, variant, event).values())
        if self.padded_axis is not None:
            arrays = [np.split(array, [self.sizes[event]], self.padded_axis)[0] for array in arrays]
        return dict(zip(self.output_names, arrays, strict=False))

    def differences(self, variant: str, event: int) -> dict[str, Any] | None:
        """Returns each output's absolute difference from the baseline, or None if they cannot be compared."""
        own, wanted = self.outputs(variant, event), self.outputs(BASELINE.name, event)
        if own is None or wanted is None or [a.shape for a in own.values()] != [a.shape for a in wanted.values()]:
            return None
        with np.errstate(invalid="ignore"):
            return {name: np.abs(own[name].astype(np.float64) - wanted[name]).ravel() for name in own}


class Validation:
    """Runs a model's variants against the baseline, and keeps their outputs in `folder` for the plots."""

    def __init__(
        self, factory: Factory, files: Mapping[str, Path], setup: Setup, criteria: Criteria, folder: Path
    ) -> None:
        self._factory, self._files, self._setup, self._criteria, self._folder = factory, files, setup, criteria, folder
        self._layout: Layout = next(self._in_child("save_inputs", (factory, folder, setup)))
        sizes = self._layout.sizes
        self._sizes = [*sizes, *(sizes[trial.event] for trial in self._layout.trials)]
        self.saved = SavedArrays(folder, self._sizes, [], self._layout.padded_axis)

    def run(self, log: Callable[[str], None]) -> list[Row]:
        if not self._layout.sizes:
            raise HwassetsError("the model has no events to be validated on")
        rows: list[Row] = []
        for variant in variants_for(self._layout.switches_kernel):
            shared = {"variant": variant.name, "runs_on": self._setup.runs_on, "threads": self._setup.threads}
            shared["tolerance"] = self._criteria.limits.tolerance(variant.precision).mean_abs_error
            try:
                found = self._judged(variant, sorted(self._events(variant), key=lambda row: row["event"]))
            except Unavailable as error:
                if variant is BASELINE:
                    raise
                found = [{"event": None, "status": "unavailable", "reason": str(error)}]
            if variant is BASELINE and all(row["status"] == "failed" for row in found):
                raise HwassetsError(f"the model does not run in PyTorch: {found[0]['reason']}")
            if found[0]["event"] is not None:
                log(f"{variant.name}: {sum(row['status'] == 'ok' for row in found)} of {len(found)} events ran")
            rows += [shared | row for row in found]
        return rows

    def _in_child(self, function: str, arguments: tuple[Any, ...]) -> Iterator[Any]:
        target = f"hwassets.models.validation.variant_runs:{function}"
        return run_child(target, arguments, self._setup.time_limit_s, Launch(folder=self._factory.folder))

    def _events(self, variant: Variant) -> Iterator[Row]:
        if reason := unavailable_on(variant.name, self._setup.runs_on):
            raise Unavailable(reason)
        if variant.file and variant.file not in self._files:
            fate: Row = {"status": "failed", "reason": "it did not export; the export's note says why"}
            yield from (fate | {"event": event} for event in range(len(self._sizes)))
            return
        model = self._files[variant.file] if variant.file else self._factory
        # The smallest first: a runtime keeps the memory of its largest event so far.
        n_events = len(self._layout.sizes)
        waiting = sorted(range(len(self._sizes)), key=lambda event: (event >= n_events, self._sizes[event]))
        while waiting:
            arguments = (model, variant, self._setup, self._criteria.repeats, list(waiting), self._folder)
            try:
                for row in self._in_child("run_variant", arguments):
                    names = row.pop("outputs", None)
                    if variant is BASELINE and names:
                        self.saved = replace(self.saved, output_names=names)
                    yield row | {"event": waiting.pop(0)}
            except ChildFailed as error:
                # The kernel's answer to a lack of memory is SIGKILL. Anything else would only happen again.
                for _ in range(1 if error.killed else len(waiting)):
                    fate = {"status": "oom" if error.killed else "failed", "reason": str(error)}
                    yield fate | {"event": waiting.pop(0)}

    def _judged(self, variant: Variant, rows: list[Row]) -> list[Row]:
        """Returns the events' rows with their errors. A trial that fails is a breach of its event."""
        tolerance, n_events = self._criteria.limits.tolerance(variant.precision), len(self._layout.sizes)
        scales = defaultdict[str, Scale](Scale)
        compared = [self._compared(variant, row, scales) for row in rows]  # all first, since they share their scales
        for row, outputs in zip(rows, compared, strict=True):
            row |= {"size": self._sizes[row["event"]], "breach": tolerance.faults(outputs), **_errors(outputs)}
            row.setdefault("reason", caveat_on(variant.name, self._setup.runs_on))
            row["caveat"] = self._caveat(row)
        for trial, row in zip(self._layout.trials, rows[n_events:], strict=True):
            if fault := row["breach"] or (row["status"] == "failed" and row["reason"]):
                rows[trial.event]["breach"] = (
                    rows[trial.event]["breach"] or f"with {trial.axis} = {trial.size}, {fault}"
                )
        return rows[:n_events]

    def _compared(self, variant: Variant, row: Row, scales: Mapping[str, Scale]) -> dict[str, Agreement]:
        wanted, own = (self.saved.outputs(one.name, row["event"]) for one in (BASELINE, variant))
        if row["status"] != "ok" or wanted is None or own is None:
            return {}
        found, feed = {name: Agreement(name, scales[name]) for name in wanted}, self.saved.inputs(row["event"])
        for name, agreement in found.items():
            agreement.add(wanted[name], own.get(name), feed)
        return found

    def _caveat(self, row: Row) -> str | None:
        untried = [f"PyTorch runs at no other size of {axis}" for axis in self._layout.untried_axes]
        return joined(*untried, busy_caveat(row.get("other_busy_cores", 0)))


def _errors(outputs: Mapping[str, Agreement]) -> Row:
    if not outputs:
        return {}
    if any(one.fault for one in outputs.values()):  # its time is that of other work than the baseline's
        untimed = dict.fromkeys(("runtime_ms", "runtime_min_ms", "runtime_max_ms"))
        return untimed | {
            "status": "failed",
            "reason": "its outputs have other shapes than PyTorch's; check the dynamic axes",
        }
    worst, n_values = worst_of(outputs.values()), sum(one.n_values for one in outputs.values())
    row: Row = {name: worst[name] for name in ("snr_db", "top1_agreement")}
    row["mae"] = sum(one.total_abs_error for one in outputs.values()) / n_values if n_values else None
    return row | {"max_error": worst["max_abs_error"], "n_nonfinite": sum(one.n_nonfinite for one in outputs.values())}
