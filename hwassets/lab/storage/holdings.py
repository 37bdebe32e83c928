"""What the live rows add up to: which sources each imported partition has, and which devices and commits there are.

It follows the state, when it is asked, by looking again at only the sources and builds that have changed.
"""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from hwassets.base.keys import fingerprint
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.commits import commit_names
from hwassets.lab.storage.known_builds import AssetPartition
from hwassets.lab.storage.loads import Load, loads_in, named_tables
from hwassets.lab.storage.shelves import Shelf
from hwassets.lab.storage.state import State
from hwassets.plugins.catalog import Catalog


class Share(NamedTuple):
    """What one source gives one partition."""

    tokens: tuple[str, ...] = ()
    """Of its loads."""
    rows: int = 0


@dataclass
class _Holding:
    """What one source or build has added to the sums."""

    partitions: list[AssetPartition] = field(default_factory=list)
    devices: list[str] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)


class _Version(NamedTuple):
    of_facts: str
    data_version: str


class Holdings:
    def __init__(self, state: State, catalog: Catalog) -> None:
        self.state, self.catalog, shelves = state, catalog, state.shelves
        self._devices: dict[str, int] = shelves.whole("devices", dict[str, int], {})
        """Each with the number of its sources and builds."""
        self._versions: dict[AssetPartition, _Version | None] = shelves.whole(
            "versions", dict[AssetPartition, _Version | None], {}
        )
        """The imported partitions that have rows, each with its data version if that has been worked out."""
        self._shares: Shelf[AssetPartition, dict[str, Share]] = shelves.shelf(
            "shares", AssetPartition, dict[str, Share]
        )
        self._commits: Shelf[None, dict[str, int]] = shelves.shelf("commit_names", None, dict[str, int])
        self._by_owner: Shelf[str, _Holding] = shelves.shelf("holdings", str, _Holding)

    @property
    def devices(self) -> Collection[str]:
        """Those that have rows."""
        self.catch_up()
        return self._devices.keys()

    @property
    def partitions(self) -> Collection[AssetPartition]:
        """The imported partitions that have rows."""
        self.catch_up()
        return self._versions.keys()

    @property
    def commit_names(self) -> set[str]:
        """The values of the label `commit` in the live sources and builds."""
        self.catch_up()
        return set(self._commits.get(None, ()))

    def shares(self, place: AssetPartition) -> dict[str, Share]:
        """Returns what each source gives one of `partitions`, by its id."""
        return self._shares.get(place, {})

    def data_version(self, place: AssetPartition, facts: dict[str, str], profiles: list[str]) -> str:
        """Returns a hash of a partition's rows, given what they take from its device and the source of that."""
        known, of_facts = self._versions.get(place), repr((facts, profiles))
        if known is None or known.of_facts != of_facts:
            tokens = sorted(token for share in self.shares(place).values() for token in share.tokens)
            known = _Version(of_facts, fingerprint(tokens, facts, profiles))
            if tokens:
                self._versions[place] = known
        return known.data_version

    def catch_up(self) -> None:
        state = self.state
        if (changed := state.take_changed()) == set():
            return
        scope = state.scope_of(changed, named_tables(self.catalog))
        state.unsaved_work += len(scope.owners)
        loads: dict[str, list[Load]] = {}
        for load in loads_in(scope, state, self.catalog):
            loads.setdefault(load.owner, []).append(load)
        commits = {source.source_id: commit_names([source], []) for source in scope.sources if source.is_live}
        commits |= {
            built.materialization_id: commit_names([], [built]) for built in filter(state.is_live, scope.builds)
        }
        for owner in scope.owners:
            if owner in self._by_owner:
                self._take_out(owner)
            if owner in loads or commits.get(owner):
                self._put_in(owner, loads.get(owner, []), sorted(commits[owner]))

    def _take_out(self, owner: str) -> None:
        holding, self._by_owner[owner] = self._by_owner[owner], _Holding()
        for place in holding.partitions:
            del self._shares.edit(place)[owner]
            self._versions[place] = None
            if not self._shares[place]:
                del self._versions[place]
        self._count(holding, -1)

    def _put_in(self, owner: str, loads: list[Load], commits: list[str]) -> None:
        shares = self._shares_of(loads)
        for place, share in shares.items():
            self._shares.edit(place, dict)[owner] = share
            self._versions[place] = None
        devices = sorted({partition.device for load in loads for partition in load.partitions if partition.device})
        self._by_owner[owner] = holding = _Holding(list(shares), devices, commits)
        self._count(holding, 1)

    def _count(self, holding: _Holding, step: int) -> None:
        _add(self._devices, holding.devices, step)
        if holding.commits:
            _add(self._commits.edit(None, dict), holding.commits, step)

    def _shares_of(self, loads: list[Load]) -> dict[AssetPartition, Share]:
        shares: dict[AssetPartition, Share] = {}
        for load in (load for load in loads if load.source_id):
            for feed in self.catalog.feeds_by_table.get(load.file.table, ()):
                rows: Counter[Partition] = Counter()
                for own, count in load.partitions.items():
                    is_counted = load.file.table == feed.tables[0].name
                    rows[own if feed.by_config else Partition(own.device, None)] += count if is_counted else 0
                for partition, count in rows.items():
                    before = shares.get((feed.asset, partition), Share())
                    shares[feed.asset, partition] = Share((*before.tokens, load.token), before.rows + count)
        return shares


def _add(counts: dict[str, int], names: Iterable[str], step: int) -> None:
    for name in names:
        counts[name] = counts.get(name, 0) + step
        if not counts[name]:
            del counts[name]
