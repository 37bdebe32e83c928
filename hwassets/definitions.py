"""The Dagster code location. It serves the lab that HWASSETS_LAB names, else ./lab."""

import dagster as dg

from hwassets.defs.assembly import build_definitions

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    own = dg.Definitions(
        executor=dg.in_process_executor,  # a step in a process of its own takes seconds to start
        # No asset hands a value to another. The default would take a folder, URL or variable from the launchpad.
        resources={"io_manager": dg.mem_io_manager},
    )
    return dg.Definitions.merge(build_definitions(), own)
