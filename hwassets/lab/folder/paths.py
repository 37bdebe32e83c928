"""Where things are in a lab. Cheap to import."""

import os
import stat
from contextlib import suppress
from pathlib import Path

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.paths import expand

LAB_VARIABLE = "HWASSETS_LAB"
UI_TOKEN_FILE = ".ui-token"  # hidden, so that `hwassets ingest lab/*` stores no copy of it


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
        self.ui_token = self.root / UI_TOKEN_FILE
        self.own_names = {path.name for path in vars(self).values() if path.parent == self.root} - {self.inbox.name}
        """What a search for sources passes over in the lab's own folder."""

    def require(self) -> "LabPaths":
        if not self.store.is_dir():
            raise UsageError(
                f"there is no lab at {self.root}; name one with --lab or {LAB_VARIABLE}, or run `hwassets init`"
            )
        return self

    def is_writable(self) -> bool:
        folders = (self.root, self.store, self.store / "locks", self.snapshots, self.cache, self.dagster)
        return self._suits_duckdb() and all(os.access(folder, os.W_OK) for folder in folders if folder.exists())

    def _suits_duckdb(self) -> bool:
        """DuckDB takes what follows a `?` for a URL's query, and would put its log outside the folder."""
        return "?" not in str(self.root)

    def require_writable(self) -> None:
        if not self._suits_duckdb():
            raise UsageError(f"DuckDB cannot write under {self.root}, since the path has a '?'; rename that folder")
        if not self.is_writable():
            raise HwassetsError(
                f"you cannot write to the lab at {self.root}. Its owner can share it with a group by running "
                "`chgrp -R GROUP LAB && chmod -R g+rwX LAB`"
            )

    def is_shared(self) -> bool:
        """Whether the lab's folder lets its group write."""
        return self.root.is_dir() and bool(self.root.stat().st_mode & stat.S_IWGRP)

    def share_with_group(self) -> None:
        """If the lab is shared, lets its group write whatever this process makes there."""
        if self.is_shared():
            os.umask(os.umask(0o022) & ~stat.S_IRWXG)
            found = self.root.stat()
            if found.st_gid != os.getegid() and not found.st_mode & stat.S_ISGID:
                with suppress(OSError):  # new files then belong to the folder's group, and not to their maker's
                    self.root.chmod(found.st_mode | stat.S_ISGID)

    def is_own_data(self, path: Path) -> bool:
        """Whether writing there would harm the store or the warehouse."""
        return path.resolve().is_relative_to(self.store) or path.resolve() == self.warehouse.resolve()

    def refuse_own_data(self, output: Path | None) -> None:
        if output and self.is_own_data(output):
            raise UsageError(f"{output} is part of the lab's own data; write the result elsewhere")

    def named(self, path: str | Path) -> Path:
        """Returns what a path in the lab's settings stands for: a relative one starts at the lab's folder."""
        return self.root / expand(path)

    def name_of(self, path: Path) -> str:
        """How a file is recorded: relative if it is inside the lab, so that the lab can move, and always valid text."""
        shown = "." if path == self.root else str(path).removeprefix(f"{self.root}/")
        return os.fsencode(shown).decode(errors="backslashreplace")
