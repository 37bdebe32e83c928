"""The names that hwassets' definitions have in Dagster."""

from dataclasses import dataclass

import dagster as dg

SOURCES, REPORT, SHIPPED_MARTS = "sources", "report", "shipped_marts"
INGEST_JOB, ACCEPT_JOB, BISECT_JOB = "ingest", "accept", "bisect"
LAB_RESOURCE, WAREHOUSE_RESOURCE = "lab", "warehouse"
ADDRESS_VARIABLE = "HWASSETS_UP_ADDRESS"
"""`hwassets up` sets it to its Address, as JSON, for the web server's guard."""
SIGNALS_VARIABLE = "HWASSETS_UP_SIGNALS"
"""`hwassets up` sets it to a file that stays empty until the server is told to stop.

A tick of the sensor then waits for a change. In any other deployment, that would hold up the other sensors.
"""


@dataclass(frozen=True)
class Names:
    """With a prefix, none can clash with those of a deployment that the definitions are merged into."""

    prefix: str | None = None

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.prefix, asset] if self.prefix else asset)

    def scoped(self, name: str) -> str:
        """Returns the name of a job, step, sensor, resource, group or list of partitions."""
        return f"{self.prefix}_{name}" if self.prefix else name
