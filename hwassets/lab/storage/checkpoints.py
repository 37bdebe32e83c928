"""Saves the state now and then, so that a command replays only the transactions since.

The *checkpoint* is a file in cache/, named after this code, the lab's plugins and its last repair, so that hosts which
differ in those have one each. It is only a cache: one that does not fit the manifest, or is damaged, is passed over.
"""

import sqlite3
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

from hwassets.base.hashes import sha256
from hwassets.base.keys import fingerprint
from hwassets.base.release import __version__
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.storage.holdings import Holdings
from hwassets.lab.storage.manifest import Manifest
from hwassets.lab.storage.shelves import DAMAGE, Shelves
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog

MOST_UNSAVED = 400
"""With so much unsaved work, which is that of 50 records, the checkpoint is written again."""


class Checkpoints:
    def __init__(self, paths: LabPaths, manifest: Manifest, catalog: Catalog) -> None:
        self._folder, self._manifest, self._catalog = paths.cache, manifest, catalog
        self._path: Path
        """Where the state that it last gave is saved. After a repair, no other process looks there."""

    def empty(self) -> Holdings:
        """Returns the holdings, and with them the state, of a lab with no transaction."""
        self._path = self._own_path()
        return Holdings(State(), self._catalog)

    def latest(self) -> Holdings:
        """Returns the checkpoint's holdings, or the empty ones."""
        with suppress(OSError, *DAMAGE):
            shelves = Shelves.at(path := self._own_path())
            holdings = Holdings(state := State(shelves), self._catalog)
            if self._manifest.starts_with(state.head, state.head_id):
                self._path = path
                shelves.make_again = partial(self._replayed, state.head)
                return holdings
        return self.empty()

    def save(self, holdings: Holdings) -> None:
        state = holdings.state
        holdings.catch_up()
        state.graph.settle()
        state.unsaved_work = 0
        with suppress(OSError, sqlite3.Error):  # the disk may be full, or this user may only read the lab
            state.shelves.save(self._path)
            state.shelves.make_again = partial(self._replayed, state.head)

    def discard(self) -> None:
        """Removes every checkpoint, those of other releases too."""
        for path in self._folder.glob("checkpoint-*.sqlite"):
            with suppress(OSError):
                path.unlink()

    def _own_path(self) -> Path:
        return self._folder / f"checkpoint-{fingerprint(_version(self._catalog), self._manifest.last_repair())}.sqlite"

    def _replayed(self, transactions: int) -> Shelves:
        holdings = Holdings(State(), self._catalog)
        for transaction in islice(self._manifest.after(0), transactions):
            holdings.state.replay(transaction)
        holdings.catch_up()
        holdings.state.graph.settle()
        return holdings.state.shelves


@cache
def _version(catalog: Catalog) -> str:
    """Returns a hash of the code that works the state out, and of all that the holdings take from the catalog."""
    code = sha256(*(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
    tables = [(table.name, table.per_device, bool(table.subject_columns)) for table in catalog.tables]
    feeds = [(one.asset, [table.name for table in one.tables], one.by_config, one.names_files) for one in catalog.feeds]
    return fingerprint(__version__, code, tables, feeds)
