"""The GPUs that `cuda:N` can mean on this host: NVIDIA's, or AMD's, which ROCm's PyTorch also calls cuda."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from hwassets.host.cuda_driver import numbered_uuids
from hwassets.host.machine import cpu_name, read_sys, sysfs

_AMD_VENDOR_ID = 0x1002
_PCI_ORDER = "PCI_BUS_ID"
_SOME_NVIDIA, _SOME_AMD = "an NVIDIA GPU", "an AMD GPU"
_MIG = "a MIG instance shares its meter with the rest of its GPU"
_CUDA_ORDER_UNKNOWN = "CUDA could not be asked which GPU has that number; name it by its UUID in CUDA_VISIBLE_DEVICES"
_AMD_ORDER_UNKNOWN = "which AMD GPU has that number is not known, since /sys/class/kfd cannot be read"
_TWO_MAKERS = (
    "both an NVIDIA and an AMD GPU have that number; set HIP_VISIBLE_DEVICES=-1 for NVIDIA's, "
    "or CUDA_VISIBLE_DEVICES=-1 and HIP_VISIBLE_DEVICES for AMD's"
)


@dataclass(frozen=True)
class Gpu:
    name: str
    uuid: str = ""
    is_amd: bool = False
    address: str = ""
    """An AMD GPU's PCI domain, bus and device."""
    why_unmetered: str | None = None
    """Why no meter can be taken for its own."""

    @property
    def meter_id(self) -> str:
        return self.address if self.is_amd else self.uuid

    @property
    def has_known_name(self) -> bool:
        return self.name not in (_SOME_NVIDIA, _SOME_AMD)

    @property
    def may_be_either_makers(self) -> bool:
        return self.why_unmetered == _TWO_MAKERS


def gpu_at(device: str, of_command: bool = False) -> Gpu | None:
    """What `cuda` or `cuda:N` is here; None if the host lacks it.

    hwassets' own processes count NVIDIA's GPUs in PCI order, unless CUDA_DEVICE_ORDER is set. A user's command, which
    `of_command` asks about, has CUDA's default of the fastest first, and may be built for either maker.
    """
    number = int(device.partition(":")[2] or 0)
    nvidia = _nvidia_gpus(os.environ.get("CUDA_DEVICE_ORDER", "FASTEST_FIRST" if of_command else _PCI_ORDER))
    amd = _amd_gpus()
    if not of_command:
        gpus = (amd or nvidia) if _torch_is_for_rocm() else (nvidia or amd)
        return gpus[number] if number < len(gpus) else None
    fitting = [gpus[number] for gpus in (nvidia, amd) if number < len(gpus)]
    if len(fitting) > 1:
        return replace(fitting[0], why_unmetered=_TWO_MAKERS)
    return fitting[0] if fitting else None


def hardware_name(device: str, of_command: bool = False) -> str | None:
    """The name of what `cpu`, `cuda` or `cuda:N` is here; None if the host lacks it."""
    if device == "cpu":
        return cpu_name()
    return gpu.name if (gpu := gpu_at(device, of_command)) else None


def visible_gpus() -> list[Gpu]:
    """The GPUs of both makers that a user's process can use, in no order. It does not ask CUDA, which is slow."""
    numbered, instances = _nvml_gpus()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    nvidia = _visible(numbered, listed, instances)
    is_a_choice = len(nvidia) < len(numbered) and _has_numbers(listed)
    if is_a_choice and os.environ.get("CUDA_DEVICE_ORDER") != _PCI_ORDER and len({gpu.name for gpu in numbered}) > 1:
        nvidia = [Gpu(_SOME_NVIDIA)] * len(nvidia)
    return nvidia + _amd_gpus()


def driver_version(gpu: Gpu) -> str:
    """Returns an empty string if it is unknown. The amdgpu that comes with the kernel has no version of its own."""
    import pynvml

    if gpu.is_amd:
        return read_sys(sysfs() / "module/amdgpu/version")
    try:
        return str(pynvml.nvmlSystemGetDriverVersion())
    except pynvml.NVMLError:
        return ""


def amd_address(sensors: Path) -> str:
    """The PCI domain, bus and device of the GPU that a hwmon folder belongs to."""
    return (sensors / "device").resolve().name.rpartition(".")[0]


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


def _nvidia_gpus(order: str) -> list[Gpu]:
    numbered, instances = _nvml_gpus()
    listed = os.environ.get("CUDA_VISIBLE_DEVICES")
    visible = _visible(numbered, listed, instances)
    # Which GPU is fastest is CUDA's own guess. Beside a MIG instance, it leaves out whole GPUs, as its release decides.
    if len(numbered) < 2 or not _has_numbers(listed) or (order == _PCI_ORDER and not instances):
        return visible
    by_uuid = {gpu.uuid[4:]: gpu for gpu in (*numbered, *instances)}
    uuids = numbered_uuids(order, listed)
    if uuids is not None and by_uuid.keys() >= set(uuids):
        return [by_uuid[uuid] for uuid in uuids]
    if order != _PCI_ORDER and len({gpu.name for gpu in numbered}) > 1:
        visible = [Gpu(_SOME_NVIDIA)] * len(visible)
    return [replace(gpu, why_unmetered=_CUDA_ORDER_UNKNOWN) for gpu in visible]


def _has_numbers(listed: str | None) -> bool:
    """Whether the order of the GPUs matters to this value of CUDA_VISIBLE_DEVICES. It does not to UUIDs."""
    return listed is None or any(key.strip().isdecimal() for key in listed.split(","))


def _nvml_gpus() -> tuple[list[Gpu], list[Gpu]]:
    """Returns NVIDIA's GPUs in PCI order, and their MIG instances under each name that these have."""
    import pynvml

    def instance(handle: Any, uuid: str) -> Gpu:
        return Gpu(pynvml.nvmlDeviceGetName(handle), uuid, why_unmetered=_MIG)

    numbered, instances = [], []
    with suppress(pynvml.NVMLError):
        for handle in nvml_handles():
            uuid, parts = pynvml.nvmlDeviceGetUUID(handle), list(_mig_instances(handle))
            # CUDA sees a GPU that is split by MIG as its first instance.
            numbered.append(instance(parts[0][0], uuid) if parts else Gpu(pynvml.nvmlDeviceGetName(handle), uuid))
            for part, place in parts:
                instances += [instance(part, pynvml.nvmlDeviceGetUUID(part)), instance(part, f"MIG-{uuid}/{place}")]
    return numbered, instances


def _mig_instances(handle: Any) -> Iterator[tuple[Any, str]]:
    """Each instance, with the numbers that end its name under drivers before 470."""
    import pynvml

    with suppress(pynvml.NVMLError):  # the GPU has no MIG
        for index in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
            with suppress(pynvml.NVMLError):  # the slot is empty, or another job's
                part = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index)
                yield part, f"{pynvml.nvmlDeviceGetGpuInstanceId(part)}/{pynvml.nvmlDeviceGetComputeInstanceId(part)}"


def _amd_gpus() -> list[Gpu]:
    gpus = list(_kfd_gpus()) or _amd_gpus_by_sensors()
    for_hip = os.environ.get("HIP_VISIBLE_DEVICES") or os.environ.get("CUDA_VISIBLE_DEVICES")
    return _visible(_visible(gpus, os.environ.get("ROCR_VISIBLE_DEVICES")), for_hip)


def _kfd_gpus() -> Iterator[Gpu]:
    """Yields AMD's GPUs in ROCm's order: that of the kernel's compute nodes, which need not be PCI order."""
    devices = sysfs().parent / "dev/dri"
    for node in sorted(sysfs().glob("class/kfd/kfd/topology/nodes/*"), key=lambda node: (len(node.name), node.name)):
        facts = {key: int(value) for key, value in re.findall(r"(\w+) (\d+)", read_sys(node / "properties"))}
        target, render = facts.get("gfx_target_version", 0), f"renderD{facts.get('drm_render_minor')}"
        if not (target or facts.get("simd_count")) or facts.get("vendor_id", _AMD_VENDOR_ID) != _AMD_VENDOR_ID:
            continue
        if "drm_render_minor" in facts and devices.is_dir() and not os.access(devices / render, os.R_OK | os.W_OK):
            continue  # a container shows every node, and ROCm skips those that it cannot open
        product = read_sys(sysfs() / f"class/drm/{render}/device/product_name")
        arch = f"AMD gfx{target // 10_000}{target // 100 % 100:x}{target % 100:x}" if target else _SOME_AMD
        place = facts.get("location_id")  # 8 bits of bus, 5 of device and 3 of function
        address = "" if place is None else f"{facts.get('domain', 0):04x}:{place >> 8:02x}:{place >> 3 & 31:02x}"
        yield Gpu(product or arch, f"GPU-{facts.get('unique_id', 0):016x}", is_amd=True, address=address)


def _amd_gpus_by_sensors() -> list[Gpu]:
    """Where the compute nodes are hidden, the sensors show how many GPUs there are, but not their order."""
    folders = [path.parent for path in sysfs().glob("class/hwmon/hwmon*/name") if read_sys(path) == "amdgpu"]
    doubt = _AMD_ORDER_UNKNOWN if len(folders) > 1 else None
    return [Gpu(_SOME_AMD, is_amd=True, address=amd_address(folder), why_unmetered=doubt) for folder in folders]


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
