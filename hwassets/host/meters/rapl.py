"""The powercap counters of Intel and AMD CPUs."""

import re
from functools import partial
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.host.machine import read_sys, sysfs
from hwassets.host.meters import Meter, Sensor

_CURE = "run `sudo chmod a+r /sys/class/powercap/intel-rapl:*/energy_uj`, or make that a udev rule"
_DOMAINS = ("package", "dram", "psys")  # core and uncore lie inside package
_SAME_COUNTER_J = 1


def micro(path: Path) -> float:
    return int(path.read_text()) / 1e6


def find() -> list[Meter]:
    sensors: dict[str, Sensor] = {}
    for zone in sorted(sysfs().glob("class/powercap/intel-rapl:*")):  # not intel-rapl-mmio, which repeats a package
        name = read_sys(zone / "name")
        domain, limit = name.partition("-")[0], read_sys(zone / "max_energy_range_uj")
        if domain not in _DOMAINS:
            continue
        label = name if domain == "package" else f"{name} of {zone.name}"
        sensor = Sensor(
            domain, label, partial(micro, zone / "energy_uj"), True, int(limit) / 1e6 if limit.isdecimal() else 0
        )
        try:
            sensor.read()
            if not any(_is_twin(sensor, other) for other in sensors.values()):
                sensors.setdefault(label, sensor)
        except (OSError, ValueError) as error:
            if isinstance(error, PermissionError) and domain == "package":
                raise Unavailable(f"permission denied; {_CURE}") from error
            if domain == "package":
                raise Unavailable(f"{name} cannot be read: {error}") from error
    if not any(sensor.domain == "package" for sensor in sensors.values()):
        raise Unavailable("absent")
    return [Meter("rapl", tuple(sorted(sensors.values(), key=lambda sensor: _DOMAINS.index(sensor.domain))))]


def _is_twin(sensor: Sensor, other: Sensor) -> bool:
    """Whether this counter repeats another. Some CPUs show a package's one counter under each of its dies."""
    die = re.fullmatch(r"(package-\d+-die-)\d+", sensor.name)
    if not die or not other.name.startswith(die[1]):
        return False
    before, own, after = other.read(), sensor.read(), other.read()
    return before - _SAME_COUNTER_J <= own <= after + _SAME_COUNTER_J
