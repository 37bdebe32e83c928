"""How any work is metered: the device's meter, and the idle windows before and after."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hwassets.base.energy import Window
from hwassets.base.gpus import gpu_at
from hwassets.base.meters import Meter
from hwassets.base.meters.detection import choose_meter, meters_for


@dataclass(frozen=True)
class Power:
    runs_on: str
    command: Sequence[str]
    baseline_time_s: float
    baseline_delay_s: float
    folder: Path | None = None
    """Where the command runs."""

    def meter(self) -> Meter:
        """Raises Unavailable if the host has none for the device."""
        meters = meters_for(self.runs_on, self.command, self.folder)
        if not meters[0].is_gpu:
            return meters[0]
        gpu = gpu_at(self.runs_on)
        if gpu and gpu.is_amd and len(meters) == 1:  # AMD's sensors have no UUID
            return meters[0]
        return choose_meter(meters, [gpu.uuid] if gpu and "MIG" not in gpu.name else [])


def idle(power: Power | None) -> Window:
    """Rests, and returns the window in which to read the idle power. With no metering, it takes no time."""
    return idle_window(power.baseline_delay_s, power.baseline_time_s) if power else idle_window(0, 0)


def idle_window(delay_s: float, seconds: float) -> Window:
    time.sleep(delay_s)
    start = time.monotonic()
    time.sleep(seconds)
    return start, time.monotonic()
