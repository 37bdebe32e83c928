"""Why a build is out of date: because of its own settings, code or inputs, or those of anything upstream."""

from collections.abc import Iterable, Sequence

from hwassets.lab.building.assets import Asset
from hwassets.lab.building.outdated import outdated_builds
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized, Partition


class Staleness:
    """Explains why builds are out of date. Make a new one after a commit, since it caches its answers."""

    def __init__(self, lab: Lab, assets: Sequence[Asset]) -> None:
        self._lab, self._state, self._assets = lab, lab.state(), {asset.name: asset for asset in assets}
        self._changed_data = outdated_builds(self._state)
        self._own: dict[str, dict[Partition, str]] = {}

    def of(self, built: Materialized) -> str | None:
        if built.is_imported:
            return None
        used = map(self._state.materializations.__getitem__, built.inputs)
        inputs = [self._state.current.get((one.asset, one.partition), one) for one in used]
        return self._changed_data.get(built.materialization_id) or self._own_reason(built) or self.of_inputs(inputs)

    def of_inputs(self, inputs: Iterable[Materialized], by_data: bool = False) -> str | None:
        """Says why the first out-of-date input is so. `by_data` ignores settings, code and libraries."""
        for built in inputs:
            if reason := self._changed_data.get(built.materialization_id) if by_data else self.of(built):
                return f"{built.asset} [{built.partition}] is out of date: {reason}"
        return None

    def of_partitions(self, asset: Asset, partitions: Iterable[Partition]) -> dict[Partition, str]:
        """Returns those of the partitions whose inputs are out of date, each with the reason."""
        found = {
            partition: self.of_inputs(inputs)
            for partition, inputs in asset.upstream_builds(self._lab, partitions).items()
        }
        return {partition: reason for partition, reason in found.items() if reason}

    def by_id(self) -> dict[str, str]:
        current = list(self._state.current.values())
        return {built.materialization_id: reason for built in current if (reason := self.of(built))}

    def _own_reason(self, built: Materialized) -> str | None:
        if built.asset not in self._own and (asset := self._assets.get(built.asset)):
            partitions = self._state.partitions(asset.name).keys() & asset.partitions(self._lab)
            self._own[asset.name] = asset.stale(self._lab, partitions)
        return self._own.get(built.asset, {}).get(built.partition)
