"""The cost of many small logs, of a query, and the time from dropping a log to querying it."""

import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb
from measuring import HWASSETS, cost_of, print_machine, typical

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from hwassets_tests.ck_files import log

ROUNDS, DROPS = 3, 6


def small_log(number: int) -> str:
    return "# origin: synthetic\n" + log(*range(16, 66), ms=0.01 + number / 1e4)


def many_logs(folder: Path) -> None:
    for count in (1, 1000):
        (folder / f"logs{count}").mkdir()
        for number in range(count):
            (folder / f"logs{count}" / f"{number}.log").write_text(small_log(number))
    time.sleep(2)  # or the ingest would wait for the files to be quiet
    costs = {1: [], 1000: []}
    for turn in range(ROUNDS):
        for count, found in costs.items():
            lab = folder / f"lab{count}-{turn}"
            cost_of(HWASSETS, "ingest", "--lab", lab)  # Dagster's first start is no part of either
            found.append(cost_of(HWASSETS, "ingest", folder / f"logs{count}", "--device", "gpu", "--lab", lab))
    one, many = map(typical, costs.values())
    print(f"ingest 1 log      {one}\ningest 1,000 logs {many}  {many.wall_s / one.wall_s:.2f}x the time")


def query(lab: Path) -> None:
    code = "import duckdb, sys; print(duckdb.connect(sys.argv[1], read_only=True).execute('select 1').fetchall())"
    commands = [(sys.executable, "-c", code, lab / "warehouse.duckdb"), (HWASSETS, "sql", "select 1", "--lab", lab)]
    bare, ours = map(typical, zip(*([cost_of(*command) for command in commands] for _ in range(15)), strict=True))
    print(f"bare duckdb       {bare}\nhwassets sql      {ours}  {ours.wall_s / bare.wall_s:.2f}x the time")


def drop_to_query(lab: Path) -> None:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    cost_of(HWASSETS, "init", lab)
    command = [HWASSETS, "up", "--lab", lab, "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            waits = [drop(lab, number) for number in range(DROPS + 1)][1:]  # the first includes the server's start
            time.sleep(10)  # lets the last run end
        finally:
            server.send_signal(signal.SIGINT)
    print(f"drop to query     {min(waits):.1f} to {max(waits):.1f} s over {DROPS} drops, each under a new device")


def drop(lab: Path, number: int) -> float:
    time.sleep(6 + number)  # meets the sensor's 5 s loop at different points
    (lab / "inbox" / f"gpu{number}").mkdir()
    (lab / "inbox" / f"gpu{number}" / "x.log").write_text(small_log(number))
    started = time.perf_counter()
    while time.perf_counter() - started < 120:
        with duckdb.connect((lab / "warehouse.duckdb").resolve(), read_only=True) as database:
            if database.execute("FROM gemm_runs WHERE device = ?", [f"gpu{number}"]).fetchall():
                return time.perf_counter() - started
        time.sleep(0.25)
    raise SystemExit("the log was never ingested")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        many_logs(Path(scratch))
        query(Path(scratch) / "lab1-0")
        drop_to_query(Path(scratch) / "served")
