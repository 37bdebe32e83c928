"""Synthetic inputs: nightly sweeps of the same series, as Parquet files dated a day apart, and small logs."""

import os
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from hwassets_tests.gemm.ck_files import kernel, log

KERNELS = 100
DAY_SECONDS = 86_400
FIRST_NIGHT = time.time() - 3100 * DAY_SECONDS


def write_night(folder: Path, night: int, series: int) -> Path:
    """Every kernel on series / 100 shapes, with 2% noise. One result in 1,000 is invalid, and one kernel stops."""
    rng, index = np.random.default_rng(night), np.arange(series)
    m = 1024 + 8 * (index // KERNELS)
    ms = m / 1e4 * rng.normal(1, 0.02, series)
    tiles = index % KERNELS + (night < 10) * (index % KERNELS == 0) * KERNELS
    table = {
        "kernel_name": pa.array([kernel(tile + 1) for tile in range(KERNELS + 1)]).take(tiles),
        "m": m,
        "n": np.full(series, 1024),
        "k": np.full(series, 1024),
        "latency_ms": ms,
        "measured_tflops": 2 * m * 1024**2 / 1e9 / ms,
        "is_valid": index % 1000 != 7,
    }
    folder.mkdir(exist_ok=True)
    pq.write_table(pa.table(table), path := folder / f"{night:04}.parquet")
    os.utime(path, (0, FIRST_NIGHT + night * DAY_SECONDS))
    return path


def small_log(number: int) -> str:
    """Fifty results. Each number gives other content."""
    return "# origin: synthetic\n" + log(*range(16, 66), ms=0.01 + number / 1e6)
