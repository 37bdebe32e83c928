"""Writes the progress of an ingest or a build to its Dagster run's page."""

import logging
from collections.abc import Iterable, Sequence
from typing import TypeVar

from hwassets.lab.building.reporter import Reporter
from hwassets.lab.extraction.outcomes import Outcome
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized

T = TypeVar("T")

_LOGGED_FILES = 50


class RunLog(Reporter):
    """Also passes all of it on to `launcher`, which stands for whoever launched the run in this process."""

    def __init__(self, log: logging.Logger, launcher: Reporter) -> None:
        self._log, self._launcher = log, launcher

    def progress(self, items: Sequence[T], doing: str) -> Iterable[T]:
        return self._launcher.progress(items, doing)

    def ingested(self, outcomes: Sequence[Outcome]) -> None:
        """One entry for all the files, since each entry costs a write to Dagster's database."""
        self._launcher.ingested(outcomes)
        self._log.info(f"{len(outcomes):,} files, {sum(outcome.rows for outcome in outcomes):,} rows")
        noted = [f"{o.path}: {o.status}; {'; '.join(o.remarks)}" for o in outcomes if o.remarks and o.status != "known"]
        noted += [f"{o.path}: {'; '.join(o.warnings)}" for o in outcomes if o.warnings and o.status == "known"]
        if noted:
            self._log.warning("\n".join(noted[:_LOGGED_FILES]))

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        self._log.info(f"building {asset} [{partition}]: {reason}")
        self._launcher.building(asset, partition, reason)

    def working(self, message: str) -> None:
        self._log.info(message)
        self._launcher.working(message)

    def notice(self, message: str) -> None:
        self._log.info(message)
        self._launcher.notice(message)

    def detail(self, message: str) -> None:
        self._log.info(message)

    def printed(self, output: str) -> None:
        self._log.info(f"It printed:\n{output}")
        self._launcher.printed(output)

    def crashed(self, traceback: str) -> None:
        self._log.error(traceback)

    def built(self, built: Materialized) -> None:
        if remarks := "; ".join(filter(None, (built.caveat, built.note))):
            self._log.info(f"{built.asset} [{built.partition}]: {remarks}")
        self._launcher.built(built)

    def warning(self, message: str) -> None:
        self._log.warning(message)
        self._launcher.warning(message)

    def failure(self, message: str) -> None:
        self._log.error(message)
        self._launcher.failure(message)
