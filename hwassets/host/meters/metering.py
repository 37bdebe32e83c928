"""How any work is metered: the device's meter, and the idle windows before and after."""

import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hwassets.base.errors import Unavailable
from hwassets.host.gpus import gpu_at
from hwassets.host.meters import Meter
from hwassets.host.meters.detection import choose_meter, meters_for
from hwassets.host.meters.energy import Window

_RENUMBERING = re.compile(r"\b((?:CUDA|HIP|ROCR)_VISIBLE_DEVICES|CUDA_DEVICE_ORDER)=")


@dataclass(frozen=True)
class Power:
    runs_on: str
    command: Sequence[str]
    baseline_time_s: float
    baseline_delay_s: float
    folder: Path | None = None
    """Where the command runs."""
    of_command: bool = True
    """Whether the work is a user's command. hwassets' own processes may number the GPUs in another way."""

    def meter(self, measured: Sequence[str] = ()) -> Meter:
        """Raises Unavailable if none is known to be the device's. `measured` is the user's command."""
        meters = meters_for(self.runs_on, self.command, self.folder)
        if not meters[0].is_gpu:
            return meters[0]
        if variable := _RENUMBERING.search(" ".join(measured)):
            raise Unavailable(f"the command renumbers the GPUs with {variable[1]}; set that before hwassets instead")
        gpu = gpu_at(self.runs_on, self.of_command)
        if gpu is None:
            raise Unavailable(f"this host has no {self.runs_on}")
        if gpu.why_unmetered:
            raise Unavailable(gpu.why_unmetered)
        return choose_meter(meters, [gpu.meter_id])


def idle(power: Power | None) -> Window:
    """Rests, and returns the window in which to read the idle power. With no metering, it takes no time."""
    return idle_window(power.baseline_delay_s, power.baseline_time_s) if power else idle_window(0, 0)


def idle_window(delay_s: float, seconds: float) -> Window:
    time.sleep(delay_s)
    start = time.monotonic()
    time.sleep(seconds)
    return start, time.monotonic()
