"""How a cell is written as a partition key, and chosen by a user."""

from hwassets.base.keys import slug
from hwassets.lab.entries import Cell


def partition_key(cell: Cell) -> str:
    """Dagster's form: the dimensions in the order of their names."""
    return "|".join(slug(name) for name in (cell.config, cell.device) if name is not None)


def covers(device: str | None, config: str | None, cell: Cell) -> bool:
    """Whether a cell passes these filters, each a name or its key. A dimension that it lacks passes any."""
    pairs = zip((device, config), cell, strict=True)
    return all(wanted is None or name is None or wanted in (name, slug(name)) for wanted, name in pairs)
