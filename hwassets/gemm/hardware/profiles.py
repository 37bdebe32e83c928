"""The hardware profile of an AMD GPU, and the names of its architectures."""

import re
from typing import Any

from hwassets.base.tables import DEVICE, KIND, MEASURED_AT, ORIGIN, SOURCE_ID, SOURCE_LINE, Column, Table, Type

HW_COLUMNS = (
    Column("hw_gfx_name", Type.TEXT, "The gfx target."),
    Column("hw_marketing_name", Type.TEXT, "The product's name."),
    Column("hw_num_cus", Type.INT, "Compute units as the runtime sees them; a fraction of them on a partitioned GPU."),
    Column("hw_simds_per_cu", Type.INT, "SIMD units in a compute unit."),
    Column("hw_shader_engines", Type.INT, "Shader engines."),
    Column("hw_shader_arrays_per_engine", Type.INT, "Shader arrays in an engine."),
    Column("hw_max_clock_mhz", Type.INT, "The highest clock rate.", "MHz"),
    Column("hw_wavefront_size", Type.INT, "Threads in a wavefront."),
    Column("hw_max_waves_per_cu", Type.INT, "Wavefronts that a compute unit can hold."),
    Column("hw_chip_id", Type.INT, "The PCI device id."),
    Column("hw_l1_cache_kb", Type.INT, "L1 cache.", "KiB"),
    Column("hw_l2_cache_kb", Type.INT, "L2 cache.", "KiB"),
    Column("hw_l3_cache_kb", Type.INT, "L3 cache; NULL where there is none.", "KiB"),
    Column("hw_lds_capacity", Type.INT, "Local data share of a workgroup.", "bytes"),
)
GPU_COUNT = Column("gpu_count", Type.INT, "How many such GPUs the host has. Every other figure is for one of them.")

DEVICE_PROFILES = Table(
    "device_profiles",
    "One row per hardware profile and device that has it. `devices` shows the latest.",
    (DEVICE, KIND, *HW_COLUMNS, GPU_COUNT, MEASURED_AT, ORIGIN, SOURCE_ID, SOURCE_LINE),
    per_device=True,
)


def gfx_name(text: str) -> str | None:
    """The one gfx target that the text names, as in `node3-gfx942` or `gfx90a:sramecc+`."""
    names = set(re.findall(r"gfx(?:\d{3,4}|\d{2}[a-f])(?![0-9a-z])", text.lower()))
    return names.pop() if len(names) == 1 else None


_INTEGRATED = {
    f"gfx{number}" for number in (902, 909, "90c", 1013, 1033, 1035, 1036, 1037, 1103, 1150, 1151, 1152, 1153)
}
"""The targets that LLVM's AMDGPU guide lists as APUs, whose graphics are part of a desktop or laptop CPU."""


def discrete(profiles: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The profiles without the graphics of the host's CPU, unless it has no other GPU."""
    return [profile for profile in profiles if profile["hw_gfx_name"] not in _INTEGRATED] or profiles
