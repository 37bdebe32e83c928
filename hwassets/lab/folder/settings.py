"""Reads and validates hwassets.toml."""

import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveFloat, create_model

from hwassets.base.errors import UsageError
from hwassets.base.settings import Name, Runtime, S, Section, checked, fitting
from hwassets.base.text import decode
from hwassets.lab.folder.experiments import (
    AutomationSettings,
    Identifier,
    Names,
    ScheduleSettings,
    SuiteSettings,
    have_names_apart,
)
from hwassets.lab.folder.quick_look import MEMORY_MIB
from hwassets.plugins.catalog import Catalog


class DeviceSettings(Section):
    kind: Name | None = None
    arch: Annotated[Name, AfterValidator(str.lower)] | None = None
    runs_on: Runtime | None = None
    peak_tflops: dict[Annotated[str, fitting(r"(fp|bf|tf|int)\d+", "name a type, such as fp16")], PositiveFloat] = (
        Field(default_factory=dict)
    )
    memory_bandwidth_gb_s: PositiveFloat | None = None
    compute_units: int | None = Field(default=None, gt=0, lt=2**31)
    ssh: Names | None = None
    slurm: (
        dict[
            Annotated[str, fitting(r"[a-z][a-z_-]+", "write an option of sbatch without its dashes")], str | int | bool
        ]
        | None
    ) = None
    folder: Name | None = None
    python: Name = "python3"

    @property
    def is_elsewhere(self) -> bool:
        """Whether its measurements are jobs on another host."""
        return self.ssh is not None or self.slurm is not None


class WatchedFolder(Section):
    path: Name
    device: Name | None = None
    include: list[str] = Field(default=["*"], min_length=1)


class SensorSettings(Section):
    quiet_seconds: float = Field(default=2.0, ge=0)
    ignore: list[Name] = Field(default_factory=list)


class WarehouseSettings(Section):
    memory_mib: int = Field(default=MEMORY_MIB, ge=256)
    query_seconds: PositiveFloat = 30


def _without_password(url: str) -> str:
    if urlsplit(url).password or "password" in urlsplit(url).query:
        raise ValueError("leave the password out; it comes from $PGPASSWORD or $HWASSETS_REDIS_PASSWORD")
    return url


class ClusterSettings(Section):
    postgres: Annotated[
        str, AfterValidator(_without_password), fitting("postgresql://.*", "start it with postgresql://")
    ]
    redis: Annotated[str, AfterValidator(_without_password), fitting("rediss?://.*", "start it with redis://")]


class Settings(Section):
    plugins: list[Name] = Field(default_factory=list)
    devices: dict[Name, DeviceSettings] = Field(default_factory=dict)
    watch: list[WatchedFolder] = Field(default_factory=list)
    sensor: SensorSettings = SensorSettings()
    warehouse: WarehouseSettings = WarehouseSettings()
    cluster: ClusterSettings | None = None
    suites: Annotated[dict[Identifier, SuiteSettings], AfterValidator(have_names_apart)] = Field(default_factory=dict)
    schedules: list[ScheduleSettings] = Field(default_factory=list)
    automation: AutomationSettings = AutomationSettings()

    def section(self, model: type[S]) -> S:
        """Returns a domain's own section."""
        return next(value for _, value in self if isinstance(value, model))


@cache
def _with_sections(catalog: Catalog) -> type[Settings]:
    fields: dict[str, Any] = {name: (model, model()) for name, model, _ in catalog.sections}
    if profiles := catalog.device_profiles:
        device: Any = create_model("DeviceSettings", __base__=(profiles.device_settings, DeviceSettings))
        fields["devices"] = (dict[Name, device], Field(default_factory=dict))
    return create_model("Settings", __base__=Settings, **fields)


def settings_template(catalog: Catalog) -> str:
    return Path(__file__).with_name("hwassets.toml").read_text() + "".join(text for _, _, text in catalog.sections)


def load_settings(path: Path, catalog: Catalog) -> Settings:
    return _validated(path, _bytes_of(path), catalog)


def load_plugin_settings(path: Path) -> Settings:
    """Returns just the settings that decide which plugins load. The others cannot be checked before those have."""
    values = _parsed(path, _bytes_of(path))
    return checked(Settings, {key: values[key] for key in ("plugins", "watch") if key in values}, str(path))


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return b""


def _parsed(path: Path, data: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(data))
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid TOML: {error}") from error


@lru_cache(maxsize=4)
def _validated(path: Path, data: bytes, catalog: Catalog) -> Settings:
    values, model = _parsed(path, data), _with_sections(catalog)
    asked = [*load_plugin_settings(path).plugins, *(plugin.name for plugin in catalog.plugins)]
    loaded = {plugin.name for plugin in catalog.plugins if plugin.domain}
    if not loaded.issuperset(asked):  # an unknown section may be that of a plugin that is not loaded
        values = {key: own for key, own in values.items() if key in model.model_fields or not isinstance(own, dict)}
    try:
        return checked(model, values, str(path))
    except UsageError as error:
        if "unknown key 'plugins'" in str(error):
            raise UsageError(f"{path}: put `plugins` at the top of the file, before any [section]") from error
        raise
