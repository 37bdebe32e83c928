"""The time of one SpMV as hwassets records it, under the sampler on a fake RAPL tree, against a bare loop."""

import os
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import scipy.sparse
from measuring import print_machine

from hwassets.host.children import Launch
from hwassets.spmv.matrices import Synthetic
from hwassets.spmv.measurement import Metering, measure
from hwassets.spmv.workload import Protocol, Work

MATRIX, ROUNDS = Synthetic(10_000, 1e-3), 15


def bare_ms(count: int, cpu: int) -> float:
    entries, allowed = MATRIX.make(), os.sched_getaffinity(0)
    a = scipy.sparse.csr_array((entries.values.astype(np.float32), (entries.rows, entries.cols)), entries.shape)
    x = np.ones(MATRIX.size, np.float32)
    os.sched_setaffinity(0, {cpu})
    started = time.perf_counter()
    for _ in range(count):
        a @ x
    seconds = time.perf_counter() - started
    os.sched_setaffinity(0, allowed)
    return 1000 * seconds / count


def ratio() -> float:
    work, protocol = Work(MATRIX, "csr", "scipy", "float32", 1, "cpu"), Protocol(1, 1, 0.1, 0, 1)
    row, samples = measure(work, protocol, Metering(), Launch(), {}, lambda _: None)
    assert samples
    return row["time_per_spmv_ms"] / bare_ms(row["iterations"], int(row["affinity"]))


if __name__ == "__main__":
    print_machine()
    with tempfile.TemporaryDirectory() as root:
        os.environ["HWASSETS_SYSFS"] = root
        for number in range(2):
            (zone := Path(root, f"class/powercap/intel-rapl:{number}")).mkdir(parents=True)
            (zone / "name").write_text(f"package-{number}")
            (zone / "energy_uj").write_text("1")
        ratios = [ratio() for _ in range(ROUNDS)]
    print(f"recorded over bare: {median(ratios):.3f}, from {min(ratios):.3f} to {max(ratios):.3f} in {ROUNDS} rounds")
