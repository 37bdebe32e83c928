"""Finds the source or build whose rows make a publish fail, so that all the rest can be published without it.

Nothing changes in the store. The warehouse remembers what it has set aside, and tries that again when its rows, the
marts or the memory limit change.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping

import duckdb
import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.errors import MEMORY_ADVICE, HwassetsError, is_disk_full, is_host_fault
from hwassets.base.keys import fingerprint
from hwassets.lab.lab import Lab
from hwassets.lab.storage.loads import Load, loads_in
from hwassets.lab.storage.state import Scope, State
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.marts import summary_of
from hwassets.lab.warehouse.schema import comments_sql

DATABASE_DAMAGE = (duckdb.IOException, duckdb.SerializationException, duckdb.InternalException, duckdb.FatalException)
_COLUMNS = {
    "owner": "The source or materialization.",
    "name": "Its path, or its asset and partition.",
    "cause": "Why its rows are not published, and what to do.",
    "token": "A hash of what it was tried with.",
}
_TABLE = f"CREATE OR REPLACE TABLE publishing.set_aside ({', '.join(f'{name} VARCHAR' for name in _COLUMNS)});"
_DESCRIPTION = "Internal: one row per source or materialization whose rows cannot be published."
_DAMAGED = "its stored rows are missing or damaged; restore them, or run `hwassets rebuild`"


def may_be_of_the_rows(error: Exception) -> bool:
    """Whether some source's rows may have caused the error, rather than the host, the database's file or Ctrl-C."""
    is_interrupt = isinstance(error, duckdb.InterruptException) or isinstance(error.__cause__, KeyboardInterrupt)
    is_of_the_host = isinstance(error, (OSError, *DATABASE_DAMAGE)) or is_host_fault(error) or is_disk_full(error)
    return not is_interrupt and not is_of_the_host


class SetAside:
    """Serves one patch. An *owner* is the id of a source or a build."""

    def __init__(self, database: DuckDBPyConnection, lab: Lab, state: State, setup: str) -> None:
        """`setup` is a hash of all that decides whether rows can be published, besides the rows."""
        self._database, self._store, self._state, self._setup = database, lab.store, state, setup
        self._catalog = lab.catalog
        listed = "FROM duckdb_tables() WHERE schema_name = 'publishing' AND table_name = 'set_aside'"
        has_table = database.execute(listed).fetchall()
        self._held = database.execute("FROM publishing.set_aside").fetchall() if has_table else None
        self.held = {owner for owner, *_ in self._held or ()}
        """Those that the database had set aside, whether or not they are tried again."""
        self.causes: dict[str, str] = {
            owner: cause for owner, _, cause, token in self._held or () if token == self._token(owner)
        }

    def blame(self, error: Exception, suspects: list[str], fails_with: Callable[[Collection[str]], bool]) -> None:
        """Sets aside what caused the error, or raises it if no rows did.

        `suspects` are the owners that the patch was about to load, and `fails_with` tries it with only some of them.
        """
        if isinstance(error, HwassetsError) and (damaged := self._damaged()):
            self.causes |= dict.fromkeys(damaged, _DAMAGED)
        elif not suspects or fails_with([]):
            raise error
        elif isinstance(error, duckdb.OutOfMemoryException):
            largest = max(suspects, key=self._bytes_of)
            if suspects[1:] and not fails_with([largest]):  # the lab as a whole has outgrown its limit
                raise error
            self.causes[largest] = MEMORY_ADVICE
        else:
            first = bisect_left(range(1, len(suspects)), True, key=lambda count: fails_with(suspects[:count]))
            said = summary_of(error)[:200]
            self.causes[suspects[first]] = f"its rows make the publish fail ({said}); please report this"

    def without_rows(self, source: Mapping[str, object]) -> Mapping[str, object]:
        """Takes a row of `sources`, and makes it say so if that source is set aside."""
        cause = self.causes.get(str(source["source_id"]))
        return {**source, "status": "refused", "n_rows": 0, "message": f"it is set aside: {cause}"} if cause else source

    def write(self) -> None:
        rows = [(owner, self._name_of(owner), cause, self._token(owner)) for owner, cause in self.causes.items()]
        if rows != self._held:
            self._database.execute(_TABLE + comments_sql("TABLE", "set_aside", _DESCRIPTION, _COLUMNS, "publishing"))
            named = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
            insert_rows(self._database, "publishing.set_aside", pa.Table.from_pylist(named))

    def _loads_of(self, owner: str) -> list[Load]:
        state = self._state
        return loads_in(
            Scope(state.sources.pick([owner]), state.materializations.pick([owner]), []), state, self._catalog
        )

    def _token(self, owner: str) -> str:
        return fingerprint(
            self._setup, [(load.token, self._store.has(load.file.file)) for load in self._loads_of(owner)]
        )

    def _damaged(self) -> list[str]:
        loads = loads_in(self._state.scope_of(None, ()), self._state, self._catalog)
        unchecked = (load for load in loads if load.owner not in self.causes)
        return [load.owner for load in unchecked if not self._store.is_intact(load.file.file)]

    def _bytes_of(self, owner: str) -> int:
        source = self._state.sources.get(owner)
        return (source.added.bytes or 0) if source else 0

    def _name_of(self, owner: str) -> str:
        if source := self._state.sources.get(owner):
            return source.added.path
        built = self._state.materializations[owner]
        return f"{built.asset} [{built.partition}]"
