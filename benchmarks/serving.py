"""An idle `hwassets up` beside a stock Dagster with one empty sensor, and the time from a drop to a query."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median

import psutil
from measuring import HWASSETS, cost_of, print_machine
from nightly_sweeps import small_log

import hwassets

SOURCES, OTHER_FILES, DROPS = 2_000, 20_000, 6
SETTLING_SECONDS, IDLE_SECONDS = 90, 240
STOCK = """
import dagster as dg

@dg.sensor(default_status=dg.DefaultSensorStatus.RUNNING)
def empty():
    return dg.SkipReason("Nothing is new.")

defs = dg.Definitions(sensors=[empty])
"""


@contextmanager
def serving(*command: object, **environment: str) -> Iterator[psutil.Process]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = psutil.Popen(
        [*map(str, command), "--port", str(port)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | environment,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell's background job ignores it
    )
    try:
        yield server
    finally:
        server.send_signal(signal.SIGINT)
        server.wait()


def spent(server: psutil.Process) -> tuple[float, float]:
    """The CPU seconds and the megabytes written of a process and all below it, those that have ended too."""
    cpu = written = 0.0
    for process in (server, *server.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            cpu, written = cpu + sum(process.cpu_times()[:4]), written + process.io_counters().write_bytes / 1e6
    return cpu, written


def fill(lab: Path) -> None:
    cost_of(HWASSETS, "init", lab)
    for number in range(SOURCES + OTHER_FILES):
        (folder := lab / "inbox" / "gpu" / f"night{number % 200}").mkdir(parents=True, exist_ok=True)
        is_source = number < SOURCES
        (folder / f"{number}.{'log' if is_source else 'txt'}").write_text(
            small_log(number) if is_source else f"note {number}"
        )
    time.sleep(2)  # or the ingest would wait for the files to be quiet
    cost_of(HWASSETS, "ingest", "--lab", lab, statuses=(1,))  # the other files are refused


def idle(folder: Path, ours: psutil.Process) -> None:
    (home := folder / "stock").mkdir()
    (home / "stock.py").write_text(STOCK)
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    with serving(sys.executable, "-m", "dagster", "dev", "-f", home / "stock.py", DAGSTER_HOME=str(home)) as stock:
        time.sleep(SETTLING_SECONDS)
        before = [spent(server) for server in (stock, ours)]
        time.sleep(IDLE_SECONDS)
        after = [spent(server) for server in (stock, ours)]
    for index, unit in enumerate(("CPU-s", "MB written")):
        theirs, own = (
            60 * (end[index] - start[index]) / IDLE_SECONDS for start, end in zip(before, after, strict=True)
        )
        print(f"idle, {unit} a minute: stock {theirs:.2f}, hwassets {own:.2f}, {own / theirs:.2f}x", flush=True)


def drop(lab: Path, number: int) -> float:
    time.sleep(20 + 1.3 * number)  # lets the last run end, and meets the sensor at different points
    (lab / "inbox" / f"gpu{number}").mkdir()
    (lab / "inbox" / f"gpu{number}" / "x.log").write_text(small_log(SOURCES + number))
    started, shown = time.perf_counter(), None
    while time.perf_counter() - started < 120:
        if shown != (shown := (lab / "warehouse.duckdb").resolve()):
            with hwassets.connect(lab) as database:
                if database.execute("FROM gemm_runs WHERE device = ?", [f"gpu{number}"]).fetchall():
                    return time.perf_counter() - started
        time.sleep(0.05)
    raise SystemExit("the log was never ingested")


def drops(lab: Path, kind: str) -> None:
    waits = [drop(lab, number) for number in range(DROPS)]
    print(
        f"drop to query in {kind}: median {median(waits):.1f} s, from {min(waits):.1f} to {max(waits):.1f} s",
        flush=True,
    )
    time.sleep(10)


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        small, full = Path(scratch, "small"), Path(scratch, "full")
        with serving(HWASSETS, "up", "--lab", small):
            time.sleep(10)
            drops(small, "a small lab")
        fill(full)
        with serving(HWASSETS, "up", "--lab", full) as server:
            idle(Path(scratch), server)
            drops(full, "that lab")
