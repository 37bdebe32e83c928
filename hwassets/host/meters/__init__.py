"""Power meters: a module for each kind, `detection` to choose among them, and `energy` to turn readings to joules."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hwassets.host.meters.energy import Trace

INSTANT_DOMAIN, AVERAGED_DOMAIN = "gpu by instant power", "gpu by averaged power"

_INTERVAL_S = 0.04


@dataclass(frozen=True)
class Sensor:
    domain: str
    name: str
    read: Callable[[], float]
    """Joules if it counts, else watts. May raise OSError or ValueError."""
    counts: bool
    range_j: float = 0
    """Where a counter wraps; 0 if that is unknown."""
    averages_s: float = 0


@dataclass(frozen=True)
class Meter:
    name: str
    sensors: tuple[Sensor, ...]
    """The first one's domain is the one that is reported."""
    is_gpu: bool = False
    gpu_id: str | None = None
    """An NVIDIA GPU's UUID, or an AMD GPU's PCI domain, bus and device: its sensors' folder has no UUID."""
    why_shared: str | None = None
    """How it covers other GPUs too, if it does."""

    @property
    def summary(self) -> str:
        return ", ".join(f"{sensor.domain} ({sensor.name})" for sensor in self.sensors)

    @contextmanager
    def recording(self, cpus: set[int]) -> Iterator[list[Trace]]:
        """The traces fill from a thread on these CPUs, until the block ends."""
        traces = [Trace(sensor.domain, sensor.name, sensor.counts, sensor.averages_s) for sensor in self.sensors]
        stop = threading.Event()

        def pinned() -> None:
            os.sched_setaffinity(0, cpus)  # of this thread alone
            self.sample(traces, stop)

        thread = threading.Thread(target=pinned)
        thread.start()
        try:
            yield traces
        finally:
            stop.set()
            thread.join()

    def sample(self, traces: list[Trace], stop: threading.Event) -> None:
        while not stop.wait(_INTERVAL_S):
            for sensor, trace in zip(self.sensors, traces, strict=True):
                try:
                    value = sensor.read()
                except (OSError, ValueError):
                    continue  # a long gap makes the result NULL
                trace.add(time.monotonic(), value, sensor.range_j)
