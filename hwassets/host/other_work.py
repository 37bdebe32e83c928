"""How many CPUs other processes keep busy while something is timed."""

import time

import psutil

_BUSY_CORES = 0.5
_TICKS_S = 0.03
"""Linux counts CPU time in ticks of 10 ms, so this much may be rounding."""


def busy_cpu_s() -> float:
    """Returns the CPU time of all the host's processes but this one, since some fixed moment."""
    times = psutil.cpu_times()
    return times.user + times.nice + times.system - time.process_time()


class OtherWork:
    """Counts from when it is made."""

    def __init__(self) -> None:
        self._started, self._cpu_s = time.monotonic(), busy_cpu_s()

    def cores(self, apart_from_cpu_s: float = 0) -> float:
        used = busy_cpu_s() - self._cpu_s - apart_from_cpu_s - _TICKS_S
        return max(0, used) / (time.monotonic() - self._started)


def busy_caveat(cores: float) -> str | None:
    return f"other processes kept {cores:.1f} CPUs busy" if cores > _BUSY_CORES else None
