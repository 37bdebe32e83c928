"""The [models] section of hwassets.toml."""

from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from hwassets.base.settings import Section
from hwassets.models.variants import DEFAULT_TOLERANCE_FP16, DEFAULT_TOLERANCE_FP32

HELP = """
# How models are validated and benchmarked.
#
# [models]
# devices = ["cpu", "cuda"]       # also "cuda:1", or a [devices.NAME] with runs_on = "cuda"
# threads = 1
# time_limit_s = 120              # for each event, and for a whole benchmark
# axes = { sequence = 128 }       # sizes for the dynamic axes of imported ONNX models
#
# [models.factories.my-net]       # your own PyTorch model, exported and validated as a config
# factory = "my_net.py:build"
"""


class FactorySettings(Section):
    factory: str = Field(pattern=r"^.+:\w+$")
    arguments: dict[str, Any] = Field(default_factory=dict)
    depends_on: list[str] = Field(default_factory=list)
    """Files, such as weights, whose change calls for a new export."""
    tolerance_fp32: PositiveFloat | None = None
    tolerance_fp16: PositiveFloat | None = None


class ModelsSettings(Section):
    devices: list[str] = Field(default=["cpu", "cuda"])
    threads: PositiveInt = 1
    repeats: PositiveInt = 5
    time_limit_s: PositiveFloat = 120
    memory_limit_mib: PositiveInt | None = None
    tolerance_fp32: PositiveFloat = DEFAULT_TOLERANCE_FP32
    tolerance_fp16: PositiveFloat = DEFAULT_TOLERANCE_FP16
    benchmark_seconds: PositiveFloat = 2
    axes: dict[str, PositiveInt] = Field(default_factory=dict)
    axes_for: dict[str, dict[str, PositiveInt]] = Field(default_factory=dict)
    factories: dict[str, FactorySettings] = Field(default_factory=dict)
