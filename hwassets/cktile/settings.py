"""The settings for running rocminfo."""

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


class Tools(Section):
    rocminfo: list[str] = Field(default=["rocminfo"], min_length=1)


class RocmDevice(Section):
    rocminfo: bool = False
