"""What this host can meter, and with what."""

from collections.abc import Collection, Sequence
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.host.meters import Meter, hwmon, rapl
from hwassets.host.meters.command import command_meter


def detect() -> tuple[list[Meter], dict[str, str]]:
    """The meters, and why each other kind is not among them."""
    meters, lacking = [], {}
    from hwassets.host.meters import nvml  # slow to load

    for name, find in (("rapl", rapl.find), ("hwmon", hwmon.find), ("nvml", nvml.find)):
        try:
            meters += find()
        except Unavailable as error:
            lacking[name] = str(error)
    return meters, lacking


def describe_meters(command: Sequence[str] = ()) -> list[str]:
    meters, lacking = detect()
    found = [(meter.name, meter.summary) for meter in meters] + ([("command", " ".join(command))] if command else [])
    return [f"meter {name}: {text}" for name, text in (*found, *lacking.items())]


def meters_for(runs_on: str, command: Sequence[str] = (), folder: Path | None = None) -> list[Meter]:
    """Returns a device's meters: the power command if there is one, else those detected for its kind."""
    if command:
        return [command_meter(command, folder)]
    meters, lacking = detect()
    if fitting := [meter for meter in meters if meter.is_gpu == (runs_on != "cpu")]:
        return fitting
    kinds = ("rapl", "hwmon") if runs_on == "cpu" else ("nvml", "hwmon")
    causes = "; ".join(f"{kind}: {lacking.get(kind, 'absent')}" for kind in kinds)
    raise Unavailable(f"this host has no meter for {runs_on} ({causes})")


def choose_meter(meters: list[Meter], gpu_ids: Collection[str]) -> Meter:
    """Picks the meter to use. A GPU's must have one of `gpu_ids`, the names of the GPU that does the work."""
    if not meters[0].is_gpu:
        return meters[0]
    fitting = [meter for meter in meters if meter.gpu_id in gpu_ids]
    if len(fitting) != 1:
        raise Unavailable("no meter is known to be this GPU's alone")
    if fitting[0].why_shared:
        raise Unavailable(fitting[0].why_shared)
    return fitting[0]
