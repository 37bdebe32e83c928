"""Gives the lab its devices' hardware profiles, from rocminfo."""

from typing import Any

from hwassets.gemm.hardware.capture import run_rocminfo
from hwassets.gemm.hardware.profiles import DEVICE_PROFILES, GPU_COUNT, HW_COLUMNS, discrete, gfx_name
from hwassets.gemm.settings import RocmDevice, Tools
from hwassets.plugins.device_profiles import DeviceProfiles, Profile


class GpuProfiles(DeviceProfiles):
    table = DEVICE_PROFILES
    columns = (*HW_COLUMNS, GPU_COUNT)
    product_column = "hw_marketing_name"
    device_settings = RocmDevice
    capture_folder = "rocminfo"

    def choose(self, device: str, stated_arch: str | None, profiles: list[Profile]) -> Profile | None:
        """Picks the one GPU of the device's architecture, else the one that is not part of the CPU."""
        arch = stated_arch or gfx_name(device)
        fitting = [profile for profile in profiles if profile["hw_gfx_name"] == arch] or discrete(profiles)
        return fitting[0] if len(fitting) == 1 else None

    def identify(self, device: str, stated_arch: str | None, profile: Profile) -> tuple[str | None, str | None]:
        arch = stated_arch or profile.get("hw_gfx_name") or gfx_name(device)
        return arch, "gpu" if gfx_name(arch or "") else None

    def local_devices(self, settings: Any) -> list[str]:
        return [name for name, device in settings.devices.items() if device.rocminfo]

    def capture(self, settings: Any) -> bytes:
        return run_rocminfo(settings.section(Tools).rocminfo)
