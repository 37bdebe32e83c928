"""One entry of [suites]: its partitions, its commands as a job's steps, and the labels of its results."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hwassets.base.errors import UsageError
from hwassets.base.keys import fingerprint
from hwassets.base.parameters import spelled
from hwassets.base.settings import is_runtime
from hwassets.base.tables import SUITE_CONFIG
from hwassets.host.jobs import OUT, Step
from hwassets.host.machine import cpu_name
from hwassets.host.meters.metering import Power
from hwassets.lab.folder.experiments import PLACEHOLDER, SuiteSettings
from hwassets.lab.folder.settings import DeviceSettings
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, covers
from hwassets.suites.repository import Repository

_VISIBLE_GPUS = "CUDA_VISIBLE_DEVICES"


def asset_name(suite: str) -> str:
    return f"suite_{suite.replace('-', '_')}"


@dataclass(frozen=True)
class Suite:
    lab: Lab
    name: str
    stated: SuiteSettings

    @staticmethod
    def called(lab: Lab, name: str) -> "Suite":
        suites = lab.settings().suites
        if name not in suites:
            others = f"it has {', '.join(suites)}" if suites else "add one as [suites.NAME]"
            raise UsageError(f"{lab.paths.settings} has no suite {name!r}; {others}")
        return Suite(lab, name, suites[name])

    @cached_property
    def repository(self) -> Repository | None:
        return Repository(self.lab, self.stated.repository) if self.stated.repository else None

    def required_repository(self) -> Repository:
        if self.repository is None:
            raise UsageError(f"the suite {self.name} has no repository, so it has no commits to choose from")
        return self.repository

    @cached_property
    def configs(self) -> dict[str, dict[str, str]]:
        """Each combination of the parameters' values, by a name such as `mylib size=256`."""
        names = sorted(self.stated.parameters)
        combinations = itertools.product(*(self.stated.parameters[name] for name in names))
        chosen = (tuple(zip(names, values, strict=True)) for values in combinations)
        return {f"{self.name} {spelled(own)}".strip(): dict(own) for own in chosen}

    @property
    def devices(self) -> list[str]:
        """This host is called after its processor, as by `hwassets measure`."""
        return list(dict.fromkeys(self.stated.devices or [self.lab.state().renames.today("device", cpu_name())]))

    def partitions(self, device: str | None = None, config: str | None = None) -> list[Partition]:
        """A config may be given without the suite's name. Raises UsageError if none passes the filters."""
        every = [Partition(one, name) for one in self.devices for name in self.configs]
        wanted = [config, f"{self.name} {config}"]
        if found := [one for one in every if any(covers(device, name, one) for name in wanted)]:
            return found
        raise UsageError(f"the suite {self.name} has no such partition; it has {', '.join(f'[{p}]' for p in every)}")

    @property
    def commands_hash(self) -> str:
        return fingerprint(self.stated.build, self.stated.run)[:8]

    def runs_on(self, device: str) -> str:
        """Returns cpu, cuda or cuda:N. A name that may mean another host is refused, and never measured here."""
        stated = self._settings_of(device)
        if stated.is_elsewhere or not self.stated.devices:
            return stated.runs_on or "cpu"
        if stated.runs_on and self.lab.settings().cluster:
            raise UsageError(f"a suite does not go to a cluster's worker; give [devices.{device}] ssh or slurm")
        if not is_runtime(place := stated.runs_on or device):
            raise UsageError(
                f"nothing says where the device {device} is; give [devices.{device}] ssh or slurm, "
                'or runs_on = "cpu" or "cuda" if it is on this host'
            )
        return place

    def power(self, device: str) -> Power | None:
        """A command that writes results of its own is not timed, so it need not wait for idle windows."""
        stated = self.stated
        if not stated.energy or self.writes_files:
            return None
        windows = stated.baseline_time_s, stated.baseline_delay_s
        return Power(self.runs_on(device), stated.power_command, *windows, self.lab.paths.root)

    @property
    def writes_files(self) -> bool:
        return any("out" in PLACEHOLDER.findall(word) for word in self.stated.run)

    def build_key(self, partition: Partition) -> str:
        """The same for the configs that one build serves."""
        return fingerprint(self._filled(self.stated.build, partition, ""))

    def build_steps(self, partition: Partition, commit: str, folder: str | None) -> list[Step]:
        command = self._filled(self.stated.build, partition, commit)
        return [Step(command, self.stated.build_time_limit_s, folder, is_measured=False)] if command else []

    def run_step(self, partition: Partition, commit: str, folder: str | None) -> Step:
        command = self._filled(self.stated.run, partition, commit)
        return Step(command, self.stated.time_limit_s, folder, variables=self._gpu_choice(partition.device or ""))

    def labels(self, config: str, commit: str) -> dict[str, str]:
        labels = self.configs[config] | {"suite": self.name, SUITE_CONFIG: config, "suite_commands": self.commands_hash}
        # A tool may describe the private checkout, which is on no branch and which its build may have changed.
        return labels | ({"commit": commit, "branch": "", "dirty": "", "checked_out": ""} if commit else {})

    def _settings_of(self, device: str) -> DeviceSettings:
        return self.lab.settings().devices.get(device, DeviceSettings())

    def _filled(self, command: Sequence[str], partition: Partition, commit: str) -> list[str]:
        """Braces around any other word stay, as in an awk program."""
        values = {"out": OUT, "commit": commit, "device": partition.device or "", "lab": str(self.lab.paths.root)}
        values |= self.configs[partition.config or ""]
        return [PLACEHOLDER.sub(lambda found: values.get(found[1], found[0]), word) for word in command]

    def _gpu_choice(self, device: str) -> dict[str, str]:
        """On cuda:1 a command would otherwise take the first GPU, and be stored under the name of the second."""
        stated, index = self._settings_of(device), self.runs_on(device).partition(":")[2]
        if not index or stated.slurm is not None:  # Slurm gives out the GPUs itself
            return {}
        listed = None if stated.ssh else os.environ.get(_VISIBLE_GPUS)
        return {_VISIBLE_GPUS: listed.split(",")[int(index)] if listed else index}
