"""A partition scheme as Dagster's dynamic partitions, so that a new device needs no restart."""

import itertools
from collections.abc import Iterable
from typing import Any

import dagster as dg

from hwassets.base.keys import slug
from hwassets.defs.names import Names
from hwassets.lab.partitions import Partition, PartitionScheme, partition_key

_FLAT_AXIS = "cell"  # labs have lists of this name in Dagster's storage


class DynamicPartitions:
    def __init__(self, scheme: PartitionScheme, names: Names) -> None:
        self._scheme = scheme
        axes = (_FLAT_AXIS,) if scheme.flat else scheme.dimensions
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

    def missing(self, instance: dg.DagsterInstance, partitions: Iterable[Partition]) -> dict[str, list[str]]:
        """Returns the keys of these partitions that Dagster lacks, by the name of their list."""
        wanted = {name: keys for name, keys in self._keys(partitions).items() if keys}
        absent = {name: keys.difference(instance.get_dynamic_partitions(name)) for name, keys in wanted.items()}
        return {name: sorted(keys) for name, keys in absent.items() if keys}

    def register(self, instance: dg.DagsterInstance, present: list[Partition], past: Iterable[Partition]) -> None:
        """Adds the keys of `present`, and drops those that only `past` has, such as a mistyped device's."""
        for name, keys in self.missing(instance, present).items():
            instance.add_dynamic_partitions(name, keys)
        wanted = self._keys(present)
        for name, keys_then in self._keys(past).items():
            gone = keys_then - wanted[name]
            for key in gone.intersection(instance.get_dynamic_partitions(name)) if gone else ():
                instance.delete_dynamic_partition(name, key)

    def _on_axes(self, partition: Partition) -> dict[str, str]:
        named = {axis: slug(part) for axis, part in partition._asdict().items() if part and axis in self._lists}
        return {_FLAT_AXIS: partition_key(partition)} if self._scheme.flat else named

    def _keys(self, partitions: Iterable[Partition]) -> dict[str, set[str]]:
        places = list(map(self._on_axes, partitions))
        return {name: {place[axis] for place in places if axis in place} for axis, name in self._lists.items()}


def _box(first: tuple[int, ...], last: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    return itertools.product(*(range(low, high + 1) for low, high in zip(first, last, strict=True)))
