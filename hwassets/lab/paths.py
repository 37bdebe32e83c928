"""Where things are in a lab. Cheap to import."""

import os
from pathlib import Path

from hwassets.base.errors import UsageError
from hwassets.base.paths import expand
from hwassets.base.release import SHIPPED

__all__ = ["LAB_VARIABLE", "SHIPPED", "LabPaths"]

LAB_VARIABLE = "HWASSETS_LAB"


class LabPaths:
    def __init__(self, root: Path | str | None = None) -> None:
        self.root = expand(root or os.environ.get(LAB_VARIABLE) or "lab").resolve()
        self.settings = self.root / "hwassets.toml"
        self.inbox = self.root / "inbox"
        self.store = self.root / "store"
        self.warehouse = self.root / "warehouse.duckdb"
        self.snapshots = self.root / "snapshots"
        self.exports = self.root / "exports"
        self.sql = self.root / "sql"
        self.reports = self.root / "reports"
        self.dagster = self.root / "dagster"
        self.cache = self.root / "cache"
        self.master = self.cache / "master.duckdb"
        self.own_names = {path.name for path in vars(self).values() if path.parent == self.root} - {self.inbox.name}
        """What a search for sources passes over in the lab's own folder."""

    def require(self) -> "LabPaths":
        if not self.store.is_dir():
            raise UsageError(
                f"there is no lab at {self.root}; name one with --lab or {LAB_VARIABLE}, or run `hwassets init`"
            )
        return self

    def is_own_data(self, path: Path) -> bool:
        """Whether writing there would harm the store or the warehouse."""
        return path.resolve().is_relative_to(self.store) or path.resolve() == self.warehouse.resolve()

    def name_of(self, path: Path) -> str:
        """How a file is recorded: relative if it is inside the lab, so that the lab can move, and always valid text."""
        shown = path.relative_to(self.root) if path.is_relative_to(self.root) else path
        return os.fsencode(shown).decode(errors="backslashreplace")
