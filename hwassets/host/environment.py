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
    found = _checkout(folder) | _host() | _gpu_labels(_gpus(runs_on, of_command))
    return {name: value for name, value in found.items() if value and value.isprintable()}


def without_overridden(environment: Mapping[str, str], stated: Mapping[str, str]) -> dict[str, str]:
    """Returns the labels that the user has not stated, and none of the checkout's if the user's commit is another."""
    kept = {name: value for name, value in environment.items() if name not in stated}
    if "commit" in stated and not _abbreviates(stated["commit"], environment.get("commit", "")):
        kept = {name: value for name, value in kept.items() if name not in ("dirty", "checked_out")}
    return kept


def _abbreviates(stated: str, commit: str) -> bool:
    return len(stated) >= _SHORTEST_HASH and commit.startswith(stated.lower())


def _checkout(folder: Path) -> dict[str, str]:
    labels = {}
    with suppress(HwassetsError, OSError):  # there is no git, no checkout, or no commit yet
        labels["commit"] = git(folder, "rev-parse", "--quiet", "--verify", "HEAD").strip()
        changes = git(folder, "status", "--porcelain", "--untracked-files=no", "--no-renames")
        labels["dirty"] = "true" if changes else "false"
        labels["checked_out"] = git(folder, "branch", "--show-current").strip()
    return labels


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
    counts = Counter(gpu.name for gpu in gpus if gpu.has_known_name)
    return {
        "gpu": _listed(name if count == 1 else f"{count} x {name}" for name, count in counts.items()),
        "driver": _listed(map(driver_version, gpus)),
    }


def _listed(values: Iterable[str]) -> str:
    return ", ".join(sorted(set(values) - {""}))
