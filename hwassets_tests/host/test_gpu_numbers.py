"""Which GPU's meter `cuda:N` gets, on fake hardware."""

import shutil
import subprocess

import pynvml
import pytest

from hwassets.base.errors import Unavailable
from hwassets.host.cuda_driver import numbered_uuids
from hwassets.host.gpus import hardware_name
from hwassets.host.meters.metering import Power

pytestmark = pytest.mark.fresh_children  # only a new process heeds LD_LIBRARY_PATH

SLOW, FAST, INSTANCE = (f"{digit * 8}-{digit * 4}-{digit * 4}-{digit * 4}-{digit * 12}" for digit in "123")

# A driver that lists the GPUs in $FAKE_GPUS_<its order>, a digit each: 1 is SLOW, 2 is FAST and 3 is INSTANCE.
DRIVER = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static char *gpus;
int cuInit(int flags) {
    char name[64];
    snprintf(name, sizeof name, "FAKE_GPUS_%s", getenv("CUDA_DEVICE_ORDER"));
    return (gpus = getenv(name)) ? 0 : 999;
}
int cuDeviceGetCount(int *count) { *count = strlen(gpus); return 0; }
int cuDeviceGet(int *device, int number) { *device = gpus[number] - '0'; return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, 0x11 * device, 16); return 0; }
"""


def metered(device, *command, **options):
    try:
        return Power(device, (), 0, 0, **options).meter(command).gpu_id
    except Unavailable as error:
        return str(error)


@pytest.fixture
def two_nvidia(sysfs, nvml, monkeypatch, tmp_path):
    """A slow GPU comes before a fast one in PCI order. CUDA fails until a test gives it GPUs."""
    if not shutil.which("cc"):
        pytest.skip("there is no C compiler for the fake driver")
    compiling = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    subprocess.run(compiling, input=DRIVER.encode(), check=True)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr(pynvml, "nvmlDeviceGetCount", lambda: 3)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetName", {0: "T400", 2: "H100", 4: "H100 1g"}.get)
    monkeypatch.setattr(pynvml, "nvmlDeviceGetUUID", {0: f"GPU-{SLOW}", 2: f"GPU-{FAST}", 4: f"MIG-{INSTANCE}"}.get)
    numbered_uuids.cache_clear()
    yield
    numbered_uuids.cache_clear()


def test_a_command_has_the_fastest_first_and_hwassets_own_processes_have_pci_order(two_nvidia, monkeypatch):
    monkeypatch.setenv("FAKE_GPUS_FASTEST_FIRST", "21")
    assert [metered(f"cuda:{n}") for n in range(3)] == [f"GPU-{FAST}", f"GPU-{SLOW}", "this host has no cuda:2"]
    assert (hardware_name("cuda", of_command=True), hardware_name("cuda")) == ("H100", "T400")
    assert metered("cuda:0", of_command=False) == f"GPU-{SLOW}"
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "FASTEST_FIRST")
    assert metered("cuda:0", of_command=False) == f"GPU-{FAST}"


def test_with_no_answer_from_cuda_only_a_uuid_or_pci_order_tells_the_gpu(two_nvidia, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    assert metered("cuda:0").startswith("CUDA could not be asked")
    assert hardware_name("cuda:0", of_command=True) == "an NVIDIA GPU"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-22,GPU-11")
    assert metered("cuda:1") == f"GPU-{SLOW}"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1")
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert metered("cuda:0") == f"GPU-{FAST}"
    assert "renumbers the GPUs" in metered("cuda:0", "sh", "-c", "CUDA_VISIBLE_DEVICES=0 ./bench")


def test_a_mig_instance_that_hides_a_whole_gpu_does_not_get_its_meter(two_nvidia, monkeypatch):
    monkeypatch.setattr(pynvml, "nvmlDeviceGetMaxMigDeviceCount", lambda gpu: int(gpu == 2))
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    monkeypatch.setenv("FAKE_GPUS_PCI_BUS_ID", "3")
    assert metered("cuda:0").startswith("a MIG instance shares its meter")


@pytest.fixture
def amd(sysfs, tmp_path):
    """Adds an AMD card, with its compute node unless `node` is None."""

    def add(node, bus, slot=0, domain=0, watts=100, **facts):
        card = f"devices/{domain:04x}:{bus:02x}:{slot:02x}.0"
        sysfs(card, **facts)
        sysfs(f"class/hwmon/hwmon{bus}", name="amdgpu", power1_input=f"{watts}000000")
        (tmp_path / f"sys/class/hwmon/hwmon{bus}/device").symlink_to(tmp_path / "sys" / card)
        if node is not None:
            place = f"location_id {bus * 256 + slot * 8}\ndomain {domain}\ndrm_render_minor {128 + node}"
            sysfs(f"class/kfd/kfd/topology/nodes/{node}", properties=f"simd_count 8\nunique_id {node}\n{place}")

    return add


@pytest.mark.parametrize(
    ("variables", "addresses"),
    [
        ({}, ["0000:c1:00", "0001:05:1c", "0000:26:00"]),
        ({"HIP_VISIBLE_DEVICES": "2,0", "CUDA_VISIBLE_DEVICES": "1"}, ["0000:26:00", "0000:c1:00"]),
        ({"ROCR_VISIBLE_DEVICES": "1,2", "CUDA_VISIBLE_DEVICES": "1"}, ["0000:26:00"]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-0000000000000003"}, ["0001:05:1c"]),
    ],
)
def test_amd_gpus_are_counted_by_compute_node_and_matched_by_address(amd, monkeypatch, variables, addresses):
    amd(2, 0xC1)
    amd(3, 0x05, slot=0x1C, domain=1)
    amd(10, 0x26)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    found = [metered(f"cuda:{number}") for number in range(len(addresses) + 1)]
    assert found == [*addresses, f"this host has no cuda:{len(addresses)}"]


def test_a_container_counts_only_the_amd_gpus_that_it_was_given(amd, sysfs):
    amd(1, 0x10)
    amd(2, 0x20)
    sysfs("../dev/dri", renderD130="")
    assert metered("cuda:0") == "0000:20:00"


@pytest.mark.parametrize(
    ("card", "reason"),
    [
        ({"watts": "N/A"}, "no meter is known to be this GPU's alone"),
        ({"current_compute_partition": "CPX"}, "split into partitions"),
        ({"device": "0x740c"}, "two GPUs with one meter"),
    ],
)
def test_an_amd_gpu_with_no_meter_of_its_own_gets_none(amd, card, reason):
    amd(1, 0x10, **card)
    amd(2, 0x20, current_compute_partition="SPX", device="0x74a1")
    assert reason in metered("cuda:0")
    assert metered("cuda:1") == "0000:20:00"


def test_without_compute_nodes_only_a_lone_amd_gpu_is_known(amd):
    amd(None, 0x10)
    assert metered("cuda:0") == "0000:10:00"
    amd(None, 0x20)
    assert "is not known" in metered("cuda:0")


def test_a_command_on_a_host_with_both_makers_gpus_must_hide_one(two_nvidia, amd, monkeypatch):
    amd(1, 0x10)
    monkeypatch.setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID")
    assert metered("cuda:0").startswith("both an NVIDIA and an AMD GPU")
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "-1")
    assert metered("cuda:0") == f"GPU-{SLOW}"
    monkeypatch.setenv("HIP_VISIBLE_DEVICES", "0")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    assert metered("cuda:0") == "0000:10:00"
