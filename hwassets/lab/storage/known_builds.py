"""The half of the state that is about builds.

A build is *live* if it is its partition's current one, or a measurement, and was not forgotten.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.renames import Renames
from hwassets.lab.storage.shelves import Shelf, Shelves

AssetPartition = tuple[str, Partition]


class _Measurement(NamedTuple):
    rows: int
    stored_device: str | None


@dataclass
class _Membership:
    """All the sources of an imported partition's latest build, which itself lists only what it changed."""

    build_id: str = ""
    sources: dict[str, None] = field(default_factory=dict)
    """In the order in which they joined."""


class KnownBuilds:
    def __init__(self, shelves: Shelves, touch: Callable[[str], None]) -> None:
        """`touch` is told the id of each build that an entry changes."""
        self._touch_build = touch
        self.materializations: Shelf[str, Materialized] = shelves.shelf("builds", str, Materialized)
        """Every build so far, by its id."""
        self.current: dict[AssetPartition, Materialized] = shelves.whole(
            "current", dict[AssetPartition, Materialized], {}
        )
        """The latest build of each asset's partition."""
        self.retracted: set[str] = shelves.whole("retracted", set[str], set())
        """The ids of the builds that were forgotten."""
        self._measurements: Shelf[str, dict[str, _Measurement]] = shelves.shelf(
            "measurements", str, dict[str, _Measurement]
        )
        """By asset, and then by id."""
        self._memberships: Shelf[AssetPartition, _Membership] = shelves.shelf("members", AssetPartition, _Membership)
        self._users: Shelf[tuple[str, str], set[str]] = shelves.shelf("users", tuple[str, str], set[str])
        """The ids of the computed builds, by each `asset` and each `path` that they were made from."""

    # Looking up

    def is_current(self, built: Materialized) -> bool:
        current = self.current.get((built.asset, built.partition))
        return current is not None and current.materialization_id == built.materialization_id

    def is_live(self, built: Materialized) -> bool:
        return built.materialization_id not in self.retracted and (built.accumulates or self.is_current(built))

    def live_materializations(self) -> list[Materialized]:
        """Returns the current build of each partition, and every measurement, oldest first."""
        current = {built.materialization_id for built in self.current.values()}
        return self.materializations.pick(current.union(*self._measurements.values()) - self.retracted)

    def measurements_of(self, asset: str) -> Iterator[Materialized]:
        """Yields the asset's live measurements, the latest first."""
        keys = reversed(self._measurements.get(asset, {}))
        return (self.materializations[key] for key in keys if key not in self.retracted)

    def live_rows(self, asset: str) -> int:
        """Returns the number of rows in the asset's live builds."""
        measured = (one.rows for key, one in self._measurements.get(asset, {}).items() if key not in self.retracted)
        return sum(measured) + sum(built.rows for built in self.partitions(asset).values() if not built.accumulates)

    def partitions(self, asset: str) -> dict[Partition, Materialized]:
        return {partition: built for (name, partition), built in self.current.items() if name == asset}

    def current_builds(self, assets: Iterable[str], partition: Partition) -> list[Materialized]:
        """Returns the partition's build in each of the assets that has one."""
        return [self.current[asset, partition] for asset in assets if (asset, partition) in self.current]

    def sources_of(self, built: Materialized) -> set[str]:
        """Returns the ids of all the sources that a build read itself."""
        return set(self.sources_in_order(built))

    def sources_in_order(self, built: Materialized) -> Collection[str]:
        """Returns those of `sources_of`, the ones that joined its partition last at the end."""
        known = self._memberships.get((built.asset, built.partition)) if built.extends else None
        if known and known.build_id == built.materialization_id:
            return known.sources.keys()
        chain = [built]
        while chain[-1].extends:
            chain.append(self.materializations[chain[-1].extends])
        sources: dict[str, None] = {}
        for link in reversed(chain):
            _extend(sources, link)
        return sources.keys()

    def with_inputs(self, builds: Iterable[Materialized]) -> dict[str, Materialized]:
        """Returns the builds and all that they were made from, by id."""
        found, waiting = dict[str, Materialized](), list(builds)
        while waiting:
            if (built := waiting.pop()).materialization_id not in found:
                found[built.materialization_id] = built
                waiting += (self.materializations[key] for key in built.inputs)
        return found

    def built_on(self, targets: set[str]) -> list[Materialized]:
        """Every materialization that rests on one of these sources or materializations, oldest first."""
        held: dict[str | None, set[str]] = {}  # the targets among each build's sources
        found: dict[str, Materialized] = {}
        for key, built in self.materializations.items():
            held[key] = held.get(built.extends, set()).difference(built.dropped) | targets.intersection(built.sources)
            if held[key] or any(other in targets or other in found for other in built.inputs):
                found[key] = built
        return list(found.values())

    def builds_below(self, assets: Iterable[str], paths: Iterable[str] = ()) -> set[str]:
        """Returns the ids of the computed builds that used these assets or paths, or an asset of another such build."""
        found: set[str] = set()
        waiting, done = {("asset", name) for name in assets} | {("path", path) for path in paths}, set[object]()
        while waiting:
            done.add(used := waiting.pop())
            found |= (users := self._users.get(used, set()))
            waiting |= {("asset", self.materializations[key].asset) for key in users} - done
        return found

    # Applying entries

    def _add_build(self, built: Materialized, paths: Iterable[str]) -> None:
        """`paths` are those of its sources."""
        key, place = built.materialization_id, (built.asset, built.partition)
        if not built.is_imported:
            assets = (self.materializations[other].asset for other in built.inputs)
            for used in (*(("asset", name) for name in assets), *(("path", path) for path in paths)):
                self._users.edit(used, set).add(key)
        elif not built.is_history:
            known = self._memberships.edit(place, _Membership)
            if known.build_id == built.extends:
                _extend(known.sources, built)
            else:
                known.sources = dict.fromkeys(self.sources_in_order(built))
            known.build_id = key
        if built.accumulates:
            self._measurements.edit(built.asset, dict)[key] = _Measurement(built.rows, built.partition.device)
        self._place(built)

    def _place(self, built: Materialized) -> None:
        key, place = built.materialization_id, (built.asset, built.partition)
        self.materializations[key] = built
        self._touch_build(key)
        if not built.is_history and key not in self.retracted:
            if before := self.current.get(place):
                self._touch_build(before.materialization_id)
            self.current[place] = built

    def _move_measurements(self, renames: Renames) -> None:
        """Puts each measurement into the partition of its device's name today. The latest there is the current one."""
        for place in [place for place, built in self.current.items() if built.accumulates]:
            del self.current[place]
        for own in self._measurements.values():
            for built in self.materializations.pick(own):
                device = renames.device(own[built.materialization_id].stored_device)
                self._place(replace(built, partition=Partition(device, built.partition.config)))

    def _forget_build(self, key: str) -> None:
        built = self.materializations[key]
        self.retracted.add(key)
        self._touch_build(key)
        if self.is_current(built):
            del self.current[built.asset, built.partition]
            measured = self.materializations.pick(self._measurements.get(built.asset, {}).keys() - self.retracted)
            for earlier in [other for other in measured if other.partition == built.partition][-1:]:
                self.current[built.asset, built.partition] = earlier
                self._touch_build(earlier.materialization_id)


def _extend(sources: dict[str, None], built: Materialized) -> None:
    for key in built.dropped:
        sources.pop(key, None)
    sources |= dict.fromkeys(built.sources)
