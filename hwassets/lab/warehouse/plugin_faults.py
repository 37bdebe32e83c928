"""Finds the tables and the SQL of plugins that fail on today's rows, so that a publish can go on without them."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial

import duckdb
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.base.text import joined
from hwassets.lab.folder.sql_files import MEASUREMENTS
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.limits import TooSlow, fetch_all, within
from hwassets.lab.warehouse.marts import Mart, summary_of

Faults = dict[tuple[str, str], str]
"""What a publish leaves out, with the cause: ("table", its name), or (MEASUREMENTS, the domain of that part)."""


class PluginFault(Exception):
    """A plugin's table or SQL failed on today's rows. Its arguments are a key of Faults and the cause."""


@contextmanager
def blaming(key: tuple[str, str], is_plugins: bool = True) -> Iterator[None]:
    try:
        yield
    except (duckdb.DataError, duckdb.ProgrammingError, duckdb.NotSupportedError, TooSlow) as error:
        if not is_plugins:
            raise
        raise PluginFault(key, summary_of(error)) from error


def try_plugin_parts(
    database: DuckDBPyConnection, marts: list[Mart], owners: Collection[str] | None, seconds: float
) -> None:
    """Evaluates each plugin's part of `measurements`, since a value that fails would break all of it.

    `owners` narrows that to the rows of these sources and builds.
    """
    theirs = "true" if owners is None else f"{among('source_id', owners)} OR {among('materialization_id', owners)}"
    for part in marts:
        if part.select and not part.file.shipped:
            with blaming((MEASUREMENTS, part.file.domain or "")):
                query = f"SELECT max(hash(COLUMNS(*))) FROM ({part.select}) WHERE {theirs}"
                within(seconds, database, partial(fetch_all, database, query))


def plugin_rows(lab: Lab, compiled: list[Mart], faults: Faults) -> list[dict[str, object]]:
    rows: list[dict[str, object]] = []
    unloaded = {
        name: f"the stored rows do not fit the table {name}: {cause}"
        for (kind, name), cause in faults.items()
        if kind == "table"
    }
    for plugin in lab.catalog.plugins:
        errors, domain = [plugin.error], plugin.domain
        if domain:
            errors += [
                f"{mart.file.path}: {mart.error}" for mart in compiled if mart.error and mart.file.domain == domain.name
            ]
            errors += [
                f"its part of measurements fails: {cause}"
                for key, cause in faults.items()
                if key == (MEASUREMENTS, domain.name)
            ]
            errors += [unloaded.pop(table.name) for table in domain.all_tables if table.name in unloaded]
        rows.append({"plugin": plugin.name, "domain": domain and domain.name, "error": joined(*errors)})
    return rows + [{"plugin": "(not loaded)", "error": cause} for cause in unloaded.values()]
