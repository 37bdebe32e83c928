"""Ingests plain tables beside DuckDB's own load of them: NumPy's history, GEMM results, and thousands of devices.

It needs the history in ../shared, and installs asv to compare with.
"""

import csv
import gzip
import shutil
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from measuring import HWASSETS, SHARED_TOOLS, Cost, cost_of, print_machine, typical

HISTORY = SHARED_TOOLS.parent / "samples" / "histories" / "numpy_i7.csv.gz"
ROUNDS = 5
BARE_LOAD = """import duckdb, sys; duckdb.connect(sys.argv[2]).execute(f"CREATE TABLE t AS FROM '{sys.argv[1]}'")"""
DETECT_STEPS = """
import csv, gzip, sys
sys.path.append(sys.argv[2])
from asv.step_detect import detect_steps
for column in list(zip(*csv.reader(gzip.open(sys.argv[1], "rt"))))[2:]:
    detect_steps(list(map(float, column[1:])))
"""


def write_table(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def write_tables(folder: Path) -> None:
    with gzip.open(HISTORY, "rt") as file:
        (_, _, *names), *runs = csv.reader(file)
    results = ((run[0], run[1], name, value, "s") for run in runs for name, value in zip(names, run[2:], strict=True))
    write_table(folder / "numpy.csv", "measured_at commit benchmark value unit", results)

    times = iter(np.random.default_rng(0).lognormal(5, 0.2, 596 * 200).round(3).tolist())
    gemms = (
        (f"tile_{kernel}", 256 + 8 * m, 1024, 1024, "fp16", next(times)) for m in range(596) for kernel in range(200)
    )
    write_table(folder / "gemms.csv", "kernel m n k dtype time_us", gemms)

    for count in (500, 5000):
        hosts = ((f"runner-{host}", f"b{index}", 10 + host / 1e4, "ms") for host in range(count) for index in range(5))
        write_table(folder / f"{count} devices.csv", "device benchmark value unit", hosts)


def ingest(folder: Path, name: str) -> Cost:
    """Into a lab that is empty, but has had Dagster's first start."""
    shutil.rmtree(lab := folder / "lab", ignore_errors=True)
    shutil.copytree(folder / "empty", lab, symlinks=True)
    said = () if "devices" in name else ("--device", "rig")
    origin = () if name == "numpy" else ("--origin", "synthetic")
    return cost_of(HWASSETS, "ingest", folder / f"{name}.csv", *said, *origin, "--lab", lab)


def measure(folder: Path) -> dict[str, list[Cost]]:
    costs = defaultdict(list)
    for turn in range(ROUNDS):  # side by side, since the machine's speed drifts
        for name in ("numpy", "gemms"):
            load = cost_of(sys.executable, "-c", BARE_LOAD, folder / f"{name}.csv", folder / f"{name}{turn}.duckdb")
            costs[f"{name} in DuckDB"].append(load)
            costs[name].append(ingest(folder, name))
        costs["asv's steps"].append(cost_of(sys.executable, "-c", DETECT_STEPS, HISTORY, folder / "tools"))
        for name in ("500 devices", "5000 devices"):
            costs[name].append(ingest(folder, name))
    return costs


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        write_tables(Path(scratch))
        cost_of(sys.executable, "-m", "pip", "install", "--target", Path(scratch, "tools"), "asv==0.6.6")
        cost_of(HWASSETS, "ingest", "--lab", Path(scratch, "empty"))
        time.sleep(2)  # or the ingest would wait for the files to be quiet
        measured = measure(Path(scratch))
    for what, own in measured.items():
        print(f"{what:<17}{typical(own)}")
    for what, floor, figure in (
        ("numpy", "numpy in DuckDB", "cpu_s"),
        ("numpy", "asv's steps", "cpu_s"),
        ("gemms", "gemms in DuckDB", "cpu_s"),
        ("5000 devices", "500 devices", "cpu_s"),
        ("5000 devices", "500 devices", "written_mb"),
    ):
        pairs = zip(measured[what], measured[floor], strict=True)
        print(f"{what} over {floor}, {figure}: {median(getattr(a, figure) / getattr(b, figure) for a, b in pairs):.2f}")
