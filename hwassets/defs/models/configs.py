"""The configs and devices that the model assets are partitioned by."""

from dataclasses import dataclass
from typing import Any

from hwassets.base import host
from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.gpus import gpu_at
from hwassets.defs.hosts import runs_on
from hwassets.defs.imported import Imported, by_name
from hwassets.defs.partitions import Family
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.stored_rows import source_rows
from hwassets.mlpf.settings import MlpfSettings
from hwassets.models.runtimes import Setup
from hwassets.models.settings import FactorySettings, ModelsSettings
from hwassets.models.tables import CHECKPOINTS

BY_CONFIG = Family("models", ("config",))
BY_DEVICE = Family("models", ("device",))
BY_BOTH = Family("models")
FILES_GROUP = "model_files"
_UNAVAILABLE = "unavailable: "


@dataclass(frozen=True)
class ModelConfig:
    """MLPF trained here, unless it has a factory or an imported checkpoint."""

    factory: FactorySettings | None = None
    imported: Imported | None = None


def model_configs(lab: Lab) -> dict[str, ModelConfig]:
    settings = lab.settings()
    configs = {name: ModelConfig() for name in settings.section(MlpfSettings).trained}
    configs |= {name: ModelConfig(factory=own) for name, own in settings.section(ModelsSettings).factories.items()}
    exportable = [Imported(source, row) for source, row in source_rows(lab, CHECKPOINTS) if row["exportable"]]
    exportable.sort(key=lambda found: (found.source.ingested_at, found.row["step"] or 0))
    return configs | {name: ModelConfig(imported=found) for name, found in by_name(lab, exportable, configs).items()}


def config_of(lab: Lab, cell: Cell) -> ModelConfig | None:
    return model_configs(lab).get(cell.config or "")


def default_configs(lab: Lab) -> list[str]:
    """A lab that never asked for MLPF does not start to train it on a plain `materialize`."""
    settings, built = lab.settings(), lab.state().cells("mlpf_checkpoint")
    asked = "mlpf" in settings.model_fields_set and not settings.section(MlpfSettings).is_for_imports_only
    return [
        name for name, own in model_configs(lab).items() if asked or own != ModelConfig() or Cell(None, name) in built
    ]


def upstream(lab: Lab, config: str | None, *assets: str) -> list[Materialized]:
    """The current builds of this config, for those of the assets that have one."""
    return [built for asset in assets if (built := lab.state().current.get((asset, Cell(None, config))))]


def required(inputs: Any, asset: str) -> Materialized:
    built: Materialized | None = next((built for built in inputs if built.asset == asset and built.artifacts), None)
    if built is None:
        raise HwassetsError(f"materialize {asset} for this config first")
    return built


def devices(lab: Lab) -> list[str]:
    return lab.settings().section(ModelsSettings).devices


def setup_of(lab: Lab, device: str | None) -> tuple[Setup, str]:
    """How to run on a device, and the name of its hardware. Raises Unavailable if this host lacks it."""
    models, place = lab.settings().section(ModelsSettings), runs_on(lab, device)
    gpu = None if place == "cpu" else gpu_at(place)
    if gpu is None and place != "cpu":
        raise Unavailable(f"this host has no GPU for {place}")
    setup = Setup(place, models.threads, models.time_limit_s, models.memory_limit_mib, bool(gpu and gpu.is_amd))
    return setup, gpu.name if gpu else host.cpu_name()


def device_settings(lab: Lab, device: str | None) -> dict[str, str]:
    """What a measurement on the device depends on."""
    models = lab.settings().section(ModelsSettings)
    stated = {name: str(getattr(models, name)) for name in ("threads", "time_limit_s", "memory_limit_mib")}
    try:
        hardware = setup_of(lab, device)[1]
    except Unavailable as error:
        hardware = f"{_UNAVAILABLE}{error}"
    return stated | {"runs_on": runs_on(lab, device, strict=False), "hardware": hardware}


def missing_devices(lab: Lab) -> list[str]:
    found = {device: device_settings(lab, device)["hardware"] for device in devices(lab)}
    return [f"{device} is {hardware}" for device, hardware in found.items() if hardware.startswith(_UNAVAILABLE)]
