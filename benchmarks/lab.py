"""The cost of small ingests beside release 0.1.0, that of a query, and the disk that a growing log takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measuring import HWASSETS, Cost, cost_of, print_machine, typical
from nightly_sweeps import log, small_log

from hwassets.base.files import size_of

REPOSITORY, FIRST_RELEASE = Path(__file__).resolve().parents[1], "1c88f30"
PAIRS, ROUNDS, APPENDS = 15, 3, 50


def small_ingests(folder: Path) -> None:
    subprocess.run(["git", "clone", "--quiet", REPOSITORY, folder / "release"], check=True)
    subprocess.run(["git", "-C", folder / "release", "checkout", "--quiet", FIRST_RELEASE], check=True)
    (folder / "logs").mkdir()
    for number in range(1000):
        (folder / "logs" / f"{number}.log").write_text(small_log(number))
    time.sleep(2)  # or the ingest would wait for the files to be quiet

    def ingest(code: Path, lab: str, *paths: Path) -> Cost:
        flags = ("--device", "gpu") if paths else ()
        return cost_of(sys.executable, "-m", "hwassets", "ingest", *paths, *flags, "--lab", folder / lab, cwd=code)

    sides = ((folder / "release", "old"), (REPOSITORY, "new"))
    # The first pair makes the labs and Python's compiled files, and is left out.
    pairs = [[ingest(*side, folder / "logs" / f"{number}.log") for side in sides] for number in range(PAIRS + 1)][1:]
    old, new = (typical(list(costs)) for costs in zip(*pairs, strict=True))
    ratio = median(ours.cpu_s / theirs.cpu_s for theirs, ours in pairs)
    print(f"1 log, release 0.1.0 {old}\n1 log                {new}  {ratio:.2f}x the CPU")
    rounds = []
    for turn in range(ROUNDS):
        for code, lab in sides:
            ingest(code, f"{lab}{turn}")  # Dagster's first start is no part of either
        one = ingest(folder / "release", f"old{turn}", folder / "logs" / "0.log")
        rounds.append((one, ingest(REPOSITORY, f"new{turn}", folder / "logs")))
    ratio = median(many.wall_s / one.wall_s for one, many in rounds)
    print(f"1,000 logs           {typical([many for _, many in rounds])}  {ratio:.2f}x the time of the release's one")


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
