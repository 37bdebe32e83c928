"""The Dagster code location. It serves the lab that HWASSETS_LAB names, else ./lab."""

import re
from pathlib import Path

import dagster as dg

from hwassets.base.errors import UsageError
from hwassets.defs.asset_definitions import all_asset_definitions, deployment_of
from hwassets.defs.automation import automation_definitions
from hwassets.defs.inbox.sensor import inbox_sensor
from hwassets.defs.jobs import named_jobs
from hwassets.defs.names import WAREHOUSE_RESOURCE, Names
from hwassets.defs.resources import pinned
from hwassets.defs.warehouse_resource import WarehouseResource
from hwassets.lab.building.graph import assets_of
from hwassets.lab.lab import Lab


def build_definitions(lab: Path | str | None = None, *, prefix: str | None = None) -> dg.Definitions:
    """Returns a lab's assets, checks, jobs, schedules, sensors and resources. They set no executor for other jobs.

    `prefix` goes before every name, for merging them into a deployment that has assets of its own.
    """
    if prefix is not None and not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
        raise UsageError(f"the prefix {prefix!r} must start with a letter, and have only letters, digits and _")
    opened, names = Lab(lab), Names(prefix)
    deployment = deployment_of(opened, assets_of(opened), names)
    others = dg.Definitions(
        jobs=named_jobs(deployment),
        sensors=[inbox_sensor(deployment)],
        resources={names.scoped(WAREHOUSE_RESOURCE): pinned(WarehouseResource(database=str(opened.paths.warehouse)))},
    )
    return dg.Definitions.merge(all_asset_definitions(deployment), others, automation_definitions(opened, deployment))


@dg.definitions
def defs() -> dg.Definitions:
    own = dg.Definitions(
        executor=dg.in_process_executor,  # a step in a process of its own takes seconds to start
        # No asset hands a value to another. The default would take a folder, URL or variable from the launchpad.
        resources={"io_manager": dg.mem_io_manager},
    )
    return dg.Definitions.merge(build_definitions(), own)
