import json
import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from hwassets.base.errors import HwassetsError
from hwassets.defs.instance.opening import open_instance
from hwassets.spmv.kernels import check_product, prepare
from hwassets.spmv.matrices import Matrix, Synthetic
from hwassets_tests.spmv.files import SMALL
from hwassets_tests.support.dagster_runs import latest

QUICK = ["spmv", "measure", "-ss", "500", "-sd", "0.01", "--backend", "scipy", "--baseline-delay", "0"]


@pytest.mark.parametrize("backend", ["scipy", "torch"])
@pytest.mark.parametrize("form", ["csr", "coo", "csc"])
def test_every_kernel_gives_the_product_and_counts_its_real_arrays(backend, form):
    matrix = Matrix((2, 3), np.int32([0, 0, 1]), np.int32([0, 2, 1]), np.array([1, 2j, 3]), 3, "complex")
    kernel, facts = prepare(matrix, form, backend, "float32", "cpu", 1)
    assert ("to_sparse_csr" in (kernel.caveat or "")) == ((backend, form) == ("torch", "csc"))
    indices = 3 + {"csr": 3, "coo": 3, "csc": 4}[form]
    assert (facts["dtype"], facts["bytes_per_spmv"]) == (
        "complex64",
        8 * (3 + 5) + indices * (8 if (backend, form) == ("torch", "coo") else 4),
    )


def test_a_wrong_product_is_never_timed():
    matrix = Synthetic(2, 1).make()
    right = matrix.values.reshape(2, 2).sum(1)
    with pytest.raises(HwassetsError, match="wrong in row 2"):
        check_product(matrix, np.ones(2, np.float32), right + np.array([0, 1e-4]))
    with pytest.raises(HwassetsError, match="float32 product is wrong in row 1: inf"):
        prepare(Matrix((1, 1), np.int32([0]), np.int32([0]), np.array([1e60]), 1), "csr", "scipy", "float32", "cpu", 1)


def test_a_wrapping_rapl_tree_reads_its_wattage_and_the_record_reads_back_unrepaired(bench, sysfs, monkeypatch):
    zones = {"rapl:0": ("package-0", 60), "rapl:0:0": ("core", 45), "rapl:0:1": ("dram", 7), "rapl:1": ("psys", 150)}
    zones |= {"rapl:2": ("package-1", 40), "rapl-mmio:0": ("package-0", 60)}
    for zone, (name, _) in zones.items():
        sysfs(f"class/powercap/intel-{zone}", name=name, max_energy_range_uj=30_000_000, energy_uj=0)
    read = Path.read_text

    def counting(path, **options):  # as the kernel does, at the moment of reading
        if path.name != "energy_uj":
            return read(path, **options)
        return str(int(time.monotonic() * 1e6 * zones[path.parent.name.removeprefix("intel-")][1]) % 30_000_000)

    monkeypatch.setattr(Path, "read_text", counting)
    printed = bench.cli(
        *QUICK, "--power", "--min-time", 2, "--baseline-time", 1, "--repeats", 1, "--device", "n1", "--runs-on", "cpu"
    )
    record = json.loads(printed.out)
    assert (record["W"], record["OTHER_ENERGY_J"]["dram"] / record["TIME_S"]) == pytest.approx((100, 7), rel=0.02)
    assert record["J_D_1KI"] == pytest.approx(
        1000 * (record["J"] - record["IDLE_W"] * record["TIME_S"]) / record["ITERATIONS"]
    )
    bench.drop("r.json", printed.out)
    bench.ingest()
    assert bench.rows(
        "SELECT device, config, energy_j, dynamic_energy_j, domain, repaired, origin FROM spmv_records"
    ) == [("n1", "synthetic_500_0.01-csr-scipy-float32-t1", record["J"], record["J_D"], "package", False, "measured")]
    assert bench.value("SELECT labels['kernel'] FROM spmv_records") == os.uname().release


def test_two_measurements_started_together_never_overlap(sysfs):
    command = [sys.executable, "-m", "hwassets", *QUICK, "--min-time", "0.5", "--power"]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = sorted(
        (json.loads(p.communicate()[0]) for p in processes), key=lambda record: record["MEASURED_AT"]
    )
    ends = [datetime.fromisoformat(record["MEASURED_AT"]) for record in (first, second)]
    assert (
        ends[1] - timedelta(seconds=2 * second["TIME_S"]) > ends[0]
    )  # two of its three loops took at least the median
    assert (first["J"], "no meter for cpu" in first["ENERGY_REASON"]) == (None, True)


def test_the_sweep_is_measured_under_its_prefix_with_its_meter(bench, sysfs):
    cpu = min(os.sched_getaffinity(0))
    sweep = f"""[spmv]
formats = ["csr"]
synthetic = [{{ size = 100, density = 0.1 }}]
matrices = ["sm*"]
devices = ["cpu", "cuda:63"]
threads = [1, 2]
min_time_s = 0.3
baseline_time_s = 0.3
baseline_delay_s = 0
repeats = 2
launch_prefix = ["taskset", "-c", "{cpu}"]
"""
    bench.configure(sweep + "power_command = ['sh', '-c', 'while sleep 0.02; do echo 50; done']")
    bench.drop("small.mtx", SMALL)
    bench.drop("other.mtx", SMALL + "\n")
    for config in (
        "small-csr-torch-float32-t1",
        "small-csr-torch-float32-t2",
        "synthetic_100_0.1-csr-scipy-float32-t1",
    ):
        bench.cli("materialize", "spmv_plots", "--config", config)
    assert bench.rows(
        "SELECT matrix, stored, round(power_w), round(dynamic_energy_j, 6), affinity, origin "
        "FROM spmv_records ORDER BY 1"
    ) == [(name, stored, 50, 0, str(cpu), "measured") for name, stored in (("small", 4), ("synthetic_100_0.1", 1000))]
    assert bench.value("SELECT count(DISTINCT config) FROM power_samples WHERE phase = 'work'") == 2
    assert bench.value("SELECT list(note ORDER BY device) FROM materializations WHERE note IS NOT NULL") == [
        "unavailable: it asks for 2 threads, and this process may use 1 CPUs",
        "unavailable: this host has no GPU for cuda:63",
    ]
    assert (bench.root / "exports/spmv/cpu/energy_vs_entries.png").exists()
    with open_instance(bench.lab) as instance:
        assert "image/png" in latest(instance, "matrices", "small").metadata["sparsity"].value
        assert "image/png" in latest(instance, "spmv_records", "small-csr-torch-float32-t1|cpu").metadata["power"].value
    bench.configure(sweep)
    status = bench.cli("status").out
    assert ("meter rapl: absent" in status, "the setting meter changed" in status, "other-" in status) == (
        True,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["--device", "h200"], 2, "add --runs-on"),
        (["-c", "2"], 2, "SciPy runs on one thread"),
        (["-m", "x.mtx"], 2, "either -m FILE"),
        (["--backend", "torch", "--device", "cuda:63"], 1, "has no cuda:63"),
    ],
)
def test_a_measurement_that_cannot_be_made_as_asked_is_refused(bench, arguments, status, cause):
    assert cause in bench.cli(*QUICK, *arguments, status=status).err
