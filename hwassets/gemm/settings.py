"""The settings for running rocminfo, and for the kernel picker and the shortlist."""

from pydantic import Field

from hwassets.base.settings import Section

HELP = """
# An AMD GPU in this host: `hwassets materialize` runs rocminfo for it.
#
# [devices.local-gpu]
# rocminfo = true
#
# [tools]
# rocminfo = ["/opt/rocm/bin/rocminfo"]
"""

GEMM_HELP = """
# The GEMM kernel picker and the shortlist. Once built, they are kept up to date without an entry here.
#
# [gemm]
# pickers = ["mi300x/*-fp16-*"]   # DEVICE/CONFIG, for which a plain `materialize` builds them; * and ? are wild
# seed = 0
# shortlist_count = 8
# shortlist_weights = "shapes.csv" # m, n, k and count; by default all measured shapes count alike
"""


class GemmSettings(Section):
    pickers: list[str] = Field(default_factory=list)
    seed: int = Field(default=0, ge=0, lt=2**31)
    shortlist_count: int = Field(default=8, ge=1)
    shortlist_weights: str | None = Field(default=None, min_length=1)


class Tools(Section):
    rocminfo: list[str] = Field(default=["rocminfo"], min_length=1)


class RocmDevice(Section):
    rocminfo: bool = False
