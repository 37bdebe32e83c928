"""The model configs: those that MLPF trains, those of imported experiments, and a user's factories."""

from dataclasses import dataclass
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.storage.entries import Materialized, Partition
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.state import Source
from hwassets.lab.storage.stored_rows import source_rows
from hwassets.mlpf.experiments import EXPERIMENT
from hwassets.mlpf.settings import MlpfSettings
from hwassets.models.settings import FactorySettings, ModelsSettings
from hwassets.models.tables import CHECKPOINTS

BY_CONFIG = PartitionScheme("models", ("config",))
BY_DEVICE = PartitionScheme("models", ("device",))
BY_BOTH = PartitionScheme("models")


@dataclass(frozen=True)
class ModelConfig:
    """A config with neither a factory nor an imported checkpoint is MLPF, trained here."""

    factory: FactorySettings | None = None
    imported: ImportedFile | None = None


def model_configs(lab: Lab) -> dict[str, ModelConfig]:
    settings = lab.settings()
    configs = {name: ModelConfig() for name in settings.section(MlpfSettings).trained}
    configs |= {name: ModelConfig(factory=own) for name, own in settings.section(ModelsSettings).factories.items()}
    rows = source_rows(lab, CHECKPOINTS)
    exportable = [ImportedFile(source, row) for source, row in rows if row["exportable"] and _is_experiment(source)]
    exportable.sort(key=lambda found: (found.source.ingested_at, found.row["step"] or 0))
    names = given_names(lab.state(), CHECKPOINTS.name, configs, _is_experiment)
    return configs | {name: ModelConfig(imported=found) for name, found in by_name(lab, exportable, names).items()}


def _is_experiment(source: Source) -> bool:
    return source.reading.kind == EXPERIMENT.kind


def config_of(lab: Lab, partition: Partition) -> ModelConfig | None:
    return model_configs(lab).get(partition.config or "")


def default_configs(lab: Lab) -> list[str]:
    """Returns the configs that a plain `materialize` builds. MLPF's are among them only if the lab asked."""
    settings, built = lab.settings(), lab.state().partitions("mlpf_checkpoint")
    asked = "mlpf" in settings.model_fields_set and not settings.section(MlpfSettings).is_for_imports_only
    return [
        name
        for name, own in model_configs(lab).items()
        if asked or own != ModelConfig() or Partition(None, name) in built
    ]


def upstream(lab: Lab, config: str | None, *assets: str) -> list[Materialized]:
    """Returns the current builds of this config, for those of the assets that have one."""
    return [built for asset in assets if (built := lab.state().current.get((asset, Partition(None, config))))]


def required(inputs: Any, asset: str) -> Materialized:
    built: Materialized | None = next((built for built in inputs if built.asset == asset and built.artifacts), None)
    if built is None:
        raise HwassetsError(f"materialize {asset} for this config first")
    return built
