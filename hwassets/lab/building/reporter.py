"""How an ingest or a build reports its progress to whoever asked for it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from hwassets.lab.extraction.outcomes import Outcome
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized

T = TypeVar("T")


class Reporter:
    """This one does nothing. The command line's prints, and that of a Dagster run writes to the run's log."""

    def progress(self, items: Sequence[T], doing: str) -> Iterable[T]:
        return items

    def ingested(self, outcomes: Sequence[Outcome]) -> None:
        pass

    def asset(self, name: str, n_partitions: int) -> AbstractContextManager[None]:
        """Encloses the builds of one asset."""
        return nullcontext()

    def up_to_date(self, n_partitions: int) -> None:
        """Counts those of an asset's partitions that need no build."""

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        pass

    def working(self, message: str) -> None:
        """Says how far a build has come."""

    def notice(self, message: str) -> None:
        """Says what the user should not miss, such as what the work is waiting for."""

    def detail(self, message: str) -> None:
        """Says what only a log needs."""

    def printed(self, output: str) -> None:
        """Passes on what a build's code or processes printed, with secrets masked."""

    def crashed(self, traceback: str) -> None:
        """Gives the traceback of a build. Its cause is reported as a failure."""

    def built(self, built: Materialized) -> None:
        pass

    def warning(self, message: str) -> None:
        pass

    def failure(self, message: str) -> None:
        pass
