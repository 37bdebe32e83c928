"""Opens the warehouse for reading, and runs a user's query on it. Cheap to import."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.lab.folder import snapshots
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.querying.named_queries import named_query
from hwassets.lab.storage.manifest_files import ManifestFiles
from hwassets.output.printing import print_warning

# A read-only connection still lets these write other files.
_WRITERS = {"COPY", "COPY_DATABASE", "EXPORT", "ATTACH"}
_LISTED_SET_ASIDE = 5


def connect_to(paths: LabPaths, warn: Callable[[str], None] = print_warning) -> duckdb.DuckDBPyConnection:
    """A read-only connection to the current snapshot.

    If that is gone, held by a client that may write, or was written to, a new one is published first: the answer
    must be the store's. The same happens after an upgrade, since the named queries may need new columns.
    `warn` is told of whatever the store has and that snapshot lacks.
    """
    paths.require()
    if (current := snapshots.current_snapshot(paths)) and not snapshots.is_of_this_release(current):
        with suppress(OSError, HwassetsError):  # a user who cannot publish can still read what is there
            _publish_afresh(paths)
    for attempt in range(3):
        if attempt:
            _publish_afresh(paths)
        lacking = list(_lacking(paths))  # first, or a publish in between would hide that the connection is behind
        if database := snapshots.open_current(paths):
            for line in lacking:
                warn(line)
            return database
    raise HwassetsError(f"{paths.warehouse} cannot be opened")


def _lacking(paths: LabPaths) -> Iterator[str]:
    shown, files = snapshots.published_transactions(paths), ManifestFiles(paths.store)
    if files.path(shown + 1).exists():
        yield (
            "the warehouse is behind the store, so this answer lacks the latest changes; unless they are being "
            "published now, `hwassets ingest` does that or says what stops it"
        )
    elif files.recorded_length() > shown:
        yield "the store has lost its latest changes, so this answer lacks them; run `hwassets repair`"
    for _, name, cause in snapshots.set_aside(paths)[:_LISTED_SET_ASIDE]:
        yield f"this answer lacks {name}, which is set aside: {cause}"


def _publish_afresh(paths: LabPaths) -> None:
    from hwassets.lab.lab import Lab
    from hwassets.lab.warehouse.publish import publish

    publish(Lab(paths.root), afresh=True)


def select(database: duckdb.DuckDBPyConnection, sql: str) -> duckdb.DuckDBPyConnection:
    """Starts one SELECT, with NULL for any parameter."""
    return database.execute(sql, null_parameters(database, sql))


def null_parameters(database: duckdb.DuckDBPyConnection, sql: str) -> dict[str, None]:
    statements = database.extract_statements(sql)
    if [statement.type.name for statement in statements] != ["SELECT"]:
        raise HwassetsError("it must be exactly one SELECT")
    return dict.fromkeys(statements[0].named_parameters)


def tuples_of(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(2048):
        yield from rows


def rows_of(result: duckdb.DuckDBPyConnection) -> Iterator[dict[str, Any]]:
    names = [column[0] for column in result.description]
    return (dict(zip(names, row, strict=True)) for row in tuples_of(result))


def is_name(query: str) -> bool:
    return len(query.split()) == 1 and "(" not in query


@contextmanager
def users_query(
    database: duckdb.DuckDBPyConnection, paths: LabPaths, query: str, given: Mapping[str, str] | None = None
) -> Iterator[tuple[str, dict[str, str | None]]]:
    """Lends the text and parameters of SQL or a named query. DuckDB's errors in the block become UsageError.

    A parameter that is not given is NULL.
    """
    query = query.strip()
    if is_name(query):
        query = named_query(paths, query).text
    try:
        statements = database.extract_statements(query)
        if not statements:
            raise UsageError("the query is empty")
        if any(statement.type.name in _WRITERS for statement in statements):
            raise UsageError("hwassets sql is read-only; to export a result, use -o FILE")
        names = sorted(statements[-1].named_parameters)
        if wrong := [name for name in given or () if name not in names]:
            raise UsageError(f"the query has no parameter {wrong[0]!r}; it has {', '.join(names) or 'none'}")
        yield query, dict.fromkeys(names) | dict(given or {})
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error as error:
        hint = "; hwassets sql is read-only" if "read-only" in str(error) else ""
        if (absent := re.search(r"Table with name (\w+) does not", str(error))) and (
            paths.sql / "marts" / f"{absent[1]}.sql"
        ).exists():
            hint = "\nThat mart is broken or not yet published; `hwassets status` says which"
        raise UsageError(f"{error}{hint}") from error
