"""The [mlpf] section of hwassets.toml, and the configs that it gives."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from hwassets.base.settings import Runtime, Section, fitting
from hwassets.mlpf.architecture import DETECTORS, Architecture, Layer

HELP = """
# MLPF. With this section, a plain `hwassets materialize` trains, exports and validates its configs.
#
# [mlpf]
# profile = "default"             # or "quick", or upstream's "full" size
# dataset = "/data/tfds/cms_pf_ttbar/1/3.0.0"  # by default, synthetic events from a toy detector
# detector = "cms"                # or "clic" or "cld"
# steps = 2000
# train_device = "cpu"
# validation_events = { cpu = 10, cuda = 100 }
#
# [mlpf.configs.wide]             # beside standard, linear, gnn-lsh-bin32 and gnn-lsh-bin128
# layer = "linear"
# num_heads = 8
"""

Detector = Annotated[str, fitting("|".join(DETECTORS), f"write one of {', '.join(DETECTORS)}")]

BUILT_IN: dict[str, dict[str, Any]] = {
    "standard": {"layer": "standard"},
    "linear": {"layer": "linear"},
    "gnn-lsh-bin32": {"layer": "gnn_lsh", "bin_size": 32},
    "gnn-lsh-bin128": {"layer": "gnn_lsh", "bin_size": 128},
}
_FOR_IMPORTED = {"dataset", "detector", "n_test", "toy_elements", "validation_events", "seed"}
_DEFAULT_EVENTS = {"cpu": 10, "cuda": 100}


def _small(dim: int, layers: int) -> dict[str, Any]:
    widths = dict.fromkeys(("embedding_dim", "width", "distance_dim", "ffn_dist_hidden_dim"), dim)
    return widths | {"num_heads": dim // 8, "head_dim": 8, "num_convs": layers}


_PROFILES: dict[str, dict[str, Any]] = {
    "quick": _small(16, 1)
    | {"steps": 60, "checkpoint_every": 20, "learning_rate": 1e-2, "n_train": 100, "n_valid": 10, "toy_elements": 96},
    "default": _small(32, 2) | {"checkpoint_every": 250, "learning_rate": 2e-3, "n_valid": 100},
    "full": {"batch_multiplier": 6, "n_test": 1000, "toy_elements": 1024, "gnn_init": "upstream"},
}


@dataclass(frozen=True)
class DataPlan:
    dataset: str | None = None
    detector: str = "cms"
    n_train: int = 1000
    n_valid: int = 1000
    n_test: int = 100
    toy_elements: int = 256
    seed: int = 0


@dataclass(frozen=True)
class TrainingPlan:
    steps: int = 2000
    batch_multiplier: int = 2
    """Events in a batch: upstream's base batch is one event with pile-up."""
    checkpoint_every: int = 2000
    learning_rate: float = 4e-4
    train_device: str = "cpu"
    gnn_init: str = "scaled"
    seed: int = 0


@dataclass(frozen=True)
class Plan:
    data: DataPlan
    training: TrainingPlan
    architecture: Architecture
    validation_events: dict[str, int]

    def events_for(self, device: str, runs_on: str) -> int:
        return self.validation_events.get(device) or self.validation_events.get(runs_on) or _DEFAULT_EVENTS[runs_on]


class Choices(Section):
    """What can be set for all configs or for one. None leaves it to the profile."""

    profile: Literal["quick", "default", "full"] | None = None
    dataset: str | None = None
    detector: Detector | None = None
    n_train: PositiveInt | None = None
    n_valid: PositiveInt | None = None
    n_test: PositiveInt | None = None
    toy_elements: int | None = Field(default=None, ge=8)
    seed: int | None = Field(default=None, ge=0)
    steps: PositiveInt | None = None
    batch_multiplier: PositiveInt | None = None
    checkpoint_every: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    train_device: Runtime | None = None
    gnn_init: Literal["scaled", "upstream"] | None = None
    validation_events: dict[str, PositiveInt] | None = None
    num_convs: PositiveInt | None = None
    num_heads: PositiveInt | None = None
    head_dim: PositiveInt | None = None
    embedding_dim: PositiveInt | None = None
    width: PositiveInt | None = None
    distance_dim: PositiveInt | None = None
    ffn_dist_hidden_dim: PositiveInt | None = None


class ConfigChoices(Choices):
    layer: Layer | None = None
    bin_size: PositiveInt | None = None


class MlpfSettings(Choices):
    configs: dict[str, ConfigChoices] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _layers_are_stated(self) -> Self:
        for name, config in self.configs.items():
            if name not in BUILT_IN and config.layer is None and config.model_fields_set - _FOR_IMPORTED:
                raise ValueError(f"configs.{name} needs a layer: standard, linear or gnn_lsh")
        return self

    @property
    def trained(self) -> list[str]:
        return list(dict.fromkeys([*BUILT_IN, *(name for name, config in self.configs.items() if config.layer)]))

    @property
    def is_for_imports_only(self) -> bool:
        return self.model_fields_set == {"configs"} and self.configs.keys().isdisjoint(self.trained)

    def plan(self, name: str, overrides: Mapping[str, Any] | None = None) -> Plan:
        """Merges the profile, the settings and the launchpad's `overrides` for one config."""
        chosen = self.model_dump(exclude_none=True, exclude={"configs"}) | BUILT_IN.get(name, {})
        chosen |= self.configs.get(name, ConfigChoices()).model_dump(exclude_none=True) | dict(overrides or {})
        values = _PROFILES[chosen.get("profile", "default")] | chosen
        data = DataPlan(**{key: values[key] for key in DataPlan.__dataclass_fields__ if key in values})
        training = TrainingPlan(**{key: values[key] for key in TrainingPlan.__dataclass_fields__ if key in values})
        shape = {key: value for key, value in values.items() if key in Architecture.model_fields and key != "dataset"}
        return Plan(
            data, training, for_detector(Architecture(**shape), data.detector), values.get("validation_events", {})
        )


def for_detector(shape: Architecture, name: str) -> Architecture:
    detector = DETECTORS[name]
    sizes = {"input_dim": detector.features, "num_classes": len(detector.pdg_codes)}
    return shape.model_copy(update={"dataset": name, "elemtypes_nonzero": detector.element_types} | sizes)
