"""Fixtures for the hardware that a test machine lacks."""

import time
from types import SimpleNamespace

import pynvml
import pytest


@pytest.fixture
def sysfs(tmp_path, monkeypatch):
    """Writes files into a folder of a fake /sys."""
    monkeypatch.setenv("HWASSETS_SYSFS", str(root := tmp_path / "sys"))
    for maker in ("CUDA", "HIP", "ROCR"):
        monkeypatch.delenv(f"{maker}_VISIBLE_DEVICES", raising=False)
    monkeypatch.delenv("CUDA_DEVICE_ORDER", raising=False)

    def write(folder, **files):
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name, value in files.items():
            (root / folder / "next").write_text(f"{value}\n")
            (root / folder / "next").replace(root / folder / name)

    return write


@pytest.fixture
def nvml(monkeypatch):
    """Four fake GPUs. Number 1 is another job's, and number 3 is split into the MIG instances 4 and 5."""
    names = {0: "GPU 0", 2: "GPU 2", 3: "GPU 3", 4: "GPU 3 MIG 1g", 5: "GPU 3 MIG 2g"}
    uuids = {0: "GPU-aa00", 2: "GPU-cc22", 3: "GPU-dd33", 4: "MIG-ee44", 5: "MIG-ee55"}

    def handle(number):
        if number not in names:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_NO_PERMISSION)
        return number

    for name, fake in {
        "nvmlInit": lambda: None,
        "nvmlSystemGetDriverVersion": lambda: "580.1",
        "nvmlDeviceGetCount": lambda: 4,
        "nvmlDeviceGetHandleByIndex": handle,
        "nvmlDeviceGetName": names.get,
        "nvmlDeviceGetUUID": uuids.get,
        "nvmlDeviceGetMaxMigDeviceCount": lambda gpu: 7 * (gpu == 3),
        "nvmlDeviceGetMigDeviceHandleByIndex": lambda _, index: handle(4 + index),
        "nvmlDeviceGetGpuInstanceId": lambda part: part - 3,
        "nvmlDeviceGetComputeInstanceId": lambda _: 0,
        "nvmlDeviceGetTotalEnergyConsumption": lambda gpu: time.monotonic() * 100_000 * (1 + gpu),
        "nvmlDeviceGetFieldValues": lambda *_: [SimpleNamespace(nvmlReturn=pynvml.NVML_ERROR_NOT_SUPPORTED)],
    }.items():
        monkeypatch.setattr(pynvml, name, fake)
