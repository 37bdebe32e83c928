"""What the warehouse should show at one moment, and the hashes that tell whether it does."""

from typing import Any

from hwassets.base.keys import fingerprint
from hwassets.base.tables import Table
from hwassets.lab.building.outdated import readers_version
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import MEASUREMENTS, SqlFile, sql_files
from hwassets.lab.warehouse.marts import mart_files
from hwassets.lab.warehouse.recent_points import points_version
from hwassets.lab.warehouse.schema import all_tables

STORED_MARTS, VIEWS, BRANCHES, VERDICTS = "stored marts", "views", "main branches", "rules and acceptances"


class Wanted:
    def __init__(self, lab: Lab) -> None:
        self.state, self.settings, self.marts = lab.state(), lab.settings(), mart_files(lab)
        self.searches: dict[str, Any] = {}
        """What series_moves.py has found for this state, since a publish may patch two databases alike."""
        catalog = lab.catalog
        plugins = [(plugin.name, plugin.error) for plugin in catalog.plugins]
        checks = [(file.name, file.text) for file in sql_files("checks", catalog, lab.paths) if not file.shipped]
        defined = definitions(all_tables(catalog), self.marts)
        settings = repr((self.settings.devices, self.settings.regressions, self.settings.warehouse.memory_mib))
        self._setup = (defined, settings, readers_version(catalog), plugins, checks)

    def judging_versions(self) -> dict[str, str]:
        """Returns a hash of what chooses the history, and one of what else the verdicts depend on."""
        settings, accepted = self.settings.regressions, self.state.acceptances
        return {
            BRANCHES: fingerprint(settings.main_branches),
            VERDICTS: fingerprint(repr(settings.rule), [(key, one.accepted_at) for key, one in accepted.items()]),
        }

    def setup_version(self) -> str:
        """Returns a hash of all that the warehouse depends on, besides the store."""
        return fingerprint(self._setup)

    def revision(self, commits: int | None = None) -> str:
        """Returns a hash that changes whenever the warehouse, or the result of a check, may.

        With `commits`, it is that of a warehouse which shows only so many.
        """
        return fingerprint(self.state.commit_ids[:commits][-1:], self._setup)


def definitions(tables: tuple[Table, ...], marts: list[SqlFile]) -> dict[str, str]:
    """Returns a hash for each table, one for the built-in marts and all that they read, and one for all marts."""
    versions = {f"table {table.name}": table.version for table in tables}
    basic = [(file.name, file.domain, file.text) for file in marts if file.shipped or file.kind == MEASUREMENTS]
    stored = fingerprint(versions, basic, points_version())
    return versions | {STORED_MARTS: stored, VIEWS: fingerprint(stored, [(file.name, file.text) for file in marts])}
