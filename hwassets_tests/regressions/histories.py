"""Made-up histories of benchmarks, as plain tables."""

from datetime import datetime, timedelta

import numpy as np

START = datetime.fromisoformat("2026-01-01")


def steady(nights, series, noise=0.005, seed=0):
    return np.random.default_rng(seed).normal(1, noise, (nights, series))


def table(values, first=0, device="gpu", unit="s", **columns):
    """Night N is the commit cN, and a column of `values` the benchmark bN. NaN is no result."""
    lines = [",".join(["device,commit,measured_at,benchmark,value,unit", *columns])]
    for night, row in enumerate(values, first):
        start = f"{device},c{night},{START + timedelta(days=night)}"
        lines += [
            ",".join([f"{start},b{series},{value:.6f},{unit}", *columns.values()])
            for series, value in enumerate(row)
            if not np.isnan(value)
        ]
    return "\n".join(lines) + "\n"


def load(bench, values, first=0, device="gpu", labels=None, **columns):
    path = bench.drop(f"{device}-{columns.get('branch', 'main')}-{first}.csv", table(values, first, device, **columns))
    bench.ingest(path, origin="synthetic", labels=labels or {})
    return path


def load_devices(bench, histories):
    for device, values in histories.items():
        bench.drop(f"{device}.csv", table(values, device=device))
    bench.ingest(bench.root / "inbox", origin="synthetic")
