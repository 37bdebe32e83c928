"""The Dagster code location. It serves the lab that HWASSETS_LAB names, else ./lab."""

import dagster as dg

from hwassets.defs.graph import build_definitions

__all__ = ["build_definitions", "defs"]


@dg.definitions
def defs() -> dg.Definitions:
    return build_definitions()
