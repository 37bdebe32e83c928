"""The child process of a measurement: it pins itself, calibrates, and runs idle, work, idle."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError
from hwassets.base.readers import Notes
from hwassets.host import machine
from hwassets.host.meters.energy import Loop, Window
from hwassets.host.meters.metering import idle_window
from hwassets.host.other_work import OtherWork
from hwassets.spmv import placement
from hwassets.spmv.kernels import Kernel, prepare
from hwassets.spmv.matrices import Synthetic
from hwassets.spmv.readers.matrix_files import load_matrix


@dataclass(frozen=True)
class Work:
    matrix: Path | Synthetic
    format: str
    backend: str
    dtype: str
    threads: int | None
    """None for every core of one NUMA node."""
    runs_on: str


@dataclass(frozen=True)
class Protocol:
    iterations: int
    min_time_s: float
    baseline_time_s: float
    baseline_delay_s: float
    repeats: int


@dataclass(frozen=True)
class Ready:
    columns: dict[str, Any]
    cpus: list[int]
    gpu_ids: tuple[str, ...]


def run(work: Work, protocol: Protocol) -> Iterator[Ready | int | tuple[Loop, float]]:
    """Yields Ready, the number of iterations, then each loop with the CPUs that others kept busy."""
    # Here, not in the parent, so that it chooses among the CPUs that a launch prefix left it.
    cpus, nodes = placement.choose_cpus(work.threads, os.sched_getaffinity(0))
    os.sched_setaffinity(0, cpus)
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS"), str(len(cpus)))  # read when torch loads
    os.environ |= {"OMP_PROC_BIND": "true", "OMP_PLACES": ",".join(f"{{{cpu}}}" for cpu in cpus)}
    matrix = work.matrix.make() if isinstance(work.matrix, Synthetic) else load_matrix(Content(work.matrix), Notes())
    if not len(matrix.values):
        raise HwassetsError("the matrix has no entries")
    kernel, columns = prepare(matrix, work.format, work.backend, work.dtype, work.runs_on, len(cpus))
    cache = None if kernel.gpu_name else placement.cache_bytes(cpus[0])
    columns |= {
        "n_rows": matrix.shape[0],
        "n_cols": matrix.shape[1],
        "stored": len(matrix.values),
        "threads": len(cpus),
    }
    columns |= {"hardware": kernel.gpu_name or machine.cpu_name(), "affinity": placement.cpu_list(cpus)}
    columns["fits_in_cache"] = cache and columns["bytes_per_spmv"] <= cache
    columns["caveats"] = [f"its threads span {nodes} NUMA nodes"] if nodes > 1 else []
    columns["caveats"] += [kernel.caveat] if kernel.caveat else []
    del matrix
    yield Ready(columns, cpus, kernel.gpu_ids)
    yield (count := calibrate(kernel, protocol.iterations, protocol.min_time_s))
    idle = partial(idle_window, protocol.baseline_delay_s, protocol.baseline_time_s)
    after = idle()
    for _ in range(protocol.repeats):
        others = OtherWork()
        window = timed_loop(kernel, count)
        busy = others.cores()
        before, after = after, idle()
        yield Loop(before, window, after), busy


def timed_loop(kernel: Kernel, count: int) -> Window:
    """Multiplies `count` times. Returns the start and end, on the clock that all of the host's processes share."""
    multiply = kernel.multiply
    kernel.finish()
    start = time.monotonic()
    for _ in range(count):
        multiply()
    kernel.finish()
    return start, time.monotonic()


def calibrate(kernel: Kernel, count: int, seconds: float) -> int:
    while True:
        start, end = timed_loop(kernel, count)
        if end - start >= seconds:
            return count
        count = math.ceil(count * min(100, 1.05 * seconds / max(end - start, 1e-9)))  # rounded down, it can stall
