"""Chooses the partitions that belong to one config of an asset, through all that is built from it."""

from hwassets.lab.building.assets import Asset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, covers


class Following:
    """Ask it about the assets upstream first, each once the one before is built."""

    def __init__(self, lab: Lab, start: Asset, config: str | None) -> None:
        self._lab, self._start, self._config = lab, start, config
        self._chosen: set[tuple[str, Partition]] = set()

    def partitions(self, asset: Asset) -> list[Partition]:
        """Returns those that have the config's name, or are built from its files or from a chosen partition."""
        usual = asset.default_partitions(self._lab)
        if asset.scheme.name == self._start.scheme.name:  # the config need not be among those built by default
            usual = asset.partitions(self._lab)
        chosen = {partition for partition in usual if covers(None, self._config, partition)}
        sources = self._sources()
        for inputs in asset.all_build_inputs(self._lab, usual):
            used = {(built.asset, built.partition) for built in inputs.builds}
            if sources.intersection(inputs.sources) or self._chosen & used:
                chosen.add(inputs.partition)
        self._chosen.update((asset.name, partition) for partition in chosen if partition.config)
        return [partition for partition in usual if partition in chosen]

    def _sources(self) -> set[str]:
        state = self._lab.state()
        builds = [built for one, built in state.partitions(self._start.name).items() if covers(None, self._config, one)]
        return {source for built in builds if built.is_imported for source in state.sources_of(built)}
