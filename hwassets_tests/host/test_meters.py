"""Meters on fake hardware."""

import os
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from hwassets.base.errors import Unavailable
from hwassets.host.gpus import Gpu, gpu_at, hardware_name
from hwassets.host.meters.detection import choose_meter, meters_for
from hwassets.host.meters.energy import Loop, Trace, energy_columns
from hwassets.spmv import placement
from hwassets.spmv.kernels import gpu_ids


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


def test_graces_error_value_is_no_power(sysfs):
    figures = {"power1_oem_info": "Grace Power Socket 0", "power1_average": 0xFFFFFFFF * 1000}
    sysfs("class/hwmon/hwmon0/device", name="power_meter", **figures)
    assert "of its readings were error values" in metered(*meters_for("cpu"))
    trace = Trace("d", "s", False)
    for step in range(50):
        trace.add(step / 10, 4_294_967.295 if step == 20 else 80)
    assert trace.power_w((0, 5)) == pytest.approx(80)


@pytest.mark.parametrize(
    ("start_j", "change_j", "expected"),
    [(262_100, 0, 50), (85, -135, "went back without wrapping"), (85, 90_000, "jumped ahead")],
)
def test_only_a_step_back_from_the_top_of_the_range_is_a_wrap(start_j, change_j, expected):
    trace = Trace("d", "s", True)
    for step in range(50):
        trace.add(step / 25, (start_j + 2 * step + change_j * (step >= 25)) % 262_143, 262_143)
    loop = Loop(*[(0, 2)] * 3)
    found = energy_columns([trace], [loop], loop)
    assert expected in found["energy_reason"] if change_j else found["energy_j"] == pytest.approx(2 * expected)


def test_nvml_reads_the_gpu_that_does_the_work_among_several_on_one_bus(sysfs, nvml):
    def meter_of(name, uuid):
        place = {"pci_domain_id": 0, "pci_bus_id": 0, "pci_device_id": 0x1D}
        return choose_meter(meters_for("cuda"), gpu_ids(SimpleNamespace(name=name, uuid=uuid, **place)))

    assert metered(meter_of("A100", "cc22"), 1) == ("gpu", pytest.approx(300, rel=0.05))
    for name, uuid in (("A100", "ffff"), ("A100 MIG 1g.5gb", "cc22")):
        with pytest.raises(Unavailable, match="this GPU's"):
            meter_of(name, uuid)


def test_amd_gpus_on_one_bus_have_their_own_meters(sysfs, tmp_path):
    for number, slot in enumerate(("1b", "1c")):
        sysfs(f"class/hwmon/hwmon{number}", name="amdgpu", power1_input=(1 + number) * 10**8)
        (tmp_path / f"sys/class/hwmon/hwmon{number}/device").symlink_to(f"../0000:00:{slot}.0")
    gpu = SimpleNamespace(name="MI210", uuid="x", pci_domain_id=0, pci_bus_id=0, pci_device_id=0x1C)
    assert metered(choose_meter(meters_for("cuda"), gpu_ids(gpu))) == ("gpu", 200)


@pytest.mark.parametrize(
    ("visible", "names"),
    [
        (None, ["GPU 0", "GPU 2", "GPU 3 MIG 1g"]),
        ("1, 0", ["GPU 2", "GPU 0"]),
        ("GPU-cc", ["GPU 2"]),
        ("MIG-ee55", ["GPU 3 MIG 2g"]),
        ("MIG-GPU-dd33/2/0", ["GPU 3 MIG 2g"]),
        ("0,-1,1", ["GPU 0"]),
        ("MIG-cc22", ["GPU 2"]),
        ("GPU-", []),
        ("", []),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(sysfs, nvml, monkeypatch, visible, names):
    if visible is not None:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert [name for index in range(4) if (name := hardware_name(f"cuda:{index}"))] == names


def test_an_amd_gpu_is_found_without_a_power_sensor(sysfs, monkeypatch):
    sysfs("class/kfd/kfd/topology/nodes/0", properties="cpu_cores_count 8\nsimd_count 0\ngfx_target_version 0")
    sysfs("class/kfd/kfd/topology/nodes/2", properties="vendor_id 4098\ngfx_target_version 90010")
    sysfs("class/kfd/kfd/topology/nodes/10", properties="gfx_target_version 90402\ndrm_render_minor 129")
    sysfs("class/drm/renderD129/device", product_name="AMD Instinct MI300X")
    assert [hardware_name(f"cuda:{index}") for index in range(3)] == ["AMD gfx90a", "AMD Instinct MI300X", None]
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "1")
    assert gpu_at("cuda") == Gpu("AMD Instinct MI300X", f"GPU-{0:016x}", is_amd=True)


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
