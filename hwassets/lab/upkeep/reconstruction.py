"""Makes a transaction to stand for lost ones, from the stored copies of sources, the last warehouse and the inbox."""

from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from hwassets.base.content import Content
from hwassets.base.files import size_of
from hwassets.base.hashes import sha256_of
from hwassets.base.keys import ID_LENGTH
from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.extraction.reading import identify, read_source
from hwassets.lab.folder import snapshots
from hwassets.lab.intake import growth
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.partitions import Partition
from hwassets.lab.querying.queries import rows_of
from hwassets.lab.storage import entries
from hwassets.lab.storage.entries import Assertions, Materialized, Stored, StoredTransaction
from hwassets.lab.storage.shared_tables import rows_for_sources
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Staging

LOST = "(lost)"
"""The asset of a build that later transactions refer to, and of which nothing else is known."""
_SOURCES_SQL = """
    FROM sources
    LEFT JOIN (
        SELECT
            source_id,
            CASE WHEN min(origin) = max(origin) THEN min(origin) END AS origin,
            CASE WHEN min(measured_at) = max(measured_at) THEN min(measured_at) END AS measured_at
        FROM measurements
        GROUP BY source_id
    ) USING (source_id)"""
_ACCEPTANCES_SQL = "SELECT DISTINCT change_id, accepted_at, reason FROM accepted_changes ORDER BY ALL"


class Reconstruction:
    def __init__(
        self, lab: Lab, staging: Staging, state: State, later: list[StoredTransaction], were_published: bool
    ) -> None:
        """`state` is that before the first lost transaction, and `later` are the readable transactions after it.

        `were_published` says whether the last warehouse shows all of the lost ones.
        """
        self._lab, self._staging, self._transaction = lab, staging, Transaction(state, lab.store, staging)
        self._transaction.at = later[0].at if later else self._transaction.at
        self._later = [entry for transaction in later for entry in transaction.entries]
        self._copies = {path.name[:ID_LENGTH]: path for path in (lab.store.root / "sources").glob("[!.]*")}
        self._shown_sources: dict[str, dict[str, Any]] = {}
        self._shown_builds: list[dict[str, Any]] = []
        self._shown_acceptances: list[tuple[str, datetime, str]] = []
        self._shown_renames: list[tuple[str, str, str]] = []
        with snapshots.open_current(lab.paths) or nullcontext() as database:
            self._is_shown = database is not None and were_published
            if database:
                self._shown_sources = {row["source_id"]: row for row in rows_of(database.execute(_SOURCES_SQL))}
                self._shown_builds = list(rows_of(database.execute("FROM materializations")))
                with suppress(duckdb.CatalogException):  # the warehouse may be too old to have the table
                    self._shown_acceptances = database.execute(_ACCEPTANCES_SQL).fetchall()
                    self._shown_renames = database.execute("SELECT kind, old_name, new_name FROM renames").fetchall()
        self.recovered: list[str] = []
        self._unsure: list[str] = []

    def stand_in(self) -> StoredTransaction:
        transaction, state = self._transaction, self._transaction.state
        sources, builds = self._undefined()
        added = {entry.source_id for entry in self._later if isinstance(entry, entries.SourceAdded)}
        sources |= self._copies.keys() - state.sources.keys() - added
        for key in sorted(sources, key=lambda key: (key in self._copies and size_of(self._copies[key]), key)):
            self._recover(key)
        for key in sorted(builds - sources):
            transaction.add(Materialized(key, LOST, Partition(None, None), "", "", transaction.at, host="", rows=0))
            transaction.add(entries.Forgotten(target=key))
        return transaction.as_stored()

    def losses(self, state: State) -> list[str]:
        """Says what the mended lab lacks, or may lack."""
        if not self._is_shown:
            return [
                *self._unsure,
                "any build, measurement, `relabel`, `forget`, `rename` or `accept` that the lost files recorded",
            ]
        imported = {feed.asset for feed in self._lab.catalog.feeds}
        known = {key for key, built in state.materializations.items() if built.asset != LOST}
        found = self._unsure + [
            f"the build {row['materialization_id']} of {row['asset']} "
            f"[{Partition(row['device'], row['config'])}]; materialize it again"
            for row in self._shown_builds
            if row["materialization_id"] not in known and row["asset"] not in imported
        ]
        for row in rows_for_sources(state, self._lab.catalog, state.sources.values()):
            named, shown = f"source {row['source_id']} {row['path']}", self._shown_sources.get(str(row["source_id"]))
            if shown is None:
                found.append(f"whether {named} was forgotten: the last warehouse did not have it")
            elif changed := [f"{key} {shown[key]}" for key in ("device", "run_id", "labels") if shown[key] != row[key]]:
                found.append(f"a correction of {named}, which had {' and '.join(changed)}")
        return found + self._lost_decisions(state)

    def _lost_decisions(self, state: State) -> list[str]:
        """Compares the renames, the acceptances, and the builds that were forgotten, with the last warehouse's."""
        shown_builds = {row["materialization_id"] for row in self._shown_builds}
        shown_acceptances = {key for key, _, _ in self._shown_acceptances}
        renames = [(rename.kind, rename.old, rename.new) for rename in state.renames.standing]
        return [
            *(
                f"the rename of the {kind} {old!r} to {new!r}; rename it again"
                for kind, old, new in self._shown_renames
                if (kind, old, new) not in renames
            ),
            *(
                f"whether the rename of the {kind} {old!r} was undone: the last warehouse did not have it"
                for kind, old, new in renames
                if (kind, old, new) not in self._shown_renames
            ),
            *(
                f"the acceptance {key}, for the reason {reason!r}; accept it again"
                for key, accepted_at, reason in self._shown_acceptances
                if key not in state.acceptances or state.acceptances[key].accepted_at < accepted_at
            ),
            *(
                f"whether the acceptance {key} was taken back: the last warehouse did not have it"
                for key in state.acceptances.keys() - shown_acceptances
            ),
            *(
                f"whether the build {built.materialization_id} of {built.asset} [{built.partition}] was forgotten: "
                "the last warehouse did not have it"
                for built in state.live_materializations()
                if not built.is_imported and built.materialization_id not in shown_builds
            ),
        ]

    def _undefined(self) -> tuple[set[str], set[str]]:
        """Returns the sources, and the builds or sources, that later entries use before any entry defines them."""
        state, sources, builds = self._transaction.state, set[str](), set[str]()
        defined = {*state.sources, *state.materializations}
        for entry in self._later:
            if isinstance(entry, entries.SourceAdded):
                defined.add(entry.source_id)
            elif isinstance(entry, Materialized):
                defined.add(entry.materialization_id)
                sources |= set(entry.sources) - defined
                builds |= {*entry.inputs, *filter(None, [entry.extends])} - defined
            elif isinstance(entry, entries.Forgotten):
                builds |= {entry.target} - defined
            else:
                sources |= {entry.source_id, getattr(entry, "into", entry.source_id)} - defined
        return sources, builds

    def _recover(self, key: str) -> None:
        transaction, lab, copy = self._transaction, self._lab, self._copies.get(key)
        sha256, size = identify(Content(copy)) if copy else (None, self._shown_sources.get(key, {}).get("bytes"))
        place, said = self._facts(key, sha256)
        path, modified_at = place or ((lab.paths.name_of(copy), _copied_at(copy)) if copy else (LOST, transaction.at))
        live = [source for source in transaction.state.live_sources() if not place or source.added.path == path]
        transaction.add(entries.SourceAdded(key, sha256, size, path, modified_at, asserted=said))
        if copy:
            stored = Stored(path=f"sources/{copy.name}", sha256=sha256_of(copy), bytes=size_of(copy))
            transaction.add(read_source(Content(copy, path), key, stored, lab.catalog, self._staging).entry)
            self.recovered.append(f"source {key} {path}, from its stored copy")
        else:
            transaction.add(entries.SourceRead(key, "ok", "", message="its record and its copy were lost"))
        transaction.add(entries.SourceSeen(key, path, modified_at, said.device))
        if whole := next(self._versions(key), None):
            for shorter in growth.started_by(live, Content(whole), identify(Content(whole))[1]):
                transaction.add(entries.SourceGrew(source_id=shorter.source_id, into=key))
            if not copy:
                self._unsure.append(f"when some rows of {path} were added; they get the time of its next addition")
        else:
            self._unsure.append(f"source {key} {path}, which has no stored copy; ingest the file again")

    def _versions(self, key: str) -> Iterator[Path]:
        """Yields the stored copy of a source, then those of its longer versions."""
        if key in self._copies:
            yield self._copies[key]
        for entry in self._later:
            if isinstance(entry, entries.SourceGrew) and entry.source_id == key:
                yield from self._versions(entry.into)

    def _facts(self, key: str, sha256: str | None) -> tuple[tuple[str, datetime] | None, Assertions]:
        """Returns a source's path and time if they can be found, and what had been said about it."""
        if row := self._shown_sources.get(key):
            return (row["path"], row["modified_at"]), Assertions(
                device=None if row["device"] == UNKNOWN_DEVICE else row["device"],
                run=None if row["run_id"] == key else row["run_id"],
                measured_at=None if row["measured_at"] == row["modified_at"] else row["measured_at"],
                origin=row["origin"] if row["origin"] in ("estimated", "proxy", "synthetic") else None,
                labels=row["labels"],
            )
        if sha256 is None:
            return None, Assertions()
        finder, size = Finder(self._lab), size_of(self._copies[key])
        for file in finder.find(root for root in finder.roots() if root.is_dir()):
            if file.path.is_file() and size_of(file.path) == size and identify(Content(file.path))[0] == sha256:
                self._unsure.append(f"any run, time, origin or labels given for source {key}; `relabel` sets them")
                return (file.name, file.modified_at), Assertions(device=file.device)
        self._unsure.append(f"the path, device, run, time, origin and labels of source {key}; `relabel` sets them")
        return None, Assertions()


def _copied_at(copy: Path) -> datetime:
    return datetime.fromtimestamp(copy.stat().st_mtime, UTC).replace(tzinfo=None)
