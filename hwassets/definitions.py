"""The Dagster code location. It serves the lab that HWASSETS_LAB names, else ./lab."""

import dagster as dg

from hwassets.defs.assembly import build_definitions

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    # A step in a process of its own takes seconds to start.
    return dg.Definitions.merge(build_definitions(), dg.Definitions(executor=dg.in_process_executor))
