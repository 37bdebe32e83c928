"""The [pim] section of hwassets.toml."""

from pydantic import Field, PositiveFloat, PositiveInt

from hwassets.base.settings import Section

HELP = """
# PIM. Every ONNX model is compiled for arch-a, arch-b and each target here.
#
# [pim]
# stages = 4
# targets = { my-chip = "targets/my-chip.json" }  # pimsim-nn configs
# compiler = ["/opt/raptor/bin/onnx-mlir"]        # by default, hwassets' own reference compiler
# pimsim = ["/opt/pimsim-nn/build/ChipTest"]      # checks each estimate against the simulator
"""


class PimSettings(Section):
    stages: PositiveInt = 4
    targets: dict[str, str] = Field(default_factory=dict)
    architectures: list[str] | None = None
    models: list[str] = Field(default=["*"])
    compiler: list[str] = Field(default=[])
    simulator: list[str] = Field(default=[])
    stall_arguments: list[str] = Field(default=["--diagnostic-target-stall", "{stall}"])
    time_limit_s: PositiveFloat = 120
    pimsim: list[str] = Field(default=[])
    pimsim_time_limit_s: PositiveFloat = 1800
