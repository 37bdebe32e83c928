"""The cost of small ingests beside an empty Dagster run, that of a query, and the disk that a growing log takes."""

import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measuring import HWASSETS, Cost, cost_of, print_machine, typical
from nightly_sweeps import log, small_log

from hwassets.base.files import size_of

PAIRS, ROUNDS, APPENDS = 15, 3, 50
EMPTY_RUN = """
import dagster as dg, duckdb, sys
with dg.DagsterInstance.from_config(sys.argv[1]) as instance:
    dg.materialize([dg.asset(lambda: duckdb.sql("select 1").fetchall(), name="one")], instance=instance)
"""


def small_ingests(folder: Path) -> None:
    (folder / "dagster").mkdir()
    (folder / "dagster/dagster.yaml").write_text("telemetry: {enabled: false}")
    (folder / "logs").mkdir()
    for number in range(1000):
        (folder / "logs" / f"{number}.log").write_text(small_log(number))
    time.sleep(2)  # or the ingest would wait for the files to be quiet

    def ingest(lab: str, *paths: Path) -> Cost:
        return cost_of(HWASSETS, "ingest", *paths, *(("--device", "gpu") if paths else ()), "--lab", folder / lab)

    def pair(number: int) -> tuple[Cost, Cost]:
        floor = cost_of(sys.executable, "-c", EMPTY_RUN, folder / "dagster")
        return floor, ingest("new", folder / "logs" / f"{number}.log")

    # The first pair makes the lab and Python's compiled files, and is left out.
    pairs = [pair(number) for number in range(PAIRS + 1)][1:]
    empty, one = (typical(list(costs)) for costs in zip(*pairs, strict=True))
    ratio = median(ours.cpu_s / floor.cpu_s for floor, ours in pairs)
    print(f"an empty Dagster run {empty}\n1 log                {one}  {ratio:.2f}x the CPU")
    rounds, singles = [], []
    for turn in range(ROUNDS):
        ingest(f"many{turn}")  # Dagster's first start is no part of it
        rounds.append(ingest(f"many{turn}", folder / "logs"))
        ingest(f"one{turn}")
        singles.append(ingest(f"one{turn}", folder / "logs" / "0.log"))
    many = typical(rounds)
    print(f"1,000 logs           {many}  {many.cpu_s / empty.cpu_s:.2f}x the CPU")
    ratio = median(many.cpu_s / single.cpu_s for many, single in zip(rounds, singles, strict=True))
    print(f"1,000 logs take {ratio:.2f}x the CPU of one, in turns")


def query(lab: Path) -> None:
    code = "import duckdb, sys; print(duckdb.connect(sys.argv[1], read_only=True).execute('select 1').fetchall())"
    commands = [(sys.executable, "-c", code, lab / "warehouse.duckdb"), (HWASSETS, "sql", "select 1", "--lab", lab)]
    bare, ours = map(typical, zip(*([cost_of(*command) for command in commands] for _ in range(15)), strict=True))
    print(f"bare duckdb          {bare}\nhwassets sql         {ours}  {ours.wall_s / bare.wall_s:.2f}x the time")


def growing_log(lab: Path) -> None:
    cost_of(HWASSETS, "init", lab)
    (lab / "hwassets.toml").write_text("sensor.quiet_seconds = 0")
    path = lab.with_name("growing.log")
    for number in range(APPENDS):
        with path.open("a") as file:
            file.write(log(*range(16, 516), ms=0.01 + number / 1e6))
        cost_of(HWASSETS, "ingest", path, "--device", "gpu", "--origin", "synthetic", "--lab", lab)
    sizes = {
        name: sum(f.lstat().st_size for f in (lab / name).rglob("*"))
        for name in ("store", "snapshots", "cache", "dagster")
    }
    shares = ", ".join(f"{name}/ {size / size_of(path):.2f}x" for name, size in sizes.items())
    print(f"a log of {size_of(path) / 1e6:.1f} MB, ingested after each of {APPENDS} appends: {shares}")
    print(f"SQLite logs left in dagster/: {len(list(lab.glob('dagster/**/*-wal')))}")


def refused_file(lab: Path) -> None:
    with (path := lab.with_name("zeros.bin")).open("wb") as file:
        file.write(b"\x01\x02\x03")
        file.truncate(10**9)
    before = size_of(lab / "store")
    cost_of(HWASSETS, "ingest", path, "--lab", lab, statuses=(1,))
    print(f"a refused file of 1 GB adds {size_of(lab / 'store') - before:,} bytes to the store")


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        small_ingests(Path(scratch))
        query(Path(scratch) / "new")
        growing_log(Path(scratch) / "grown")
        refused_file(Path(scratch) / "grown")
