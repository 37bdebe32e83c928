"""Times every variant of a model on every event, and compares its outputs with PyTorch's in float32."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.host.children import ChildFailed, Launch, run_child
from hwassets.models.running.runtimes import Setup
from hwassets.models.running.variants import BASELINE, Variant, caveat_on, unavailable_on, variants_for
from hwassets.models.subject import Factory
from hwassets.models.validation.variant_runs import arrays_file, load_arrays

VERSION = 2

Row = dict[str, Any]


@dataclass(frozen=True)
class Criteria:
    repeats: int
    tolerance_fp32: float
    tolerance_fp16: float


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
            arrays = [array.take(range(self.sizes[event]), self.padded_axis) for array in arrays]
        names = [*self.output_names, *(f"output_{index}" for index in range(len(self.output_names), len(arrays)))]
        return dict(zip(names, arrays, strict=False))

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
        [found] = self._in_child("save_inputs", (factory, folder))
        self.sizes, output_names, padded_axis, switches_kernel = found
        self.saved = SavedArrays(folder, self.sizes, output_names, padded_axis)
        self._variants = variants_for(switches_kernel)

    def run(self, log: Callable[[str], None]) -> list[Row]:
        if not self.sizes:
            raise HwassetsError("the model has no events to be validated on")
        rows: list[Row] = []
        for variant in self._variants:
            half = "FP16" in variant.name
            shared = {"variant": variant.name, "runs_on": self._setup.runs_on, "threads": self._setup.threads}
            shared["tolerance"] = self._criteria.tolerance_fp16 if half else self._criteria.tolerance_fp32
            try:
                found = sorted(self._events(variant), key=lambda row: row["event"])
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
            fate = {"status": "failed", "reason": "it did not export; the export's note says why"}
            yield from (self._judge(variant, event, fate) for event in range(len(self.sizes)))
            return
        model = self._files[variant.file] if variant.file else self._factory
        # The smallest first: a runtime keeps the memory of its largest event so far.
        waiting = sorted(range(len(self.sizes)), key=self.sizes.__getitem__)
        while waiting:
            arguments = (model, variant, self._setup, self._criteria.repeats, list(waiting), self._folder)
            try:
                for row in self._in_child("run_variant", arguments):
                    yield self._judge(variant, waiting.pop(0), row)
            except ChildFailed as error:
                # The kernel's answer to a lack of memory is SIGKILL. Anything else would only happen again.
                for _ in range(1 if error.killed else len(waiting)):
                    fate = {"status": "oom" if error.killed else "failed", "reason": str(error)}
                    yield self._judge(variant, waiting.pop(0), fate)

    def _judge(self, variant: Variant, event: int, row: Row) -> Row:
        row = {"event": event, "size": self.sizes[event], "reason": caveat_on(variant.name, self._setup.runs_on)} | row
        if row["status"] != "ok" or self.saved.outputs(BASELINE.name, event) is None:
            return row
        differences = self.saved.differences(variant.name, event)
        if differences is None:
            return {key: row[key] for key in ("event", "size")} | {
                "status": "failed",
                "reason": "its outputs have other shapes than PyTorch's; check the dynamic axes",
            }
        gaps = np.concatenate(list(differences.values()))
        finite = gaps[np.isfinite(gaps)]
        errors = {"mae": float(finite.mean()), "max_error": float(finite.max())} if len(finite) else {}
        return row | errors | {"n_nonfinite": len(gaps) - len(finite)}
