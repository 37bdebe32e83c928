"""Writes what a job's step does to the job's page, and sums it up when the step ends."""

from typing import Any, Self

import dagster as dg

from hwassets.defs.events.metadata import table_value
from hwassets.defs.events.run_log import RunLog
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.output.printing import counted


class StepLog(RunLog):
    """One serves all steps of a run, since they share a launcher."""

    def __init__(self) -> None:
        super().__init__(dg.get_dagster_logger(), Reporter())

    def start(self, context: dg.OpExecutionContext) -> Self:
        self._log = context.log
        self.failures: list[str] = []
        self._builds: list[dict[str, Any]] = []
        self._n_up_to_date: int | None = None
        self._progress: str | None = None
        return self

    @property
    def outcome(self) -> str:
        rows = counted(sum(built["rows"] for built in self._builds), "row")
        made = [f"{counted(len(self._builds), 'partition')} built, with {rows}"] if self._builds else []
        left = [f"{self._n_up_to_date:,} up to date"] if self._n_up_to_date else []
        failed = ["failed"] if self.failures else []
        return "; ".join(failed + made + left) or ("done" if self._n_up_to_date is None else "nothing to build")

    def metadata(self) -> dict[str, Any]:
        filled = {name for built in self._builds for name, value in built.items() if value is not None}
        rows = [{name: value for name, value in built.items() if name in filled} for built in self._builds]
        return {"outcome": self.outcome} | ({"built": table_value(rows)} if rows else {})

    def up_to_date(self, n_partitions: int) -> None:
        self._n_up_to_date = n_partitions

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        super().building(asset, partition, reason)
        self._progress = None

    def working(self, message: str) -> None:
        super().working(message)
        self._progress = message

    def built(self, built: Materialized) -> None:
        super().built(built)
        about = {"partition": str(built.partition), "rows": built.rows, "ended at": self._progress}
        self._builds.append(about | {"note": built.note, "caveat": built.caveat})

    def failure(self, message: str) -> None:
        super().failure(message)
        self.failures.append(message)
