"""Each family of assets has its own dynamic partitions, so a new device needs no restart."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from hwassets.base.keys import slug
from hwassets.lab.entries import Cell
from hwassets.lab.partitions import partition_key


@dataclass(frozen=True)
class Family:
    name: str
    dimensions: tuple[str, ...] = ("device", "config")
    """Families of one name share the keys of the dimensions that they both have."""
    group_name: str | None = None
    flat: bool = False
    """One list of keys in place of a grid. Dagster splits a backfill over a grid into a run for each row."""

    @property
    def group(self) -> str:
        return self.group_name or self.name

    @cached_property
    def partitions(self) -> dg.PartitionsDefinition[Any]:
        parts = {name: dg.DynamicPartitionsDefinition(name=f"{self.name}_{name}") for name in self._axes}
        return dg.MultiPartitionsDefinition(parts) if len(parts) > 1 else parts[self._axes[0]]

    @property
    def _axes(self) -> tuple[str, ...]:
        return ("cell",) if self.flat else self.dimensions

    def _on_axes(self, cell: Cell) -> dict[str, str]:
        named = {name: slug(part) for name, part in cell._asdict().items() if part and name in self.dimensions}
        return {"cell": partition_key(cell)} if self.flat else named

    def key(self, cell: Cell) -> str:
        return partition_key(cell) if len(self._axes) == 1 else dg.MultiPartitionKey(self._on_axes(cell))

    def cell(self, key: str, known: Iterable[Cell]) -> Cell:
        """A slug cannot be turned back into its name, so the name is looked up among the known cells."""
        names = {slug(name): name for cell in known for name in cell if name is not None}
        parts = dict(zip(sorted(self.dimensions), key.split("|"), strict=True))
        return Cell(*(names.get(parts[name], parts[name]) if name in parts else None for name in Cell._fields))

    def ranges(self, instance: dg.DagsterInstance, cells: Iterable[Cell]) -> list[tuple[str, str]]:
        """The first and last keys of rectangles of the grid that cover exactly these cells."""
        order = {name: instance.get_dynamic_partitions(f"{self.name}_{name}") for name in self._axes}
        places = {tuple(keys.index(self._on_axes(cell)[name]) for name, keys in order.items()): cell for cell in cells}
        left, ranges = set(places), []
        while left:
            first = last = min(left)
            for axis in reversed(range(len(first))):
                while left.issuperset(_box(first, wider := (*last[:axis], last[axis] + 1, *last[axis + 1 :]))):
                    last = wider
            left.difference_update(_box(first, last))
            ranges.append((self.key(places[first]), self.key(places[last])))
        return ranges

    def missing(self, instance: dg.DagsterInstance, cells: Iterable[Cell]) -> dict[str, list[str]]:
        """The keys of these cells that Dagster lacks, by partitions definition."""
        absent = {
            name: keys.difference(instance.get_dynamic_partitions(name))
            for name, keys in self._keys(cells).items()
            if keys
        }
        return {name: sorted(keys) for name, keys in absent.items() if keys}

    def register(self, instance: dg.DagsterInstance, cells: list[Cell], past: Iterable[Cell]) -> None:
        """Adds the keys of `cells`, and drops those that only `past` cells had, such as a mistyped device."""
        for name, keys in self.missing(instance, cells).items():
            instance.add_dynamic_partitions(name, keys)
        wanted = self._keys(cells)
        for name, keys_then in self._keys(past).items():
            gone = keys_then - wanted[name]
            for key in gone.intersection(instance.get_dynamic_partitions(name)) if gone else ():
                instance.delete_dynamic_partition(name, key)

    def _keys(self, cells: Iterable[Cell]) -> dict[str, set[str]]:
        places = list(map(self._on_axes, cells))
        return {f"{self.name}_{name}": {place[name] for place in places if name in place} for name in self._axes}


def _box(first: tuple[int, ...], last: tuple[int, ...]) -> Iterable[tuple[int, ...]]:
    return itertools.product(*(range(low, high + 1) for low, high in zip(first, last, strict=True)))
