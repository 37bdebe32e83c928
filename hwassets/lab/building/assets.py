"""What an asset is to hwassets: its partitions, what each depends on, and how one is built."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Self

from pydantic import BaseModel, Field

from hwassets.base.tables import Table
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.entries import Materialized
from hwassets.plugins.catalog import Catalog, Feed


@dataclass(frozen=True)
class Png:
    data: bytes


Details = Mapping[str, Any]
"""What the UI shows of a partition, by name: text, a number, a Png, or an Arrow table."""


class BuildOptions(BaseModel):
    """What the launchpad in Dagster's UI offers for an asset.

    A subclass adds keys that default to None. Its validators get the lab as their context.
    """

    force: bool = Field(default=False, description="Build even what is up to date.")


class Asset(ABC):
    """A partitioned asset. A domain subclasses ImportedAsset or ComputedAsset, and lists the class."""

    name: str
    description: str = ""
    scheme: PartitionScheme
    code_version: str = "1"
    """Change it when the same inputs would give another result: every partition is then out of date."""
    deps: tuple[str, ...] = ()
    tables: tuple[Table, ...] = ()
    """The tables that it writes. The UI shows the first."""
    measures = False
    """Whether it times or meters something. Each build then adds to its history, and runs alone on its host."""
    pool = "measurement"
    """If it measures: Dagster starts one run at a time of all the assets that name this."""
    adds_sources = False
    """Whether it runs a user's command, and ingests what that gives. It never goes to a cluster's worker."""
    summarises = False
    """Whether it shows whatever results there are, so that it can be built although some are out of date."""
    prunes = False
    """Whether to drop a partition that `partitions` no longer lists, such as a config that left the settings."""
    options: type[BuildOptions] = BuildOptions
    overrides: Mapping[str, Any] = MappingProxyType({})
    """The options that were set in the launchpad for this Dagster run."""
    reporter = Reporter()
    """Takes the progress and the warnings of a build."""

    def __init__(self, catalog: Catalog | None = None) -> None:
        self.description = self.description or (self.tables[0].description if self.tables else "")

    @classmethod
    def feed(cls) -> Feed | None:
        """Says which tables the lab keeps this asset in step with, if its rows come from sources."""
        return None

    @classmethod
    def files_asset(cls) -> str | None:
        """The name of the asset that stands for its sources in Dagster's graph, if it has sources."""
        return None

    def configured(self, overrides: Mapping[str, Any], reporter: Reporter) -> Self:
        """Returns a copy for one Dagster run."""
        asset = copy.copy(self)
        asset.overrides = overrides
        asset.reporter = reporter
        return asset

    @abstractmethod
    def partitions(self, lab: Lab) -> list[Partition]:
        """Returns the partitions that can be built."""

    def default_partitions(self, lab: Lab) -> list[Partition]:
        """Returns the partitions that a plain `materialize` builds, and that `status` expects."""
        return self.partitions(lab)

    def is_idle(self, lab: Lab) -> bool:
        """Whether the lab has asked for none of its partitions. Naming such an asset builds all that it can."""
        return not self.default_partitions(lab)

    def builds_to_prune(self, lab: Lab) -> list[Materialized]:
        built = lab.state().partitions(self.name) if self.prunes else {}
        return [built[partition] for partition in built.keys() - self.partitions(lab)] if built else []

    def all_build_inputs(self, lab: Lab, partitions: Iterable[Partition]) -> Iterable[BuildInputs]:
        """Says what each partition would be built from now. An imported asset's sources are not among that."""
        return ()

    def fetch(self, lab: Lab) -> None:  # noqa: B027
        """Brings what it reads from outside the lab up to date, before `materialize` asks whether it is stale."""

    def about_host(self, lab: Lab) -> list[str]:
        """Returns lines for `status` on what this host has or lacks for the asset."""
        return []

    @abstractmethod
    def materialize(self, lab: Lab, partition: Partition, force: bool) -> None:
        """Builds and stores one partition."""

    @property
    def has_details(self) -> bool:
        return type(self).details is not Asset.details

    def details(self, lab: Lab, built: Materialized) -> Details:
        """Returns metadata that is slow to make, such as a plot. A large ingest does not ask for it."""
        return {}
