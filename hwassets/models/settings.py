"""The [models] section of hwassets.toml."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    WrapValidator,
    model_validator,
)

from hwassets.base.settings import Name, Section, fitting
from hwassets.models.agreement.rule import Limits

HELP = """
# How models are validated and benchmarked.
#
# [models]
# devices = ["cpu", "cuda"]       # also "cuda:1", or a [devices.NAME] with runs_on = "cuda"
# threads = 1                     # or a list, to sweep
# time_limit_s = 120              # for each event, and for each point of a benchmark
# axes = { sequence = [32, 128] } # sizes for the dynamic axes of ONNX models
# inputs = { my-model = "x.npz" } # real inputs, to time, compare and calibrate with; an array `labels` gives accuracy
# variants = ["float16", "int8_dynamic", "int8_static", "int4", "optimised"]
#
# [models.factories.my-net]       # your own PyTorch model, exported and validated as a config
# factory = "my_net.py:build"     # or hub = "ORG/NAME"
# checkpoints = "my-net/*.pt"     # each that is ingested is a version
"""


T = TypeVar("T")
Exporter = Literal["tracing", "dynamo"]
Precision = Literal["float32", "float16", "quantised"]
VariantKind = Literal["float16", "int8_dynamic", "int8_static", "int4", "optimised"]
Function = Annotated[str, fitting(r".+:\w+", "write FILE.py:FUNCTION or MODULE:FUNCTION")]

DEFAULT_OPSET = 18
"""The last that Kneron's toolchain reads."""


def _one_or_more(what: str) -> WrapValidator:
    """Says in one sentence what pydantic would say once for each side of the union."""

    def validate(value: object, handler: Callable[[object], object]) -> object:
        with suppress(ValidationError):
            if value != []:
                return handler(value)
        raise ValueError(f"it must be {what}, or a list of one or more")

    return WrapValidator(validate)


Sizes = Annotated[NonNegativeInt | list[NonNegativeInt], _one_or_more("a whole number")]


def as_list(stated: T | list[T]) -> list[T]:
    return stated if isinstance(stated, list) else [stated]


class FactorySettings(Section):
    factory: Function | None = None
    hub: Name | None = None
    checkpoints: Annotated[str, fitting(r".*[^./].*", "name a folder or a pattern of files")] | None = None
    """A pattern for the end of the paths of ingested checkpoints."""
    arguments: dict[str, Any] = Field(default_factory=dict)
    depends_on: list[str] = Field(default_factory=list)
    """Files, such as weights, whose change calls for a new export."""
    exporter: Exporter | None = None
    opset: PositiveInt | None = None
    tolerance_fp32: PositiveFloat | None = None
    tolerance_fp16: PositiveFloat | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.factory is None) == (self.hub is None):
            raise ValueError("it needs either `factory` or `hub`")
        return self

    @property
    def function(self) -> str:
        return self.factory or "hwassets.models.factories.hub:build"

    @property
    def all_arguments(self) -> dict[str, Any]:
        return self.arguments | ({"name": self.hub} if self.hub else {})


class MetricSettings(Section):
    function: Function
    better: Literal["higher", "lower"]


class ModelsSettings(Section):
    devices: list[str] = Field(default=["cpu", "cuda"])
    threads: Annotated[PositiveInt | list[PositiveInt], _one_or_more("a whole number over 0")] = 1
    repeats: PositiveInt = 5
    time_limit_s: PositiveFloat = 120
    memory_limit_mib: PositiveInt | None = None
    tolerance_fp32: PositiveFloat | None = None
    tolerance_fp16: PositiveFloat | None = None
    exporter: Exporter = "tracing"
    opset: PositiveInt = DEFAULT_OPSET
    benchmark_seconds: PositiveFloat = 2
    axes: dict[str, Sizes] = Field(default_factory=dict)
    axes_for: dict[str, dict[str, Sizes]] = Field(default_factory=dict)
    inputs: dict[str, Annotated[str | list[str], _one_or_more("a file's path")]] = Field(default_factory=dict)
    min_snr_db: dict[Precision, float] = Field(default_factory=dict)
    min_top1: dict[Precision, Annotated[float, Field(ge=0, le=1)]] = Field(default_factory=dict)
    variants: list[VariantKind] = Field(default=[])
    variants_for: dict[str, list[VariantKind]] = Field(default_factory=dict)
    calibration: dict[str, str] = Field(default_factory=dict)
    calibration_samples: PositiveInt = 100
    metrics: dict[str, MetricSettings] = Field(default_factory=dict)
    max_loss: NonNegativeFloat = 0.01
    energy: bool = True
    power_command: list[str] = Field(default=[])
    baseline_time_s: PositiveFloat = 3
    baseline_delay_s: NonNegativeFloat = 3
    factories: dict[str, FactorySettings] = Field(default_factory=dict)

    @property
    def limits(self) -> Limits:
        return Limits(
            {str(key): db for key, db in self.min_snr_db.items()},
            {str(key): top1 for key, top1 in self.min_top1.items()},
        )

    def axes_of(self, *names: str) -> dict[str, list[int]]:
        """Returns the sizes for a model that goes by these names. A later name's win."""
        layers = (self.axes, *(self.axes_for.get(name, {}) for name in names))
        return {axis: as_list(sizes) for layer in layers for axis, sizes in layer.items()}
