"""A job on this host."""

import itertools
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from hwassets.base.errors import UsageError
from hwassets.base.files import remove
from hwassets.host.environment import host_labels
from hwassets.host.jobs import OUT, Finished, Step
from hwassets.host.lock import host_lock
from hwassets.host.meters.metering import Power
from hwassets.host.timing.caller import Caller
from hwassets.host.timing.measuring import Unattended, measure


class LocalJob:
    def __init__(
        self, name: str, folder: Path, home: Path, runs_on: str, power: Power | None, on_wait: Callable[[str], None]
    ) -> None:
        """`folder` is for one job at a time."""
        self.name, self.home = name, str(home)
        self._folder, self._runs_on, self._power, self._on_wait = folder, runs_on, power, on_wait
        self._caller = Caller.of_this_process()
        self._n_steps = 0
        self.close()  # a killed job leaves its files

    def place(self, name: str, is_kept: bool = False) -> str:
        return str(self._folder / ("kept" if is_kept else "job") / name)

    def has(self, place: str) -> bool:
        return Path(place).is_dir()

    def put(self, folder: Path, place: str) -> None:
        remove(Path(place))
        Path(place).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(folder, place)

    def run(self, steps: Sequence[Step], is_last: bool = False) -> list[Finished]:
        finished: list[Finished] = []
        for is_measured, alike in itertools.groupby(steps, lambda step: step.is_measured):
            with host_lock(is_measured, self._on_wait):
                # A command may use a GPU although it is the CPU that is metered.
                labels = host_labels(None if self._runs_on == "cpu" else self._runs_on, of_command=True)
                for step in alike:
                    finished.append(self._run(step, labels))
                    if finished[-1].failure:
                        return finished
        return finished

    def close(self) -> None:
        remove(self._folder / "job")

    def _run(self, step: Step, labels: dict[str, str]) -> Finished:
        self._n_steps += 1
        folder, started_at = Path(self.place(f"{self._n_steps:05}")), datetime.now(UTC).replace(tzinfo=None)
        (folder / "out").mkdir(parents=True)
        command = [word.replace(OUT, str(folder / "out")) for word in step.command]
        variables = {os.fsencode(name): os.fsencode(value) for name, value in step.variables.items()}
        caller = replace(self._caller, environment=self._caller.environment | variables)
        with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
            unattended = Unattended(Path(step.folder or self.home), stdout, stderr, step.time_limit_s)
            try:
                measured = measure(command, 1, self._power if step.is_measured else None, caller, unattended)
            except UsageError as error:  # at this commit, the program may not exist
                return Finished(folder, started_at, str(error), [], labels)
        return Finished(folder, started_at, measured.last.failure, measured.figures, labels | measured.labels)
