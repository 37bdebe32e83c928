"""What assets are given: the lab, and someone to report progress to."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import dagster as dg
from dagster_duckdb import DuckDBResource
from duckdb import DuckDBPyConnection

from hwassets.base.readers import Catalog
from hwassets.defs.instance import claim_run
from hwassets.defs.sqlite_engines import reuse_engines
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.ingest import Outcome
from hwassets.lab.lab import Lab

T = TypeVar("T")


class Reporter:
    """Hears what a run does. The command line prints it; in the UI the run's log says the same."""

    def progress(self, items: Sequence[T], doing: str) -> Iterable[T]:
        return items

    def ingested(self, outcomes: Sequence[Outcome]) -> None:
        pass

    def building(self, asset: str, cell: Cell, reason: str) -> None:
        pass

    def working(self, message: str) -> None:
        pass

    def built(self, built: Materialized) -> None:
        pass

    def warning(self, message: str) -> None:
        pass

    def failure(self, message: str) -> None:
        pass


@contextmanager
def _connect(path: Path, config: dict[str, str]) -> Iterator[DuckDBPyConnection]:
    resource = DuckDBResource(database=str(path), connection_config=config)
    # get_connection does not close on an exception, which would keep the master locked.
    with resource.get_connection() as connection, connection:
        yield connection


def lab_resource(root: Path, catalog: Catalog) -> dg.ResourceDefinition:
    def open_lab(context: dg.InitResourceContext) -> Lab:
        run_id = context.run.run_id if context.run else None
        if run_id and context.instance:
            claim_run(context.instance, run_id)
            reuse_engines(context.instance)
        return Lab(root, catalog, _connect, run_id).create()

    return dg.ResourceDefinition(open_lab, description="The lab's folder: its store, manifest and warehouse.")
