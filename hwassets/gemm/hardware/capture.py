"""Runs rocminfo on this host."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError, Refusal
from hwassets.base.readers import Notes
from hwassets.gemm.hardware.profiles import discrete
from hwassets.gemm.hardware.rocminfo import gpu_profiles
from hwassets.host.tools import run_tool

_TIMEOUT_SECONDS = 30


def run_rocminfo(command: Sequence[str]) -> bytes:
    # With this variable set, rocminfo prints the target that it names in place of the GPU's own.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HSA_OVERRIDE_GFX_VERSION")}
    return run_tool(command, _TIMEOUT_SECONDS, environment)


def local_profile(arch: str | None) -> dict[str, object]:
    """The profile of this host's one kind of GPU, or of its one kind of this architecture."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "rocminfo.txt"
        output.write_bytes(run_rocminfo(["rocminfo"]))
        try:
            profiles = gpu_profiles(Content(output), Notes())
        except Refusal as error:
            raise HwassetsError(f"rocminfo's output cannot be used: {error}") from error
    fitting = [profile for profile in profiles if profile["hw_gfx_name"] == arch] if arch else discrete(profiles)
    if len(fitting) != 1:
        found = ", ".join(str(profile["hw_gfx_name"]) for profile in profiles) or "no readable GPU"
        wanted = f"not one {arch}; convert on the host that measured" if arch else "so choose one with --arch"
        raise HwassetsError(f"this host has {found}, {wanted}")
    return fitting[0]
