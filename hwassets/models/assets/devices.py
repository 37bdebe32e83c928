"""The devices that models are measured on, and how each runs on this host."""

from collections.abc import Callable, Iterable
from functools import partial

from hwassets.base.errors import Unavailable
from hwassets.lab.building.hosts import is_elsewhere, runs_on
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.models.running.runtimes import Setup, setup_on
from hwassets.models.settings import ModelsSettings, as_list


def measured_devices(lab: Lab) -> list[str]:
    return lab.settings().section(ModelsSettings).devices


def on_each_device(lab: Lab, configs: Iterable[str]) -> list[Partition]:
    return [Partition(device, config) for config in configs for device in measured_devices(lab)]


FindSetup = Callable[[], tuple[Setup, str]]
"""Returns how to run on a device, and the name of its hardware. Raises Unavailable on a host that lacks it."""


def setup_finder(lab: Lab, device: str | None) -> FindSetup:
    models = lab.settings().section(ModelsSettings)
    limits = models.time_limit_s, models.memory_limit_mib
    return partial(setup_on, runs_on(lab, device), as_list(models.threads)[0], *limits)


def require_hardware(lab: Lab, device: str | None) -> str:
    """Returns its name, or raises Unavailable. Another host is taken to have it."""
    find = setup_finder(lab, device)
    return "on another host" if is_elsewhere(lab, device) else find()[1]


def device_settings(lab: Lab, device: str | None) -> dict[str, str]:
    """Returns what a measurement on the device depends on."""
    models = lab.settings().section(ModelsSettings)
    stated = {name: str(getattr(models, name)) for name in ("time_limit_s", "memory_limit_mib")}
    stated["threads"] = str(as_list(models.threads)[0])
    try:
        hardware = require_hardware(lab, device)
    except Unavailable as error:
        hardware = f"unavailable: {error}"
    return stated | {"runs_on": runs_on(lab, device, strict=False), "hardware": hardware}


def missing_devices(lab: Lab) -> list[str]:
    lines = []
    for device in measured_devices(lab):
        try:
            require_hardware(lab, device)
        except Unavailable as error:
            lines.append(f"{device} is unavailable: {error}")
    return lines
