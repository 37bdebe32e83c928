"""The classes with which releases 0.1 and 0.2 declared assets, in terms of today's."""

from collections.abc import Mapping, Sequence
from typing import Any

from hwassets.base.readers import Catalog, Feed
from hwassets.lab.building.assets import Asset, BuildOptions, Details
from hwassets.lab.building.builds import BuildInputs, Built, build, why_stale
from hwassets.lab.building.computed_assets import ComputedAsset, InputsChanged
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.catalog import built_in_catalog
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.storage.entries import Materialized, Partition

__all__ = [
    "CATALOG",
    "BuildConfig",
    "Built",
    "BuiltStep",
    "Family",
    "FedStep",
    "InputsMoved",
    "Metadata",
    "Recipe",
    "Step",
    "build",
    "why_stale",
]

CATALOG = built_in_catalog()
Family, Step, BuildConfig, Metadata, InputsMoved = PartitionScheme, Asset, BuildOptions, Details, InputsChanged


def _alias(name: str) -> Any:
    return property(lambda self: getattr(self, name))


for _owner, _old, _new in (
    (Asset, "asset", "name"),
    (Asset, "family", "scheme"),
    (Materialized, "cell", "partition"),
    (Materialized, "fed", "is_imported"),
    (BuildInputs, "cell", "partition"),
    (BuildInputs, "inputs", "builds"),
):
    setattr(_owner, _old, _alias(_new))


def Recipe(
    asset: str,
    cell: Partition,
    code_version: str,
    inputs: Sequence[Materialized] = (),
    sources: Sequence[str] = (),
    settings: Mapping[str, str] | None = None,
    libraries: Mapping[str, str] | None = None,
) -> BuildInputs:
    return BuildInputs(asset, cell, code_version, inputs, sources, settings or {}, libraries or {})


class FedStep(ImportedAsset):
    scheme = _alias("family")

    def __init__(self, feed: Feed, catalog: Catalog) -> None:
        self.name, self.tables = feed.asset, feed.tables
        vars(self).update(feed=lambda: feed, files_asset=lambda: self.inputs)
        super().__init__(catalog)

    def cells(self, lab: Lab) -> list[Partition]:
        return self.partitions(lab)


class BuiltStep(ComputedAsset):
    """A subclass defines `asset`, `family`, `cells`, `recipe` and `make`."""

    name, scheme, options, tell = _alias("asset"), _alias("family"), _alias("config_type"), _alias("log")
    config_type = BuildOptions

    def partitions(self: Any, lab: Lab) -> list[Partition]:
        return list(self.cells(lab))

    def default_partitions(self: Any, lab: Lab) -> list[Partition]:
        return list(getattr(self, "default_cells", self.cells)(lab))

    def build_inputs(self: Any, lab: Lab, partition: Partition) -> BuildInputs:
        inputs: BuildInputs = self.recipe(lab, partition)
        return inputs

    def _check_origins(self, built: Built) -> None:
        """These releases let a row leave its origin out."""
