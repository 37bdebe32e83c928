"""What a device's name means on the host that measures it."""

from hwassets.base.errors import Unavailable
from hwassets.base.settings import is_runtime
from hwassets.lab.lab import Lab


def runs_on(lab: Lab, device: str | None, strict: bool = True) -> str:
    """Returns cpu, cuda or cuda:N. Unless `strict`, a device that is none of those gives its own name."""
    stated = lab.settings().devices.get(device or "")
    place = (stated and stated.runs_on) or device or ""
    if strict and not is_runtime(place):
        raise Unavailable(f"{device} is not cpu or cuda, and [devices] in hwassets.toml gives it no runs_on")
    return place


def is_elsewhere(lab: Lab, device: str | None) -> bool:
    """Whether the device has `ssh` or `slurm`."""
    stated = lab.settings().devices.get(device or "")
    return stated is not None and stated.is_elsewhere
