"""The hook by which a domain keeps tables of its own in step with the results, inside every publish."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache

from duckdb import DuckDBPyConnection

from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.settings import Settings
from hwassets.lab.folder.sql_files import SqlFile
from hwassets.lab.lab import Lab
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog


@dataclass(frozen=True)
class Patch:
    """What one patch does to the warehouse. An *owner* is the id of a source or a build."""

    database: DuckDBPyConnection
    removed: Collection[str]
    """The owners whose rows are deleted."""
    added: Collection[str]
    """The owners whose rows are loaded. One that was corrected is in both."""
    is_whole: bool
    """Whether all that is derived from the rows must be made anew."""
    has_new_terms: bool
    """Whether `terms_version` differs from the one that the warehouse holds."""
    shown: str
    """The timeline's mark of the transactions that the warehouse showed before; empty if that is not known."""


class Hook(ABC):
    """One object serves one publish, which may apply the same patch to two databases."""

    def __init__(self, state: State, settings: Settings, paths: LabPaths) -> None:
        self.state, self.settings, self.paths = state, settings, paths

    @staticmethod
    @abstractmethod
    def code_version() -> str:
        """Returns a hash of its code and SQL. When that changes, the next patch is whole."""

    @staticmethod
    @abstractmethod
    def relations() -> dict[str, str]:
        """Returns what its stored marts can name after `refresh:`, each with a SELECT that has the same columns."""

    @staticmethod
    @abstractmethod
    def history_settings(settings: Settings) -> dict[str, str]:
        """Returns the settings that choose which rows the marts count. When one changes, the next patch is whole."""

    @staticmethod
    @abstractmethod
    def settings_version(settings: Settings) -> str:
        """Returns a hash of all the settings that it reads."""

    @abstractmethod
    def terms_version(self) -> str:
        """Returns a hash of what else its tables depend on, besides the rows."""

    @abstractmethod
    def before_rows(self, patch: Patch) -> None:
        """Is called while the rows that the patch deletes are still there."""

    @abstractmethod
    def after_rows(self, patch: Patch, marts: list[SqlFile]) -> bool:
        """Brings its tables and stored marts up to date, and returns whether that took a read of the whole history.

        `marts` are those that follow its relations, each after those that it reads.
        """

    @abstractmethod
    def discard_work(self) -> None:
        """Is called when the next patch may load other rows than the last, so that nothing can be reused."""


@cache
def hooks_of(catalog: Catalog) -> list[type[Hook]]:
    return [pkgutil.resolve_name(hook.implementation) for hook in catalog.publish_hooks]


def history_settings(lab: Lab) -> dict[str, str]:
    """Returns the settings that choose which rows the marts count. A build that reads a mart depends on them."""
    settings = lab.settings()
    return {name: value for hook in hooks_of(lab.catalog) for name, value in hook.history_settings(settings).items()}
