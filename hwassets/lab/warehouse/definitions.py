"""What the warehouse should show at one moment, and the hashes that tell whether it does."""

from hwassets.base.keys import fingerprint
from hwassets.base.tables import Table
from hwassets.lab.catalog.tables import all_tables
from hwassets.lab.folder.sql_files import MEASUREMENTS, SqlFile, sql_files
from hwassets.lab.lab import Lab
from hwassets.lab.storage.outdated import readers_version
from hwassets.lab.warehouse.hooks import history_settings, hooks_of
from hwassets.lab.warehouse.marts import mart_files

STORED_MARTS, VIEWS, HISTORY_SETTINGS, TERMS = "stored marts", "views", "history settings", "terms of the hooks"


class Wanted:
    def __init__(self, lab: Lab) -> None:
        self.holdings, self.settings, self.marts = lab.holdings(), lab.settings(), mart_files(lab)
        self.state = self.holdings.state
        catalog, settings = lab.catalog, self.settings
        self.hooks = [hook(self.state, settings, lab.paths) for hook in hooks_of(catalog)]
        self._history_settings = history_settings(lab)
        self._setup = (
            self._definitions(all_tables(catalog), self.marts),
            repr((settings.devices, settings.warehouse.memory_mib)),
            [hook.settings_version(settings) for hook in self.hooks],
            readers_version(catalog),
            [(plugin.name, plugin.error) for plugin in catalog.plugins],
            [(file.name, file.text) for file in sql_files("checks", catalog, lab.paths) if not file.shipped],
        )

    def versions(self, tables: tuple[Table, ...], marts: list[SqlFile]) -> dict[str, str]:
        """Returns the hashes that a warehouse with these tables and marts holds, by what each stands for."""
        return self._definitions(tables, marts) | {
            HISTORY_SETTINGS: fingerprint(self._history_settings),
            TERMS: fingerprint([hook.terms_version() for hook in self.hooks]),
        }

    def setup_version(self) -> str:
        """Returns a hash of all that the warehouse depends on, besides the store."""
        return fingerprint(self._setup)

    def revision(self, last_id: str | None = None) -> str:
        """Returns a hash that changes whenever the warehouse, or the result of a check, may.

        With `last_id`, it is that of a warehouse which shows no transaction after that one.
        """
        return fingerprint(self.state.head_id if last_id is None else last_id, self._setup)

    def _definitions(self, tables: tuple[Table, ...], marts: list[SqlFile]) -> dict[str, str]:
        """Returns a hash for each table, one for the built-in marts and all that they read, and one for all marts."""
        versions = {f"table {table.name}": table.version for table in tables}
        basic = [(file.name, file.domain, file.text) for file in marts if file.shipped or file.kind == MEASUREMENTS]
        stored = fingerprint(versions, basic, [hook.code_version() for hook in self.hooks])
        views = fingerprint(stored, [(file.name, file.text) for file in marts])
        return versions | {STORED_MARTS: stored, VIEWS: views}
