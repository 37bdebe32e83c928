"""Makes a measurement's call on its device's host: in this process, or as a job where hwassets is installed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from hwassets.base.keys import fingerprint
from hwassets.host.environment import checkout_labels, host_labels
from hwassets.host.jobs import Finished
from hwassets.host.jobs.calls import Files, answer_of, call_step
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.hosts import is_elsewhere, runs_on
from hwassets.lab.building.jobs import job_slot
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.provenance import library_versions

T = TypeVar("T")

_PRINTED_BYTES = 50_000


class DeviceCall:
    """Serves one build. All that asks about the hardware must happen inside the call."""

    def __init__(self, lab: Lab, inputs: BuildInputs, folder: Path, reporter: Reporter) -> None:
        self._lab, self._inputs, self._folder, self._reporter = lab, inputs, folder, reporter
        self._device = inputs.partition.device or ""
        self.is_elsewhere = is_elsewhere(lab, self._device)
        self.sees_the_lab = not self.is_elsewhere or lab.settings().devices[self._device].ssh is None
        self.runs_on = runs_on(lab, self._device)
        self.log: Callable[[str], None] = print if self.is_elsewhere else reporter.working
        """For the function to say how far it has come."""
        self.libraries = dict(inputs.libraries)
        """After the call, those of the device's host."""
        self._environment: dict[str, str] | None = None

    def __call__(self, function: Callable[..., T], *arguments: Any) -> T:
        """The function must return plain data. Its paths are copied as `Files` says."""
        if not self.is_elsewhere:
            return function(*arguments)
        lab, inputs = self._lab, self._inputs
        python = lab.settings().devices[self._device].python
        files = Files(lab.paths.root, self._folder, lab.paths.store)
        call = function, arguments, list(inputs.libraries), self.runs_on
        work = fingerprint([built.data_version for built in inputs.builds], inputs.sources, inputs.settings)
        with job_slot(lab, inputs.asset, self._device, self._reporter) as slot:
            left = slot.left_over()
            if left and (left.partition, left.work) == (inputs.partition, work):
                with slot.resumed(left) as found:
                    return cast(T, self._take(found.results()[0], python))
            with slot.new(self.runs_on) as job:
                slot.remember(inputs.partition.config, work)
                [step] = job.run([call_step(job, python, _with_facts, call, files)], is_last=True)
                return cast(T, self._take(step, python))

    def completed(self, built: Built) -> Built:
        """Adds what the build must record of the host."""
        return replace(built, environment=self._environment, libraries=self.libraries)

    def _take(self, step: Finished, python: str) -> Any:
        if printed := step.output(_PRINTED_BYTES):
            self._reporter.printed(printed)
        value, self.libraries, labels = answer_of(step, python, self._folder)
        self._environment = checkout_labels(self._lab.paths.root) | labels
        return value


def _with_facts(
    function: Callable[..., T], arguments: Sequence[Any], libraries: list[str], place: str
) -> tuple[T, dict[str, str], dict[str, str]]:
    labels = host_labels(place)
    return function(*arguments), library_versions(*libraries), labels
