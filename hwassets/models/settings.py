"""The [models] section of hwassets.toml."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, TypeVar

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, ValidationError, WrapValidator

from hwassets.base.settings import Section
from hwassets.models.running.variants import DEFAULT_TOLERANCE_FP16, DEFAULT_TOLERANCE_FP32

HELP = """
# How models are validated and benchmarked.
#
# [models]
# devices = ["cpu", "cuda"]       # also "cuda:1", or a [devices.NAME] with runs_on = "cuda"
# threads = 1                     # or a list, to sweep
# time_limit_s = 120              # for each event, and for each point of a benchmark
# axes = { sequence = [32, 128] } # sizes for the dynamic axes of imported ONNX models
# inputs = { my-model = "x.npz" } # real inputs, to time, compare and calibrate with
#
# [models.factories.my-net]       # your own PyTorch model, exported and validated as a config
# factory = "my_net.py:build"
"""


T = TypeVar("T")
Exporter = Literal["tracing", "dynamo"]


def _one_or_more(what: str) -> WrapValidator:
    """Says in one sentence what pydantic would say once for each side of the union."""

    def validate(value: object, handler: Callable[[object], object]) -> object:
        with suppress(ValidationError):
            if value != []:
                return handler(value)
        raise ValueError(f"it must be {what}, or a list of one or more")

    return WrapValidator(validate)


Sizes = Annotated[NonNegativeInt | list[NonNegativeInt], _one_or_more("a whole number")]


def listed(stated: T | list[T]) -> list[T]:
    return stated if isinstance(stated, list) else [stated]


class FactorySettings(Section):
    factory: str = Field(pattern=r"^.+:\w+$")
    arguments: dict[str, Any] = Field(default_factory=dict)
    depends_on: list[str] = Field(default_factory=list)
    """Files, such as weights, whose change calls for a new export."""
    exporter: Exporter | None = None
    tolerance_fp32: PositiveFloat | None = None
    tolerance_fp16: PositiveFloat | None = None


class ModelsSettings(Section):
    devices: list[str] = Field(default=["cpu", "cuda"])
    threads: Annotated[PositiveInt | list[PositiveInt], _one_or_more("a whole number over 0")] = 1
    repeats: PositiveInt = 5
    time_limit_s: PositiveFloat = 120
    memory_limit_mib: PositiveInt | None = None
    tolerance_fp32: PositiveFloat = DEFAULT_TOLERANCE_FP32
    tolerance_fp16: PositiveFloat = DEFAULT_TOLERANCE_FP16
    exporter: Exporter = "tracing"
    benchmark_seconds: PositiveFloat = 2
    axes: dict[str, Sizes] = Field(default_factory=dict)
    axes_for: dict[str, dict[str, Sizes]] = Field(default_factory=dict)
    inputs: dict[str, Annotated[str | list[str], _one_or_more("a file's path")]] = Field(default_factory=dict)
    min_snr_db: dict[Literal["float32", "float16", "quantised"], float] = Field(default_factory=dict)
    energy: bool = True
    power_command: list[str] = Field(default=[])
    baseline_time_s: PositiveFloat = 3
    baseline_delay_s: NonNegativeFloat = 3
    factories: dict[str, FactorySettings] = Field(default_factory=dict)

    def axes_of(self, *names: str) -> dict[str, list[int]]:
        """Returns the sizes for a model that goes by these names. A later name's win."""
        layers = (self.axes, *(self.axes_for.get(name, {}) for name in names))
        return {axis: listed(sizes) for layer in layers for axis, sizes in layer.items()}
