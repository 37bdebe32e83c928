"""The GPUs that `cuda:N` can mean on this host: NVIDIA's, or AMD's, which ROCm's PyTorch also calls cuda."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from hwassets.base.host import cpu_name, read_sys, sysfs

_AMD_VENDOR_ID = 0x1002


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str = ""
    is_amd: bool = False


def gpu_at(device: str) -> Gpu | None:
    """What `cuda` or `cuda:N` is here; None if the host lacks it."""
    kinds = (_amd_gpus, _nvidia_gpus) if _torch_is_for_rocm() else (_nvidia_gpus, _amd_gpus)
    return next(iter((kinds[0]() or kinds[1]())[int(device.partition(":")[2] or 0) :]), None)


def hardware_name(device: str) -> str | None:
    """The name of what `cpu`, `cuda` or `cuda:N` is here; None if the host lacks it."""
    if device == "cpu":
        return cpu_name()
    return gpu.name if (gpu := gpu_at(device)) else None


def nvml_handles() -> list[Any]:
    """The NVIDIA GPUs that this user may use, in the order of their PCI addresses. Raises NVMLError if NVML fails."""
    import pynvml

    pynvml.nvmlInit()
    handles = []
    for index in range(pynvml.nvmlDeviceGetCount()):
        with suppress(pynvml.NVMLError):  # a scheduler denies a job the GPUs of other jobs, and CUDA skips them too
            handles.append(pynvml.nvmlDeviceGetHandleByIndex(index))
    return handles


def own_gpu_memory_mib() -> float | None:
    """Returns this process's GPU memory, or None if the driver does not list it, as in most containers."""
    import pynvml

    try:
        users = [user for handle in nvml_handles() for user in pynvml.nvmlDeviceGetComputeRunningProcesses(handle)]
    except pynvml.NVMLError:
        return None
    return sum(user.usedGpuMemory or 0 for user in users if user.pid == os.getpid()) / 2**20 or None


@cache
def _torch_is_for_rocm() -> bool:
    try:
        return "rocm" in metadata.version("torch")
    except metadata.PackageNotFoundError:
        return False


def _nvidia_gpus() -> list[Gpu]:
    import pynvml

    def described(handle: Any, uuid: str | None = None) -> Gpu:
        return Gpu(pynvml.nvmlDeviceGetName(handle), uuid or pynvml.nvmlDeviceGetUUID(handle))

    numbered, named = [], []
    with suppress(pynvml.NVMLError):
        for handle in nvml_handles():
            whole, parts = described(handle), list(_mig_instances(handle))
            # CUDA sees a GPU that is split by MIG as its first instance.
            numbered.append(described(parts[0][0], whole.uuid) if parts else whole)
            for part, place in parts:
                named += [described(part), described(part, f"MIG-{whole.uuid}/{place}")]
    return _visible(numbered, os.environ.get("CUDA_VISIBLE_DEVICES"), named)


def _mig_instances(handle: Any) -> Iterator[tuple[Any, str]]:
    """Each instance, with the numbers that end its name under drivers before 470."""
    import pynvml

    with suppress(pynvml.NVMLError):  # the GPU has no MIG
        for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
            with suppress(pynvml.NVMLError):  # the slot is empty, or another job's
                part = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index)
                yield part, f"{pynvml.nvmlDeviceGetGpuInstanceId(part)}/{pynvml.nvmlDeviceGetComputeInstanceId(part)}"


def _amd_gpus() -> list[Gpu]:
    """Lists AMD's GPUs from the kernel's compute topology or, where that is hidden, from their sensors."""
    gpus = []
    for node in sorted(sysfs().glob("class/kfd/kfd/topology/nodes/*"), key=lambda node: (len(node.name), node.name)):
        facts = {key: int(value) for key, value in re.findall(r"(\w+) (\d+)", read_sys(node / "properties"))}
        target = facts.get("gfx_target_version", 0)
        if (target or facts.get("simd_count")) and facts.get("vendor_id", _AMD_VENDOR_ID) == _AMD_VENDOR_ID:
            product = read_sys(sysfs() / f"class/drm/renderD{facts.get('drm_render_minor')}/device/product_name")
            arch = f"AMD gfx{target // 10_000}{target // 100 % 100:x}{target % 100:x}" if target else "an AMD GPU"
            gpus.append(Gpu(product or arch, f"GPU-{facts.get('unique_id', 0):016x}", is_amd=True))
    if not gpus:
        drivers = map(read_sys, sysfs().glob("class/hwmon/hwmon*/name"))
        gpus = [Gpu("an AMD GPU", is_amd=True) for driver in drivers if driver == "amdgpu"]
    for_hip = os.environ.get("HIP_VISIBLE_DEVICES") or os.environ.get("CUDA_VISIBLE_DEVICES")
    return _visible(_visible(gpus, os.environ.get("ROCR_VISIBLE_DEVICES")), for_hip)


def _visible(numbered: list[Gpu], listed: str | None, named: Sequence[Gpu] = ()) -> list[Gpu]:
    """Returns the GPUs that a list of indices or UUID prefixes names. As in CUDA, a wrong entry ends the list."""
    if listed is None:
        return numbered
    visible: list[Gpu] = []
    for key in map(str.strip, listed.split(",")):
        # CUDA takes either prefix before any UUID.
        has_uuid = re.match(r"(?:GPU|MIG)-.", key) is not None
        by_uuid = [gpu for gpu in (*numbered, *named) if has_uuid and gpu.uuid[4:].startswith(key[4:])]
        fitting = numbered[int(key) : int(key) + 1] if key.isdecimal() else by_uuid
        if len(fitting) != 1 or any(gpu is fitting[0] for gpu in visible):
            break
        visible += fitting
    return visible
