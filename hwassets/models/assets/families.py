"""A *family* offers models to export and validate, each under the name of a config.

The user's factories are one family. A domain that trains models adds another: `FAMILY` in its assets/family.py.
"""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.release import built_in_modules
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.entries import Materialized
from hwassets.models.assets.checkpoint_versions import Checkpoint
from hwassets.models.factories.factory import Factory
from hwassets.models.settings import FactorySettings
from hwassets.models.validation.validation import SavedArrays
from hwassets.output.plots import Axes

BY_CONFIG = PartitionScheme("models", ("config",))
BY_DEVICE = PartitionScheme("models", ("device",))
BY_BOTH = PartitionScheme("models", is_grid=True)


@dataclass(frozen=True)
class Model:
    factory: Factory
    origin: str = "measured"
    losses: Mapping[str, float | None] = field(default_factory=dict)
    """Its train_loss and valid_loss, if they are known."""


@dataclass(frozen=True)
class Recipe:
    """What hwassets.toml says of a config."""

    model: str
    """The name that its versions share."""
    stated: FactorySettings
    checkpoint: Checkpoint | None = None


class Family(ABC):
    weight_assets: tuple[str, ...] = ()
    """The assets that a config's weights come from."""
    event_assets: tuple[str, ...] = ()
    """The assets that its test events come from."""

    @abstractmethod
    def configs(self, lab: Lab) -> list[str]: ...

    def default_configs(self, lab: Lab) -> list[str]:
        """Returns those that a plain `materialize` builds."""
        return self.configs(lab)

    def recipe(self, lab: Lab, config: str) -> Recipe:
        return Recipe(config, FactorySettings.model_construct())

    def checkpoints(self, lab: Lab) -> dict[str, Checkpoint]:
        return {}

    def about_settings(self, lab: Lab) -> list[str]:
        """Returns lines for `status` on settings that have no effect."""
        return []

    def model_settings(self, lab: Lab, config: str) -> dict[str, str]:
        """Returns what a config's model depends on, besides its assets."""
        return {}

    def event_settings(self, lab: Lab, partition: Partition, runs_on: str, n_events: int | None) -> dict[str, str]:
        """Returns what chooses the events of a validation. `n_events` is the launchpad's."""
        return {}

    @abstractmethod
    def model(self, lab: Lab, inputs: BuildInputs) -> Model:
        """Returns the model for an export or a validation that has these inputs."""

    def plots(self, saved: SavedArrays, rows: list[dict[str, Any]], title: str) -> dict[str, Axes]:
        """Returns its own plots of a validation, by name."""
        return {}


@cache
def families() -> list[Family]:
    return [importlib.import_module(module).FAMILY for module in built_in_modules("assets.family")]


def all_configs(lab: Lab) -> list[str]:
    return [config for family in families() for config in family.configs(lab)]


def default_configs(lab: Lab) -> list[str]:
    return [config for family in families() for config in family.default_configs(lab)]


def checkpoints(lab: Lab) -> dict[str, Checkpoint]:
    """Returns the checkpoint of each config that has one."""
    return {config: own for family in families() for config, own in family.checkpoints(lab).items()}


def family_of(lab: Lab, partition: Partition) -> Family | None:
    return next((family for family in families() if partition.config in family.configs(lab)), None)


def required_family(lab: Lab, partition: Partition) -> Family:
    if family := family_of(lab, partition):
        return family
    raise Unavailable("hwassets.toml and the imported experiments have no such config")


def required_build(builds: Sequence[Materialized], asset: str) -> Materialized:
    if built := next((built for built in builds if built.asset == asset and built.artifacts), None):
        return built
    raise HwassetsError(f"materialize {asset} for this config first")
