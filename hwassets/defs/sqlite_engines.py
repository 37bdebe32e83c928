"""Halves the cost of a run's events on Dagster's default storage.

That storage makes a new SQLAlchemy engine for every query, and so compiles every statement again. This overrides a
private method of it; pyproject.toml pins Dagster's minor version.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import dagster as dg


def reuse_engines(instance: dg.DagsterInstance) -> None:
    import sqlalchemy

    storage: Any = instance.event_log_storage
    storage = getattr(getattr(storage, "_storage", None), "event_log_storage", storage)
    if type(storage).__name__ != "SqliteEventLogStorage" or "_connect" in vars(storage):
        return
    first_connect = storage._connect

    @lru_cache(maxsize=4)
    def engine(shard: str) -> sqlalchemy.Engine:
        with first_connect(shard):  # creates its tables
            return sqlalchemy.create_engine(storage.conn_string_for_shard(shard), connect_args={"timeout": 60})

    @contextmanager
    def connect(shard: str) -> Iterator[sqlalchemy.Connection]:
        with engine(shard).begin() as connection:
            yield connection

    storage._connect = connect
