"""Times and meters an ONNX model on each point of a sweep. Each point has a child process, so its memory is its own."""

import itertools
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.host.children import run_child
from hwassets.host.memory import limit_memory
from hwassets.host.meters.energy import Loop, Trace, energy_columns
from hwassets.host.meters.metering import Power, idle
from hwassets.host.other_work import OtherWork, busy_caveat
from hwassets.models.measuring.workloads import Row, Sweep, Workload, workloads_of
from hwassets.models.running.runtimes import OnnxRunner, Setup, repeated_ms, usage_of

VERSION = 4

_FEWEST_CALLS = 10


def each_point(
    path: Path, setup: Setup, sweep: Sweep, run: Callable[[Workload, Setup], Row], may_all_fail: bool = False
) -> list[tuple[Workload, Row]]:
    """Runs each workload at each number of threads. A point that fails is a row with a `failure`.

    If all fail, it raises the first error, unless `may_all_fail`.
    """
    points, errors = [], []
    for workload, threads in itertools.product(
        workloads_of(path, sweep, setup.time_limit_s), dict.fromkeys(sweep.threads)
    ):
        row = workload.columns() | {"runs_on": setup.runs_on, "threads": threads}
        try:
            points.append((workload, row | run(workload, replace(setup, threads=threads))))
        except Unavailable:
            raise
        except HwassetsError as error:
            points.append((workload, row | {"failure": str(error)}))
            errors.append(error)
    if len(errors) == len(points) and not may_all_fail:
        raise errors[0]
    return points


def benchmark(path: Path, workload: Workload, setup: Setup, seconds: float, power: Power | None = None) -> Row:
    """Raises Unavailable if the device cannot run it, and ChildFailed on a crash."""
    row: Row = {"batch": workload.batch, "macs": workload.macs, "macs_note": workload.macs_note}
    traces: list[Trace] = []
    with ExitStack() as stack:
        try:
            if power is None:
                raise Unavailable("it was not metered")
            meter = replace(power, of_command=False).meter()
            traces, row["meter"] = stack.enter_context(meter.recording(os.sched_getaffinity(0))), meter.name
        except Unavailable as error:
            row["energy_reason"], power = str(error), None
        limit = setup.time_limit_s + (2 * (power.baseline_time_s + power.baseline_delay_s) if power else 0)
        [(timed, loop)] = run_child(f"{__name__}:measure", (path, workload, setup, seconds, power), limit)
    energy = _energy(traces, loop, timed["repeats"]) if traces else {}
    return row | dict(timed) | energy | workload.columns(busy_caveat(timed["other_busy_cores"]), energy.get("caveat"))


def measure(
    path: Path, workload: Workload, setup: Setup, seconds: float, power: Power | None
) -> Iterator[tuple[Row, Loop]]:
    limit_memory(setup.memory_limit_mib)
    runner = OnnxRunner(path, setup)
    calls = runner.warmed_up(workload.feeds())
    before = idle(power)
    others, start = OtherWork(), time.monotonic()
    times = repeated_ms(calls, seconds, _FEWEST_CALLS)
    busy = others.cores()
    loop = Loop(before, (start, time.monotonic()), idle(power))
    yield (
        {
            **{f"latency_p{share}_ms": float(np.percentile(times, share)) for share in (50, 90, 99)},
            "latency_mean_ms": float(np.mean(times)),
            "latency_min_ms": min(times),
            "throughput_per_s": 1000 * workload.batch * len(times) / sum(times),
            "repeats": len(times),
            "load_ms": runner.load_ms,
            "other_busy_cores": busy,
            **usage_of(runner),
        },
        loop,
    )


def _energy(traces: Sequence[Trace], loop: Loop, calls: int) -> Row:
    found = energy_columns(traces, [loop], loop)
    row = {"meter_domain": found["domain"], "energy_reason": found.get("energy_reason")}
    joules = {"energy_mj": found.get("energy_j")}
    if "idle_w" in found:
        joules["energy_above_idle_mj"] = found["energy_j"] - found["idle_w"] * loop.seconds
        joules["energy_uncertainty_mj"] = found["dynamic_energy_uncertainty_j"]
    row |= {name: 1000 * value / calls for name, value in joules.items() if value is not None}
    return row | {"caveat": "; ".join(found.get("caveats", ()))}
