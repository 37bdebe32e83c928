"""The devices that models are measured on, and how each runs on this host."""

from hwassets.base import host
from hwassets.base.errors import Unavailable
from hwassets.base.gpus import gpu_at
from hwassets.lab.building.hosts import runs_on
from hwassets.lab.lab import Lab
from hwassets.models.runtimes import Setup
from hwassets.models.settings import ModelsSettings

RUNTIMES = ("onnxruntime", "onnxruntime-gpu")
_UNAVAILABLE = "unavailable: "


def measured_devices(lab: Lab) -> list[str]:
    return lab.settings().section(ModelsSettings).devices


def setup_of(lab: Lab, device: str | None) -> tuple[Setup, str]:
    """Returns how to run on a device, and the name of its hardware. Raises Unavailable if this host lacks it."""
    models, place = lab.settings().section(ModelsSettings), runs_on(lab, device)
    gpu = None if place == "cpu" else gpu_at(place)
    if gpu is None and place != "cpu":
        raise Unavailable(f"this host has no GPU for {place}")
    setup = Setup(place, models.threads, models.time_limit_s, models.memory_limit_mib, bool(gpu and gpu.is_amd))
    return setup, gpu.name if gpu else host.cpu_name()


def device_settings(lab: Lab, device: str | None) -> dict[str, str]:
    """Returns what a measurement on the device depends on."""
    models = lab.settings().section(ModelsSettings)
    stated = {name: str(getattr(models, name)) for name in ("threads", "time_limit_s", "memory_limit_mib")}
    try:
        hardware = setup_of(lab, device)[1]
    except Unavailable as error:
        hardware = f"{_UNAVAILABLE}{error}"
    return stated | {"runs_on": runs_on(lab, device, strict=False), "hardware": hardware}


def missing_devices(lab: Lab) -> list[str]:
    found = {device: device_settings(lab, device)["hardware"] for device in measured_devices(lab)}
    return [f"{device} is {hardware}" for device, hardware in found.items() if hardware.startswith(_UNAVAILABLE)]
