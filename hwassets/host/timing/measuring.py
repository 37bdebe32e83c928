"""Measures a command's time, peak memory and energy, with the meters and the method of SpMV."""

import math
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import psutil

from hwassets.base.errors import HwassetsError, Unavailable, UsageError
from hwassets.host.lock import MEASURED_MARK
from hwassets.host.meters.energy import Loop, Trace, Window, energy_columns
from hwassets.host.meters.metering import Power, idle
from hwassets.host.other_work import OtherWork, busy_caveat
from hwassets.host.processes import exiting_on_sigterm, group_that_ends_with_us
from hwassets.host.timing.caller import Caller, StandardInput

Figure = dict[str, Any]
"""The arguments of `Recording.add`, without the benchmark's name."""

_HIDDEN_BY_LAUNCHER = "the process that starts a command counts too, so the true peak may be lower"
_PIPE_IS_USED_UP = (
    "only the first repeat counts, since the command reads a pipe; redirect its input from a file, or put the whole "
    "pipeline in sh -c '...'"
)
_FLOOR_SLACK = 1.25


@dataclass(frozen=True)
class Cost:
    status: int
    """The exit status; below 0 for a signal."""
    window: Window
    cpu_s: float | None = None
    peak_kib: float | None = None
    floor_kib: float = 0
    """The peak of the process that started it."""
    passed_limit_s: float | None = None
    """The time limit, if it was stopped there."""
    other_busy_cores: float = 0

    @property
    def failure(self) -> str | None:
        if self.passed_limit_s is not None:
            return f"it was stopped at the time limit of {self.passed_limit_s:g} s"
        if self.status < 0:
            return f"a signal ended it: {signal.strsignal(-self.status)}"
        return f"it exited with {self.status}" if self.status else None


@dataclass(frozen=True)
class Measured:
    figures: list[Figure]
    labels: dict[str, str]
    last: Cost
    warnings: list[str]


@dataclass(frozen=True)
class Unattended:
    """How to run a command that has no terminal and no input. Whatever it starts ends with it."""

    folder: Path
    stdout: IO[bytes]
    stderr: IO[bytes]
    time_limit_s: float


def measure(
    command: Sequence[str], repeats: int, power: Power | None, caller: Caller, unattended: Unattended | None = None
) -> Measured:
    """Stops at the first repeat that fails. The caller holds the host lock."""
    named = str(unattended.folder / command[0]) if unattended and "/" in command[0] else command[0]
    if (program := shutil.which(named)) is None:
        raise UsageError(f"{command[0]} is not a program that can be run; for a shell's syntax, use sh -c '...'")
    costs, loops, traces, labels, reason = list[Cost](), list[Loop](), list[Trace](), {}, None
    warnings: list[str] = []
    with ExitStack() as stack:
        try:
            if power:
                meter = power.meter(command)
                traces, labels = stack.enter_context(meter.recording(os.sched_getaffinity(0))), {"meter": meter.name}
        except Unavailable as error:
            reason, power = str(error), None
        after, standard_input = idle(power), StandardInput()
        while len(costs) < repeats and not (costs and costs[-1].failure):
            standard_input.rewind()
            costs.append(_run_once(program, command, caller, unattended))
            before, after = after, idle(None if costs[-1].failure else power)
            loops.append(Loop(before, costs[-1].window, after))
            if repeats > 1 and standard_input.is_used_up(len(costs)):
                costs, loops, warnings = costs[:1], loops[:1], [_PIPE_IS_USED_UP]
                break
    figures = [figure for cost in costs for figure in cost_figures(cost)]
    good = [loop for loop, cost in zip(loops, costs, strict=True) if not cost.failure]
    if traces:
        labels["meter_domain"] = traces[0].domain
        figures += [figure for loop in good for figure in _energy_figures(energy_columns(traces, good, loop), loop)]
    elif reason:
        figures += _energy_figures({"energy_reason": reason}, loops[0])
    return Measured(figures, labels, costs[-1], warnings)


def _run_once(program: str, command: Sequence[str], caller: Caller, unattended: Unattended | None) -> Cost:
    with tempfile.TemporaryFile("w+") as report:
        launcher = [sys.executable, "-I", "-S", str(Path(__file__).with_name("launcher.py"))]
        start = partial(
            subprocess.Popen,
            [*launcher, MEASURED_MARK, str(report.fileno()), program, *command],
            pass_fds=[report.fileno()],
            env=caller.environment,
            umask=caller.umask,
        )
        others, children_cpu_s = OtherWork(), _children_cpu_s()
        if unattended is None:
            _wait_for(start(stdout=2))  # stdout is for the record
        elif not _ends_in_time(start, unattended):
            return Cost(-signal.SIGKILL, (0, unattended.time_limit_s), passed_limit_s=unattended.time_limit_s)
        busy = others.cores(apart_from_cpu_s=_children_cpu_s() - children_cpu_s)
        report.seek(0)
        words = report.read().split()
    if len(words) == 7:
        raise UsageError(f"{command[0]} cannot be run: {os.strerror(int(words[0]))}")
    if len(words) != 6:
        raise HwassetsError("the process that runs the command was killed, so nothing was measured")
    cpu_s, peak_kib, floor_kib, started, ended = map(float, words[1:])
    return Cost(int(words[0]), (started, ended), cpu_s, peak_kib, floor_kib, other_busy_cores=busy)


def _children_cpu_s() -> float:
    return os.times().children_user + os.times().children_system


def _ends_in_time(start: Callable[..., subprocess.Popen[Any]], unattended: Unattended) -> bool:
    streams = {"stdin": subprocess.DEVNULL, "stdout": unattended.stdout, "stderr": unattended.stderr}
    with group_that_ends_with_us() as group:
        process = start(cwd=unattended.folder, process_group=group, **streams)
        with suppress(subprocess.TimeoutExpired):
            process.wait(unattended.time_limit_s)
        has_ended = process.returncode is not None
    process.wait()
    return has_ended


@exiting_on_sigterm()
def _wait_for(process: subprocess.Popen[Any]) -> None:
    """If this process is stopped, so is the command. That shares its process group, to keep the terminal."""
    try:
        process.wait(math.inf)  # with a timeout it polls, so a signal that another thread took is not missed
    except BaseException:
        with suppress(psutil.NoSuchProcess):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    child.terminate()
        process.wait()
        raise


def cost_figures(cost: Cost) -> list[Figure]:
    if cost.failure:
        return [{"metric": "time", "value": None, "unit": "s", "failure": cost.failure}]
    time: Figure = {"metric": "time", "value": cost.window[1] - cost.window[0], "unit": "s"}
    if caveat := busy_caveat(cost.other_busy_cores):
        time["caveat"] = caveat
    if cost.peak_kib is None:
        return [time, unmeasured("peak_memory", "KiB", "that host has no GNU time")]
    is_hidden = cost.peak_kib <= cost.floor_kib * _FLOOR_SLACK
    memory = {"caveat": _HIDDEN_BY_LAUNCHER, "is_watched": False} if is_hidden else {}
    return [
        time,
        {"metric": "cpu_time", "value": cost.cpu_s, "unit": "s", "is_watched": False},
        {"metric": "peak_memory", "value": cost.peak_kib, "unit": "KiB", **memory},
    ]


def unmeasured(metric: str, unit: str, reason: str) -> Figure:
    """It is not watched, since that is no fault of the command."""
    return {"metric": metric, "value": None, "unit": unit, "failure": reason, "is_watched": False}


def _energy_figures(columns: dict[str, Any], loop: Loop) -> Iterator[Figure]:
    """An energy that could not be measured is not watched, since that is no fault of the command."""
    caveat = "; ".join(columns.get("caveats", ())) or None
    plain = {"unit": "J", "is_watched": False, "caveat": caveat}
    if "energy_j" in columns:
        yield plain | {"metric": "energy", "value": columns["energy_j"]}
    if "idle_w" not in columns:
        yield plain | {"metric": "energy_above_idle", "value": None, "failure": columns.get("energy_reason", caveat)}
        return
    above, doubt = columns["energy_j"] - columns["idle_w"] * loop.seconds, columns["dynamic_energy_uncertainty_j"]
    if above <= doubt:
        plain["caveat"] = "; ".join(filter(None, (caveat, "the energy above idle is within its uncertainty")))
    yield plain | {"metric": "energy_above_idle", "value": above, "is_watched": above > doubt}
    yield plain | {"metric": "energy_uncertainty", "value": doubt}
    yield plain | {"metric": "idle_power", "value": columns["idle_w"], "unit": "W"}
