"""MLPF's configs: those that are trained here, and those of imported experiments."""

from dataclasses import dataclass

from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.building.stored_rows import source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.sources import Source
from hwassets.mlpf.readers.experiments import EXPERIMENT
from hwassets.mlpf.settings import MlpfSettings
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import CHECKPOINTS


@dataclass(frozen=True)
class MlpfConfig:
    imported: ImportedFile | None = None
    """The last checkpoint of an imported experiment; None for a config that is trained here."""


def mlpf_configs(lab: Lab) -> dict[str, MlpfConfig]:
    """A user's factory keeps its name, even if that is also the name of one of MLPF's own configs."""
    settings = lab.settings()
    factories = settings.section(ModelsSettings).factories
    trained = {name: MlpfConfig() for name in settings.section(MlpfSettings).trained if name not in factories}
    rows = source_rows(lab, CHECKPOINTS)
    exportable = [ImportedFile(source, row) for source, row in rows if row["exportable"] and _is_experiment(source)]
    exportable.sort(key=lambda found: (found.source.ingested_at, found.row["step"] or 0))
    names = given_names(lab.state(), CHECKPOINTS.name, [*trained, *factories], _is_experiment)
    return trained | {name: MlpfConfig(found) for name, found in by_name(lab, exportable, names).items()}


def config_of(lab: Lab, partition: Partition) -> MlpfConfig | None:
    return mlpf_configs(lab).get(partition.config or "")


def default_configs(lab: Lab) -> list[str]:
    """Returns the configs that a plain `materialize` builds. Nothing is trained unless the lab asked."""
    settings, built = lab.settings(), lab.state().partitions("mlpf_checkpoint")
    asked = "mlpf" in settings.model_fields_set and not settings.section(MlpfSettings).is_for_imports_only
    return [name for name, own in mlpf_configs(lab).items() if asked or own.imported or Partition(None, name) in built]


def _is_experiment(source: Source) -> bool:
    return source.reading.kind == EXPERIMENT.kind
