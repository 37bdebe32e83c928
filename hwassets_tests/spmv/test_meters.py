"""Meters on fake hardware."""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pynvml
import pytest

from hwassets.base.errors import Unavailable
from hwassets.spmv import placement
from hwassets.spmv.energy import Loop, Trace, energy_columns
from hwassets.spmv.meters.detection import choose_meter, meters_for


def metered(meter, seconds=0.5):
    with meter.recording(os.sched_getaffinity(0)) as traces:
        window = (time.monotonic(), time.sleep(seconds) or time.monotonic())
    loop = Loop(window, window, window)
    found = energy_columns(traces, [loop], loop)
    return found.get("energy_reason") or (found["domain"], round(found["energy_j"] / loop.seconds, 2))


def test_rapl_tells_absent_from_denied_and_a_frozen_counter_is_no_zero(sysfs, monkeypatch):
    with pytest.raises(Unavailable, match="rapl: absent; hwmon: absent"):
        meters_for("cpu")
    for number, (name, count) in enumerate(
        [("package-0-die-0", 5), ("package-0-die-1", 5), ("package-0-die-2", 10**9)]
    ):
        sysfs(f"class/powercap/intel-rapl:{number}", name=name, energy_uj=count)
    [meter] = meters_for("cpu")
    assert [sensor.name for sensor in meter.sensors] == ["package-0-die-0", "package-0-die-2"]
    assert metered(meter).startswith("package-0-die-0 did not move")
    read = Path.read_text

    def denied(path, **options):  # a mode would not stop root
        if path.name == "energy_uj":
            raise PermissionError
        return read(path, **options)

    monkeypatch.setattr(Path, "read_text", denied)
    with pytest.raises(Unavailable, match="rapl: permission denied; run `sudo chmod"):
        meters_for("cpu")


def test_altra_adds_its_sockets_and_a_gpus_meter_is_kept_apart(sysfs):
    for number, (cpu, io) in enumerate([(11_000_000, 20_000_000), (13_000_000, 23_830_000)]):
        sysfs(f"class/hwmon/hwmon{number}", name="apm_xgene", power1_input=cpu, power2_input=io)
    sysfs("class/hwmon/hwmon7", name="amdgpu", power1_input="N/A", power1_average=300_000_000)
    assert [metered(*meters_for(place)) for place in ("cpu", "cuda")] == [("cpu and io", 67.83), ("gpu", 300)]


def test_graces_levels_are_never_added(sysfs):
    for number, (level, watts) in enumerate([("Module", 400), ("CPU", 80), ("Grace", 100), ("SysIO", 1)]):
        figures = {"power1_oem_info": f"{level} Power Socket 0", "power1_average": watts * 10**6}
        sysfs(f"class/hwmon/hwmon{number}/device", name="power_meter", **figures)
    assert metered(*meters_for("cpu")) == ("grace", 100)


def test_nvml_reads_the_gpu_that_does_the_work(sysfs, monkeypatch):
    for name, fake in {
        "nvmlInit": lambda: None,
        "nvmlDeviceGetCount": lambda: 2,
        "nvmlDeviceGetHandleByIndex": int,
        "nvmlDeviceGetName": str,
        "nvmlDeviceGetPciInfo": lambda gpu: SimpleNamespace(domain=0, bus=26 + gpu),
        "nvmlDeviceGetTotalEnergyConsumption": lambda gpu: time.monotonic() * 100_000 * (1 + gpu),
        "nvmlDeviceGetFieldValues": lambda *_: [SimpleNamespace(nvmlReturn=pynvml.NVML_ERROR_NOT_SUPPORTED)],
    }.items():
        monkeypatch.setattr(pynvml, name, fake)
    assert metered(choose_meter(meters_for("cuda"), "0000:1b"), 1) == ("gpu", pytest.approx(200, rel=0.05))
    with pytest.raises(Unavailable, match="this GPU's"):
        choose_meter(meters_for("cuda"), None)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import time\nwhile 1: print(42.5); time.sleep(0.1)", 42.5),
        ("print('42.5 W', end='')", 42.5),
        ("raise SystemExit('no sensor')", "it printed no watts, but 'no sensor'"),
    ],
)
def test_a_command_may_stream_or_print_once(code, expected):
    found = metered(*meters_for("cpu", [sys.executable, "-S", "-c", code]), 1.5)
    assert found[1] == expected or found.endswith(expected)


def test_samples_once_a_second_lose_no_second_and_idle_drift_is_the_uncertainty():
    times = [0.3 + second for second in range(31)]
    trace = Trace("d", "s", False, 0, times, [19 if t < 10 else 100 if t < 20.5 else 21 for t in times])
    loop = Loop((0, 10), (10, 20.5), (21, 31))
    found = energy_columns([trace], [loop], loop)
    assert (found["energy_j"], found["idle_w"]) == pytest.approx((1050, 20))
    assert found["dynamic_energy_uncertainty_j"] == pytest.approx((10.5**2 + (840 / 11) ** 2) ** 0.5)


def test_work_stays_on_whole_cores_of_one_node(sysfs):
    for node, cpus in enumerate(["0-1,4-5", "2-3,6-7"]):
        sysfs(f"devices/system/node/node{node}", cpulist=cpus)
    for cpu in range(8):
        sysfs(f"devices/system/cpu/cpu{cpu}/topology", thread_siblings_list=f"{cpu % 4},{cpu % 4 + 4}")
    assert [placement.choose_cpus(n, set(range(8))) for n in (1, None, 5)] == [
        ([1], 1),
        ([0, 1], 1),
        ([0, 1, 3, 4, 5], 2),
    ]
    with pytest.raises(Unavailable, match="9 threads"):
        placement.choose_cpus(9, set(range(8)))
