"""How a run reports its progress to whoever launched it."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from hwassets.lab.intake.outcomes import Outcome
from hwassets.lab.storage.entries import Materialized, Partition

T = TypeVar("T")


class Reporter:
    """Is called as a run works. This one does nothing, since the UI has the run's log; the command line's prints."""

    def progress(self, items: Sequence[T], doing: str) -> Iterable[T]:
        return items

    def ingested(self, outcomes: Sequence[Outcome]) -> None:
        pass

    def asset(self, name: str, n_partitions: int) -> AbstractContextManager[None]:
        """Encloses the builds of one asset."""
        return nullcontext()

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        pass

    def working(self, message: str) -> None:
        """Says how far a build has come."""

    def notice(self, message: str) -> None:
        """Says what the user should not miss, such as what the run is waiting for."""

    def built(self, built: Materialized) -> None:
        pass

    def warning(self, message: str) -> None:
        pass

    def failure(self, message: str) -> None:
        pass
