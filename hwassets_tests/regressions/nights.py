"""Nightly GEMM sweeps, and the verdicts on them."""

import os
import random
from datetime import UTC, datetime, timedelta

from hwassets_tests.gemm.ck_files import record

SHAPE = (4096, 4096, 4096)


def night(bench, number, times, device="gpu", noise=0.02, extra=""):
    """`times` has each kernel's time without noise, by tile, or by tile and M."""
    rng, places = random.Random(f"{device} {number}"), [key if isinstance(key, tuple) else (key, 4096) for key in times]
    records = (
        record(tile, (m, *SHAPE[1:]), ms * rng.gauss(1, noise))
        for (tile, m), ms in zip(places, times.values(), strict=True)
    )
    path = bench.drop(f"{device}/{number}.log", f"# origin: synthetic\nnight {number}\n{''.join(records)}{extra}")
    os.utime(path, (0, (datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=number)).timestamp()))
    return path


def statuses(bench):
    return dict(bench.rows(r"SELECT regexp_extract(subject, '_(\d+)x', 1)::INT, status FROM series_verdicts"))
