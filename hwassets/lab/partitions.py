"""How an asset is partitioned, how a partition is written as a key, and how a user chooses some."""

from dataclasses import dataclass
from typing import NamedTuple

from hwassets.base.keys import slug


class Partition(NamedTuple):
    """One device and config of an asset. An asset with only one of the dimensions has None for the other."""

    device: str | None
    config: str | None

    def __str__(self) -> str:
        return " / ".join(part for part in self if part is not None)

    @property
    def path(self) -> str:
        """Its place under a folder of exports/."""
        return "/".join(slug(part) for part in self if part is not None)


@dataclass(frozen=True)
class PartitionScheme:
    """The dimensions of an asset's partitions. Schemes of one name share their lists of devices and configs."""

    name: str
    dimensions: tuple[str, ...] = ("device", "config")
    group_name: str | None = None
    """The asset's group in the UI; by default the scheme's name."""
    is_grid: bool = False
    """Whether every device has every config, so that the UI shows a grid. Otherwise it lists the pairs that exist."""

    @property
    def group(self) -> str:
        return self.group_name or self.name

    def project(self, partition: Partition) -> Partition:
        """Returns the partition without the dimensions that this scheme lacks."""
        return Partition(*(value if name in self.dimensions else None for name, value in partition._asdict().items()))

    def fits(self, partition: Partition) -> bool:
        return all(isinstance(value, str) == (name in self.dimensions) for name, value in partition._asdict().items())


def partition_key(partition: Partition) -> str:
    """Returns the key as Dagster writes it, with the dimensions in the order of their names."""
    return "|".join(slug(name) for name in (partition.config, partition.device) if name is not None)


def covers(device: str | None, config: str | None, partition: Partition) -> bool:
    """Whether a partition passes these filters, each a name or its key. A dimension that it lacks passes any."""
    pairs = zip((device, config), partition, strict=True)
    return all(wanted is None or name is None or wanted in (name, slug(name)) for wanted, name in pairs)
