"""A partition scheme as Dagster's dynamic partitions, so that a new device needs no restart."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import dagster as dg

from hwassets.base.keys import slug
from hwassets.defs.names import Names
from hwassets.lab.partitions import Partition, PartitionScheme, partition_key

_FLAT_AXIS = "cell"  # labs have lists of this name in Dagster's storage


class DynamicPartitions:
    def __init__(self, scheme: PartitionScheme, names: Names) -> None:
        self._scheme = scheme
        axes = scheme.dimensions if scheme.is_grid or len(scheme.dimensions) == 1 else (_FLAT_AXIS,)
        self._lists = {axis: names.scoped(f"{scheme.name}_{axis}") for axis in axes}
        """The name of each axis's list of keys in Dagster."""

    def definition(self) -> dg.PartitionsDefinition[Any]:
        parts = {axis: dg.DynamicPartitionsDefinition(name=name) for axis, name in self._lists.items()}
        return dg.MultiPartitionsDefinition(parts) if len(parts) > 1 else next(iter(parts.values()))

    def key(self, partition: Partition) -> str:
        return partition_key(partition) if len(self._lists) == 1 else dg.MultiPartitionKey(self._on_axes(partition))

    def partition(self, key: str, known: Iterable[Partition]) -> Partition:
        """Returns the partition of a key. A key may have lost part of its name, so it is looked up in `known`."""
        names = {slug(name): name for partition in known for name in partition if name is not None}
        parts = dict(zip(sorted(self._scheme.dimensions), key.split("|"), strict=True))
        return Partition(
            *(names.get(parts[axis], parts[axis]) if axis in parts else None for axis in Partition._fields)
        )

    def ranges(self, instance: dg.DagsterInstance, partitions: Iterable[Partition]) -> list[tuple[str, str]]:
        """Returns the first and last keys of rectangles of the grid that cover exactly these partitions."""
        order = {axis: instance.get_dynamic_partitions(name) for axis, name in self._lists.items()}
        places = {
            tuple(keys.index(self._on_axes(one)[axis]) for axis, keys in order.items()): one for one in partitions
        }
        left, ranges = set(places), []
        while left:
            first = last = min(left)
            for axis in reversed(range(len(first))):
                while left.issuperset(_box(first, wider := (*last[:axis], last[axis] + 1, *last[axis + 1 :]))):
                    last = wider
            left.difference_update(_box(first, last))
            ranges.append((self.key(places[first]), self.key(places[last])))
        return ranges

    def keys(self, partitions: Iterable[Partition]) -> dict[str, set[str]]:
        """Returns what Dagster's lists need for these partitions, by the name of each list."""
        places = list(map(self._on_axes, partitions))
        return {name: {place[axis] for place in places} for axis, name in self._lists.items()}

    def is_listed(self, key: str, lists: Mapping[str, Collection[str]]) -> bool:
        """Whether Dagster shows the partition of this key, if it has these lists."""
        names = [self._lists[axis] for axis in sorted(self._lists)]
        parts = key.split("|") if len(names) > 1 else [key]
        return len(parts) == len(names) and all(part in lists[name] for part, name in zip(parts, names, strict=True))

    def mapping_to(self, other: "DynamicPartitions") -> dg.PartitionMapping | None:
        """Dagster can tell which partitions of two assets belong together only if one has all the other's lists."""
        own, others = set(self._lists.values()), set(other._lists.values())
        return None if own <= others or others <= own else dg.AllPartitionMapping()

    def _on_axes(self, partition: Partition) -> dict[str, str]:
        if _FLAT_AXIS in self._lists:
            return {_FLAT_AXIS: partition_key(partition)}
        return {axis: slug(getattr(partition, axis)) for axis in self._lists}


def _box(first: tuple[int, ...], last: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    return itertools.product(*(range(low, high + 1) for low, high in zip(first, last, strict=True)))
