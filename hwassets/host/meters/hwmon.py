"""The hwmon power sensors of Ampere Altra, NVIDIA Grace and AMD GPUs. They are told by name: their numbers change."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.host.gpus import amd_address
from hwassets.host.machine import read_sys, sysfs
from hwassets.host.meters import Meter, Sensor
from hwassets.host.meters.rapl import micro

# Grace's levels contain each other, so each is a domain of its own. The first that exists is reported.
_DOMAINS = ("cpu and io", "grace", "cpu", "module", "sysio")
_GRACE = re.compile(r"(Module|Grace|CPU|SysIO) Power Socket \d+")
_TWO_DIES = ("0x7408", "0x740c")  # the PCI ids of MI250X and MI250


def find() -> list[Meter]:
    cpu: list[Sensor] = []
    gpus = []
    for folder in sorted(sysfs().glob("class/hwmon/hwmon*")):
        driver = read_sys(_beside(folder, "name"))
        if driver == "amdgpu":
            address, sharing = amd_address(folder), _sharing(folder / "device")
            gpus += [Meter("hwmon", (sensor,), True, address, sharing) for sensor in _amdgpu(folder)][:1]
        elif driver == "apm_xgene":
            for path in sorted(folder.glob("power*_input")):
                label = read_sys(path.with_name(path.name.replace("input", "label"))) or path.name
                cpu.append(_sensor(_DOMAINS[0], f"{label} of {folder.name}", path))
        elif driver == "power_meter" and (level := _GRACE.fullmatch(read_sys(_beside(folder, "power1_oem_info")))):
            cpu.append(_sensor(level[1].lower(), level[0], _beside(folder, "power1_average")))
    if not cpu and not gpus:
        raise Unavailable("absent")
    return gpus + ([Meter("hwmon", tuple(sorted(cpu, key=lambda s: _DOMAINS.index(s.domain))))] if cpu else [])


def _beside(folder: Path, name: str) -> Path:
    return folder / name if (folder / name).exists() else folder / "device" / name


def _sensor(domain: str, name: str, path: Path) -> Sensor:
    interval = read_sys(path.with_name(f"{path.name}_interval"))
    return Sensor(
        domain, name, partial(micro, path), False, averages_s=int(interval) / 1000 if interval.isdecimal() else 0
    )


def _sharing(device: Path) -> str | None:
    """Says how a card's one sensor covers several of ROCm's GPUs, if it does."""
    if read_sys(device / "device") in _TWO_DIES:
        return "an MI250's two dies are two GPUs with one meter"
    if (mode := read_sys(device / "current_compute_partition")) in ("DPX", "TPX", "QPX", "CPX"):
        return f"the card is split into partitions ({mode}), which share its meter"
    return None


def _amdgpu(folder: Path) -> Iterator[Sensor]:
    """Yields the power sensors of an AMD GPU that can be read."""
    for name in ("power1_input", "power1_average"):
        if read_sys(folder / name).isdecimal():
            yield _sensor("gpu", f"amdgpu {name} of {folder.name}", folder / name)
