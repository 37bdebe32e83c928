"""The environment of a measurement, as labels: the commit, the host and its GPUs. What is unknown gets no label."""

import os
import platform
import socket
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from hwassets.base.errors import HwassetsError
from hwassets.host.git import git
from hwassets.host.gpus import Gpu, driver_version, gpu_at, visible_gpus
from hwassets.host.machine import cpu_name, read_sys, sysfs

_SHORTEST_HASH = 4
"""git abbreviates no further."""


def environment_labels(folder: Path, runs_on: str | None = None, of_command: bool = False) -> dict[str, str]:
    """Describes the checkout that holds the folder, and this host. Call it before the work, which may change files.

    `runs_on` is cpu, cuda or cuda:N, numbered as in `gpu_at`. With None, the work may use any GPU that is visible.
    """
    return checkout_labels(folder) | host_labels(runs_on, of_command)


def host_labels(runs_on: str | None = None, of_command: bool = False) -> dict[str, str]:
    """Gives those of `environment_labels` that are about this host."""
    return _known(_host() | _gpu_labels(_gpus(runs_on, of_command)))


def described_host(facts: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """Gives the same labels for another host. It states each label's values, with one `gpu` for each GPU."""
    labels = {name: _listed(facts.get(name, ())) for name in ("host", "cpu", "kernel", "governor", "driver")}
    return _known(labels | {"gpu": _counted(facts.get("gpu", ()))})


def _known(found: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in found.items() if value and value.isprintable()}


def without_overridden(environment: Mapping[str, str], stated: Mapping[str, str]) -> dict[str, str]:
    """Returns the labels that the user has not stated, and none of the checkout's if the user's commit is another."""
    kept = {name: value for name, value in environment.items() if name not in stated}
    if "commit" in stated and not _abbreviates(stated["commit"], environment.get("commit", "")):
        kept = {name: value for name, value in kept.items() if name not in ("dirty", "checked_out")}
    return kept


def _abbreviates(stated: str, commit: str) -> bool:
    return len(stated) >= _SHORTEST_HASH and commit.startswith(stated.lower())


def checkout_labels(folder: Path) -> dict[str, str]:
    labels = {}
    with suppress(HwassetsError, OSError):  # there is no git, no checkout, or no commit yet
        labels["commit"] = git(folder, "rev-parse", "--quiet", "--verify", "HEAD").strip()
        changes = git(folder, "status", "--porcelain", "--untracked-files=no", "--no-renames")
        labels["dirty"] = "true" if changes else "false"
        labels["checked_out"] = git(folder, "branch", "--show-current").strip()
    return _known(labels)


def _host() -> dict[str, str]:
    cpus = sysfs() / "devices/system/cpu"
    governors = (read_sys(cpus / f"cpu{cpu}/cpufreq/scaling_governor") for cpu in os.sched_getaffinity(0))
    return {
        "host": socket.gethostname(),
        "cpu": cpu_name(),
        "kernel": platform.release(),
        "governor": _listed(governors),
    }


def _gpus(runs_on: str | None, of_command: bool) -> list[Gpu]:
    if runs_on is None:
        return visible_gpus()
    gpu = None if runs_on == "cpu" else gpu_at(runs_on, of_command)
    return [gpu] if gpu and not gpu.may_be_either_makers else []


def _gpu_labels(gpus: Sequence[Gpu]) -> dict[str, str]:
    return {
        "gpu": _counted(gpu.name for gpu in gpus if gpu.has_known_name),
        "driver": _listed(map(driver_version, gpus)),
    }


def _counted(names: Iterable[str]) -> str:
    return _listed(name if count == 1 else f"{count} x {name}" for name, count in Counter(filter(None, names)).items())


def _listed(values: Iterable[str]) -> str:
    return ", ".join(sorted(set(values) - {""}))
