"""Tests run side by side, so any timing would note a busy host. This scripts the load, for forks too."""

import os
import time

from hwassets.host import other_work

BUSY_CORES = "HWASSETS_TESTS_BUSY_CORES"
real_busy_cpu_s = other_work.busy_cpu_s


def script_the_load():
    other_work.busy_cpu_s = lambda: float(os.environ.get(BUSY_CORES, 0)) * time.monotonic()
