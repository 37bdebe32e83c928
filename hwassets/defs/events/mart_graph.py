"""Where the marts and the checks stand in Dagster's graph."""

from hwassets.defs import internals
from hwassets.defs.events.checks import AssetChecks
from hwassets.defs.names import SOURCES, Names
from hwassets.lab.building.assets import Asset
from hwassets.lab.catalog.rules import LAB_ASSETS
from hwassets.lab.folder.sql_files import MEASUREMENTS
from hwassets.lab.querying.checks import Check
from hwassets.lab.storage.devices import DEVICES
from hwassets.lab.warehouse.marts import Mart, tables_behind


class MartGraph:
    def __init__(self, marts: list[Mart], assets: list[Asset], checks: list[Check], names: Names) -> None:
        self.names = names
        other_assets = {name for asset in assets for name in (asset.name, *asset.deps)}.union(LAB_ASSETS)
        self.marts = {mart.name: mart for mart in marts if mart.named and mart.name not in other_assets}
        """The marts that are assets."""
        self.users_marts = {name for name, mart in self.marts.items() if not mart.file.shipped}
        self.asset_names = other_assets.union(self.marts)
        self.tables = tables_behind(marts)
        """The tables that each mart reads, through other marts too."""

        self.writers = {name: [name] for name in (DEVICES, *self.marts)}
        """The assets that give each table or mart its rows."""
        for asset in assets:
            for table in asset.tables:
                self.writers.setdefault(table.name, []).append(asset.name)

        # Without `sources`, a mart would run first in the ingest job: its other inputs are not part of that job.
        self.deps = {SOURCES: set[str](), DEVICES: {SOURCES}} | {
            name: {SOURCES}.union(*(self.writers.get(read, ()) for read in mart.depends_on))
            for name, mart in self.marts.items()
        }
        """The assets that `sources`, `devices` and each mart depend on."""

        holders = {name: own[0] for name, own in self.writers.items()} | {asset.name: asset.name for asset in assets}
        self.checks = AssetChecks(checks, holders | {SOURCES: SOURCES}, names)

    def version_tags(self, name: str, revision: str) -> dict[str, str]:
        """Returns the tags for an event of one of `deps`."""
        code_version = self.marts[name].code_version if name in self.marts else revision
        return internals.version_tags(revision, code_version, map(self.names.key, self.deps[name]))

    def inputs_of(self, name: str) -> set[str]:
        """Returns the asset and all that it reads through marts. It stops at `measurements`, which reads everything."""
        deps = () if name == MEASUREMENTS else self.deps.get(name, ())
        return {name}.union(*map(self.inputs_of, deps))
