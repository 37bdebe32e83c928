"""The named queries, the report and one more small ingest, at 1 and at 10 million rows of gemm_runs."""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import HWASSETS, cost_of, print_machine, typical

from hwassets.lab.catalog import built_in_catalog
from hwassets.lab.sql_files import sql_files

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from hwassets_tests.ck_files import kernel, log

NIGHTS, KERNELS = 20, 500


def fill(lab: Path, folder: Path, rows: int) -> None:
    """Synthetic nightly sweeps of one device and config, as Parquet."""
    rng, count = np.random.default_rng(0), rows // NIGHTS
    m = 1024 + 8 * (np.arange(count) // KERNELS)
    names = pa.array([kernel(tile) for tile in range(KERNELS)]).take(np.arange(count) % KERNELS)
    folder.mkdir()
    for night in range(NIGHTS):
        ms = m / 1e4 * rng.normal(1, 0.02, count)
        figures = {"latency_ms": ms, "measured_tflops": 2 * m * 1024**2 / 1e9 / ms, "is_valid": m > 0}
        shape = {"m": m, "n": np.full(count, 1024), "k": np.full(count, 1024)}
        pq.write_table(pa.table({"kernel_name": names, **shape, **figures}), folder / f"{night:02}.parquet")
    cost = cost_of(HWASSETS, "ingest", folder, "--device", "gpu", "--origin", "synthetic", "--lab", lab)
    print(f"ingest of {rows:,} rows {cost}")


def small_ingest_s(lab: Path, folder: Path) -> float:
    paths = [folder / f"{lab.name}-{number}.log" for number in range(3)]
    for number, path in enumerate(paths):
        path.write_text(log(*range(50), ms=0.1 + number / 1e3))
    time.sleep(2)  # or the ingest would wait for the files to be quiet
    return typical([cost_of(HWASSETS, "ingest", path, "--device", "gpu", "--lab", lab) for path in paths]).wall_s


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as scratch:
        root, times = Path(scratch), {}
        cost_of(HWASSETS, "ingest", "--lab", root / "empty")
        empty = small_ingest_s(root / "empty", root)
        for rows in (10**6, 10**7):
            fill(lab := root / f"lab{rows}", root / f"in{rows}", rows)
            commands = {query.name: ("sql", query.name) for query in sql_files("queries", built_in_catalog())} | {
                "report": ("report",)
            }
            for name, command in commands.items():
                times.setdefault(name, []).append(cost_of(HWASSETS, *command, "--lab", lab).wall_s)
            times.setdefault("small ingest", []).append(small_ingest_s(lab, root))
    for name, (small, large) in times.items():
        print(f"{name:<20}{small:6.1f} s{large:6.1f} s{large / small:6.1f} times")
    print(f"the small ingest takes {empty:.1f} s in an empty lab; {times['small ingest'][1] / empty:.1f} times that")
