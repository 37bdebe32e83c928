"""Times whole processes, and prints what the benchmarks find."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SHARED_TOOLS = Path(__file__).resolve().parents[2] / "shared" / "tools"
HWASSETS = Path(sys.executable).with_name("hwassets")


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_mib: float
    written_mb: float

    def __str__(self) -> str:
        return (
            f"{self.cpu_s:6.2f} CPU-s {self.wall_s:6.2f} s {self.peak_mib:5.0f} MiB {self.written_mb:7.1f} MB written"
        )


def cost_of(*command: object, statuses: tuple[int, ...] = (0,), cwd: Path | None = None) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, cwd=cwd)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit(f"{command} exited with {process.returncode}")
    return Cost(
        time.perf_counter() - started,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
        usage.ru_oublock * 512 / 1e6,
    )


def typical(costs: list[Cost]) -> Cost:
    """The median times and writes, and the highest memory."""
    return Cost(
        median(c.wall_s for c in costs),
        median(c.cpu_s for c in costs),
        max(c.peak_mib for c in costs),
        median(c.written_mb for c in costs),
    )


def git(folder: Path, *arguments: object) -> str:
    command = ["git", "-C", folder, "-c", "user.name=benchmark", "-c", "user.email=benchmark@example.com", *arguments]
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout.strip()


@contextmanager
def busy_cores(is_wanted: bool, for_each_core: int = 1) -> Iterator[None]:
    """Keeps every core busy with processes that sort lists, and so use the caches and the memory too."""
    work = "import random\nwhile True: sorted(random.random() for _ in range(200_000))"
    count = (os.cpu_count() or 1) * for_each_core * is_wanted
    others = [subprocess.Popen([sys.executable, "-c", work]) for _ in range(count)]
    try:
        yield
    finally:
        for process in others:
            process.kill()
            process.wait()


def print_machine() -> None:
    lines = Path("/proc/cpuinfo").read_text().splitlines() if Path("/proc/cpuinfo").exists() else []
    model = next(
        (line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine()
    )
    print(f"{model}, {os.cpu_count()} cores, Python {platform.python_version()}")
