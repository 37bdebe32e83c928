"""The functions with which releases 0.1 and 0.2 put the definitions together."""

from hwassets.base.readers import Catalog
from hwassets.defs.assembly import build_definitions
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import assets_of
from hwassets.released.assets import CATALOG

__all__ = ["all_steps", "build_definitions"]


def all_steps(catalog: Catalog = CATALOG) -> list[Asset]:
    return assets_of(catalog)
