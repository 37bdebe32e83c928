"""Keeps DuckDB within the lab's limits on memory and time. Cheap to import."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import duckdb

from hwassets.base.errors import HwassetsError
from hwassets.base.sql_text import literal
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.quick_look import MEMORY_MIB, settings_mention

T = TypeVar("T")

_MIB_A_THREAD = 256  # with less, DuckDB fails where it would have spilled


class TooSlow(HwassetsError):
    """A user's SQL ran for longer than the settings allow."""


def limit_memory(database: duckdb.DuckDBPyConnection, paths: LabPaths, mib: int) -> None:
    """What does not fit is spilled to a folder, which DuckDB makes when it needs it and removes when it closes."""
    threads = max(1, min(os.cpu_count() or 1, mib // _MIB_A_THREAD))
    database.execute(f"SET memory_limit = '{mib}MiB'; SET threads = {threads}")
    [[folder]] = database.execute("SELECT current_setting('temp_directory')").fetchall()
    if not folder.endswith(".spill"):  # this process may have the database open already
        parent = paths.cache if os.access(paths.cache, os.W_OK) else Path(os.environ.get("TMPDIR") or "/tmp")
        database.execute(f"SET temp_directory = {literal(str(parent / f'{os.urandom(8).hex()}.spill'))}")


def limit_memory_as_set(database: duckdb.DuckDBPyConnection, paths: LabPaths) -> None:
    """Applies the lab's limit. Its settings are slow to load, so that is done only if they set one."""
    mib = MEMORY_MIB
    if settings_mention(paths, "memory_mib"):
        from hwassets.lab.lab import Lab

        mib = Lab(paths.root).settings().warehouse.memory_mib
    limit_memory(database, paths, mib)


def fetch_all(database: duckdb.DuckDBPyConnection, sql: str) -> list[tuple[Any, ...]]:
    return database.execute(sql).fetchall()


def within(seconds: float | None, database: duckdb.DuckDBPyConnection, work: Callable[[], T]) -> T:
    """Runs queries that may never end. They run in a thread, since Python handles no signal inside a query."""
    from concurrent.futures import ThreadPoolExecutor, wait

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(work)
        try:
            if wait([running], seconds).done:
                return running.result()
        finally:
            while not running.done():
                database.interrupt()
                wait([running], 0.05)
    raise TooSlow(f"it was stopped after {seconds:g} s; warehouse.query_seconds in hwassets.toml sets that time")
