"""What Dagster should show of the partitioned assets. It follows from the lab alone, and never from earlier events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.names import Names
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, partition_key
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.warehouse.hooks import history_settings
from hwassets.output.printing import listed

TOTALS = ROWS, _EMPTY = "dagster/row_count", "partitions with no rows"
_LISTED_EMPTY = 20


@dataclass(frozen=True)
class Standing:
    """How one partition stands."""

    built: Materialized
    out_of_date: str | None
    version: str
    """A hash of all that its event shows. Dagster keeps it as the event's data version."""


class Standings:
    """It caches its answers, so make a new one after the lab has changed."""

    def __init__(self, lab: Lab, assets: Sequence[Asset], names: Names) -> None:
        self.lab, self.assets, self.names = lab, assets, names
        self.head = lab.state().head
        self._of_assets: dict[str, dict[str, Standing]] = {}

    @cached_property
    def lists(self) -> dict[str, set[str]]:
        """The keys of the partitions that can be built, by the name of their list in Dagster."""
        lists: dict[str, set[str]] = {}
        for asset in self.assets:
            for name, keys in self.partitions_of(asset).keys(asset.partitions(self.lab)).items():
                lists.setdefault(name, set()).update(keys)
        return lists

    def partitions_of(self, asset: Asset) -> DynamicPartitions:
        return DynamicPartitions(asset.scheme, self.names)

    def of_asset(self, asset: Asset) -> dict[str, Standing]:
        """Returns those of its listed partitions that have a build, by their keys."""
        if asset.name not in self._of_assets:
            scheme, built = self.partitions_of(asset), [built.partition for built in self._builds(asset)]
            shown = [partition for partition in built if scheme.is_listed(partition_key(partition), self.lists)]
            self._of_assets[asset.name] = dict(
                zip(map(partition_key, shown), self.of_partitions(asset, shown), strict=True)
            )
        return self._of_assets[asset.name]

    def of_partitions(self, asset: Asset, partitions: Sequence[Partition]) -> list[Standing]:
        """Each must have a build."""
        standings, current = [], self.lab.state().current
        for built in [current[asset.name, partition] for partition in partitions]:
            out_of_date = self._why_out_of_date(built)
            drawn_with = self._for_plots.get(built.partition.device) if asset.has_details else None
            shown = built.data_version, built.note, built.caveat, out_of_date, drawn_with
            standings.append(Standing(built, out_of_date, fingerprint(asset.code_version, asset.deps, *shown)))
        return standings

    def totals(self, asset: Asset) -> dict[str, int | str]:
        """Returns the metadata of the whole asset. Dagster takes that from its latest event, so every event has it."""
        totals: dict[str, int | str] = {ROWS: self.lab.state().live_rows(asset.name)}
        # An imported partition with no rows is not listed.
        empty = [] if asset.feed() else [built for built in self._builds(asset) if not (built.rows or built.failed_in)]
        if empty:
            totals[_EMPTY] = listed(sorted(str(built.partition) for built in empty), _LISTED_EMPTY)
        return totals

    @cached_property
    def runs_of_forgotten_failures(self) -> set[str | None]:
        state = self.lab.state()
        forgotten = (state.materializations[key] for key in state.retracted)
        return {built.dagster_run_id for built in forgotten if built.failed_in}

    def _builds(self, asset: Asset) -> list[Materialized]:
        return [built for one, built in self.lab.state().partitions(asset.name).items() if asset.scheme.fits(one)]

    def _why_out_of_date(self, built: Materialized) -> str | None:
        try:
            return None if built.is_imported else self._staleness.of_build(built)
        except HwassetsError as error:  # that must not stop an ingest
            return f"its inputs cannot be read: {error}"

    @cached_property
    def _staleness(self) -> Staleness:
        return Staleness(self.lab, self.assets)

    @cached_property
    def _for_plots(self) -> dict[str | None, str]:
        """A hash of what a device's plots show beside its rows, such as its peaks."""
        stated, history = self.lab.settings().devices, history_settings(self.lab)
        return {name: fingerprint(row, stated.get(name), history) for name, row in self.lab.devices().items()}
