"""A lab: its folder, its settings, its state, and the one way to change that state."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.files import write_whole
from hwassets.base.release import __version__
from hwassets.base.tables import Table
from hwassets.lab.catalog.loading import built_in_catalog, load_catalog
from hwassets.lab.catalog.tables import all_tables
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.settings import Settings, load_settings, settings_template
from hwassets.lab.folder.snapshots import published_transactions
from hwassets.lab.folder.sql_files import KINDS
from hwassets.lab.partitions import Partition
from hwassets.lab.storage import checkpoints, entries, upgrades
from hwassets.lab.storage.checkpoints import Checkpoints
from hwassets.lab.storage.declarations import record_declarations, undeclared_tables
from hwassets.lab.storage.devices import DeviceRow, resolve_devices
from hwassets.lab.storage.feeds import feed_updates
from hwassets.lab.storage.holdings import Holdings
from hwassets.lab.storage.locks import file_lock
from hwassets.lab.storage.manifest import Manifest
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Staging, Store
from hwassets.output.printing import print_err, warn_once
from hwassets.plugins.catalog import Catalog

_LOCK_FILES = {"store": "commit"}  # backups take that lock by its file
_CHECKED_TRANSACTIONS = 2_000


class IncompleteManifest(HwassetsError):
    """The manifest's last transactions are missing."""


class FileSurvey(NamedTuple):
    unnamed: list[str]
    """The stored files that no transaction names."""
    gone: set[str]
    """The named files that the store lacks, whether or not they are still needed."""


class Transaction:
    """Entries take effect on `state` at once, and for everyone else when the transaction ends."""

    def __init__(self, state: State, store: Store, staging: Staging | None) -> None:
        self.state = state
        self.at = entries.now()
        self.entries: list[entries.Entry] = []
        self.acceptances: list[entries.Acceptance] = []
        """They take effect when the transaction ends, as `git` does."""
        self.git: entries.GitFacts | None = None
        self.renames: list[entries.Rename] = []
        self.wanted_partitions: list[tuple[str, Partition]] = []
        """Partitions of imported assets to materialize even if no source has rows in them."""
        self._store, self._staging = store, staging

    def add(self, entry: entries.Entry) -> None:
        if self._staging:
            for stored in entries.stored_files(entry):
                self._store.adopt(self._staging, stored)
        self.entries.append(entry)
        self.state.apply(entry, self.at)

    def rename(self, rename: entries.Rename) -> None:
        """Call it before `add`, since that is the order in which the manifest is read back."""
        self.renames.append(rename)
        self.state.apply_rename(rename)

    def as_stored(self) -> entries.StoredTransaction:
        return entries.StoredTransaction(
            uuid.uuid4().hex, self.at, self.entries, self.acceptances, __version__, self.git, self.renames
        )


class Lab:
    """One object serves one thread."""

    def __init__(self, root: Path | str | None, catalog: Catalog | None = None) -> None:
        self.paths = LabPaths(root)
        self.catalog = catalog or load_catalog(self.paths)
        """By default, the built-in domains and the plugins of this lab."""
        self.dagster_run_id: str | None = None
        """The Dagster run that the work belongs to."""
        self.is_scratch = False
        """Whether it only serves to read some files, and is then thrown away."""
        self.on_wait: Callable[[str], None] = print_err
        """Is told who holds a lock that this lab waits for."""
        self.paths.share_with_group()
        self.store = Store(self.paths.store)
        self.manifest = Manifest(self.paths.store)
        if upgrades.needs_upgrade(self.store):
            with self.lock("store"):
                upgrades.upgrade(self.store)
        self._is_accepted = False
        self._checkpoints = Checkpoints(self.paths, self.manifest, self.catalog)
        self._holdings: Holdings | None = None
        """With the state, once that has been read."""

    def create(self) -> "Lab":
        """Makes whatever is missing of the lab's folder."""
        if self.paths.root.exists() and not self.paths.root.is_dir():
            raise UsageError(f"{self.paths.root} is a file; a lab is a folder")
        self.settings()
        self.paths.require_writable()
        for folder in (self.paths.inbox, self.paths.cache, *(self.paths.sql / kind for kind in KINDS)):
            folder.mkdir(parents=True, exist_ok=True)
        if not self.paths.settings.exists():
            write_whole(self.paths.settings, settings_template(self.catalog).encode())
        upgrades.record_format(self.store)
        return self

    @contextmanager
    def in_dagster_run(self, run_id: str, on_wait: Callable[[str], None]) -> Iterator[None]:
        """Attributes what is stored in the block to that run."""
        before = self.dagster_run_id, self.on_wait
        self.dagster_run_id, self.on_wait = run_id, on_wait
        try:
            yield
        finally:
            self.dagster_run_id, self.on_wait = before

    def settings(self) -> Settings:
        return load_settings(self.paths.settings, self.catalog)

    def undeclared_tables(self, state: State | None = None) -> tuple[Table, ...]:
        """Returns the tables that have rows in the store, but whose plugin or program is not loaded."""
        return undeclared_tables(self.store, state or self.state(), {table.name for table in all_tables(self.catalog)})

    def tables(self) -> tuple[Table, ...]:
        """Returns every table of the warehouse."""
        return all_tables(self.catalog) + self.undeclared_tables()

    def state(self) -> State:
        """The state after every transaction so far. The same object is brought up to date by the next call."""
        if (self._holdings and self._holdings.state.head) or self._is_accepted:
            return self._read_manifest().state
        # Listing the store is slow, and a warehouse already says how many transactions there were.
        lack = self.lack_in_manifest(FileSurvey([], set()) if self.paths.warehouse.exists() else None)
        state = self._read_manifest().state
        if lack and not state.head:
            raise IncompleteManifest(lack)
        if lack:
            warn_once(lack)
        return state

    def holdings(self) -> Holdings:
        """What the live rows of `state()` add up to."""
        self.state()  # which checks the manifest when it is first read
        return self._holdings or self._read_manifest()

    def devices(self) -> dict[str, DeviceRow]:
        """Returns the rows of `devices`, by name."""
        return resolve_devices(self.holdings(), self.store, self.settings())

    def read_whole_manifest(self) -> None:
        """Goes on from the manifest alone, and so finds damage in the files that the checkpoint stands for."""
        self._checkpoints.discard()
        self._holdings = self._checkpoints.empty()

    def check_manifest(self) -> None:
        """Raises an error if one of the latest transactions is damaged, though the checkpoint stands for it."""
        for _ in self.manifest.after(max(0, self.state().head - _CHECKED_TRANSACTIONS)):
            pass

    def survey_files(self) -> FileSurvey:
        """Compares the store's files with those that the manifest names. That is slow in a large lab."""
        # The manifest is read last, so that a transaction that is stored meanwhile is not taken for a lost one.
        files = self.store.settled_files()
        named = self._read_manifest().state.named_files.key_set()
        return FileSurvey(unnamed=sorted(files - named), gone=named - files)

    def lack_in_manifest(self, survey: FileSurvey | None = None) -> str | None:
        """Says so if the store holds signs of transactions that the manifest lacks. By default it makes a survey."""
        length = self.manifest.recorded_length()
        unnamed, state = (survey or self.survey_files()).unnamed, self._read_manifest().state
        if not unnamed and length <= state.head:
            return None
        sign = f"does not name {unnamed[0]}" if unnamed else f"had {length:,}"
        return (
            f"{self.manifest.folder} has {state.head:,} transactions and {sign}, so its last files seem to be missing. "
            "If a restore is unfinished, finish it. Otherwise, as with a copy of a lab in use, run `hwassets repair`"
        )

    def accept_manifest(self) -> None:
        """Gives up the transactions that the manifest has lost. Their files stay until they are collected."""
        with self.lock("store"):
            self.manifest.record_length(self._read_manifest().state.head)
            self._is_accepted = True

    def _read_manifest(self) -> Holdings:
        is_first = self._holdings is None or not self._holdings.state.head
        published = published_transactions(self.paths) if is_first else 0
        holdings = self._holdings = self._holdings or self._checkpoints.latest()
        state, head = holdings.state, holdings.state.head
        try:
            for transaction in self.manifest.after(head):
                state.replay(transaction)
            if state.head < published:
                raise HwassetsError(
                    f"{self.manifest.path(state.head + 1)} is missing, though the warehouse has its rows; "
                    "restore it from a backup, or run `hwassets repair`"
                )
        except BaseException as error:
            self._holdings = None
            if isinstance(error, KeyError):
                raise HwassetsError(
                    f"{self.manifest.path(state.head + 1)} refers to {error}, which nothing defines, so it or an "
                    "earlier file is damaged; restore them from a backup, or run `hwassets repair`"
                ) from error
            raise
        if state.head > head:
            self._save_checkpoint(holdings)
        return holdings

    def _save_checkpoint(self, holdings: Holdings) -> None:
        if holdings.state.unsaved_work >= checkpoints.MOST_UNSAVED and not self.is_scratch:
            with suppress(HwassetsError):  # with the partitions' versions in it, no later command works them out
                list(feed_updates(holdings, self.store, self.settings()))
            self._checkpoints.save(holdings)

    def lock(self, name: str) -> FileLock:
        """Take `events` before `publish`, and `publish` before `store`."""
        self.paths.require_writable()
        return file_lock(self.paths.store / "locks" / f"{_LOCK_FILES.get(name, name)}.lock", name, self.on_wait)

    @contextmanager
    def transaction(self, staging: Staging | None = None) -> Iterator[Transaction]:
        """Stores all of the entries or none, with a build of each imported partition that they change."""
        if staging:
            staging.flush()
        with self.lock("store"), self.store.adopting(staging):
            holdings = self.holdings()
            state = holdings.state
            transaction = Transaction(state, self.store, staging)
            # The rest of a manifest that is known to have been longer may yet come, and its numbers must stay free.
            lack = None if 0 < self.manifest.recorded_length() <= state.head else self.lack_in_manifest()
            try:
                yield transaction
                wanted = transaction.wanted_partitions
                for entry in feed_updates(holdings, self.store, self.settings(), wanted, self.dagster_run_id):
                    transaction.add(entry)
                for hook in self.catalog.publish_hooks:
                    hook.complete(self, transaction)
                if transaction.entries or transaction.acceptances or transaction.git or transaction.renames:
                    if lack:
                        raise IncompleteManifest(f"nothing was changed: {lack}")
                    stored = transaction.as_stored()
                    record_declarations(self.store, self._own_tables(transaction))
                    self.store.sync_names()
                    self.manifest.append(state.head + 1, stored)
                    state.end_transaction(stored)
            except BaseException:
                self._holdings = None
                raise
        self._save_checkpoint(holdings)

    def _own_tables(self, transaction: Transaction) -> list[Table]:
        """Returns the tables that the transaction adds rows to, and that are not built in."""
        owners = [
            entry for entry in transaction.entries if isinstance(entry, entries.SourceRead | entries.Materialized)
        ]
        written = {file.table for owner in owners for file in owner.tables}
        written.difference_update(table.name for table in built_in_catalog().tables)
        return [table for table in self.catalog.tables if table.name in written]
