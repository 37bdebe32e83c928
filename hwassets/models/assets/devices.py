"""The devices that models are measured on, and how each runs on this host."""

from collections.abc import Iterable

from hwassets.base.errors import Unavailable
from hwassets.lab.building.hosts import runs_on
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.models.running.runtimes import Setup, setup_on
from hwassets.models.settings import ModelsSettings, listed


def measured_devices(lab: Lab) -> list[str]:
    return lab.settings().section(ModelsSettings).devices


def on_each_device(lab: Lab, configs: Iterable[str]) -> list[Partition]:
    return [Partition(device, config) for config in configs for device in measured_devices(lab)]


def setup_of(lab: Lab, device: str | None) -> tuple[Setup, str]:
    """Returns how to run on a device, and the name of its hardware. Raises Unavailable if this host lacks it."""
    models = lab.settings().section(ModelsSettings)
    return setup_on(runs_on(lab, device), listed(models.threads)[0], models.time_limit_s, models.memory_limit_mib)


def device_settings(lab: Lab, device: str | None) -> dict[str, str]:
    """Returns what a measurement on the device depends on."""
    models = lab.settings().section(ModelsSettings)
    stated = {name: str(getattr(models, name)) for name in ("time_limit_s", "memory_limit_mib")}
    stated["threads"] = str(listed(models.threads)[0])
    try:
        hardware = setup_of(lab, device)[1]
    except Unavailable as error:
        hardware = f"unavailable: {error}"
    return stated | {"runs_on": runs_on(lab, device, strict=False), "hardware": hardware}


def missing_devices(lab: Lab) -> list[str]:
    lines = []
    for device in measured_devices(lab):
        try:
            setup_of(lab, device)
        except Unavailable as error:
            lines.append(f"{device} is unavailable: {error}")
    return lines
