"""All of a catalog's assets, in the order of building, with those of plugins guarded."""

import graphlib
from collections.abc import Callable, Iterable
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.base.readers import Catalog
from hwassets.lab.building.assets import Asset
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Partition
from hwassets.plugins import cause_of

_EMPTY_ANSWERS: dict[str, Callable[[], object]] = {
    **dict.fromkeys(("partitions", "default_partitions", "builds_to_prune", "about_host"), list),
    **dict.fromkeys(("stale", "upstream_builds", "details"), dict),
    "is_idle": bool,
}


def assets_of(catalog: Catalog) -> list[Asset]:
    """Each asset comes after those that it depends on."""
    plugins = {plugin.domain: plugin.name for plugin in catalog.plugins}
    assets: dict[str, Any] = {
        kind.name: GuardedAsset(kind(catalog), plugins[domain]) if domain in plugins else kind(catalog)
        for domain in sorted(catalog.domains, key=lambda domain: (domain in plugins, domain.name))
        for kind in domain.assets
    }
    order = graphlib.TopologicalSorter({name: asset.deps for name, asset in assets.items()}).static_order()
    return [assets[name] for name in order if name in assets]


def asset_faults(assets: Iterable[object]) -> dict[str, str]:
    """Returns the error of each plugin's asset that has failed so far, by the asset's name."""
    return {asset.name: asset.fault for asset in assets if isinstance(asset, GuardedAsset) and asset.fault}


class GuardedAsset:
    """Stands in for a plugin's asset where the lab asks every asset a question, as in each ingest.

    If the asset raises an error, the answer is empty and the error is kept in `fault`. The asset's own run uses
    `for_run`, which gives the asset itself, so that run fails.
    """

    def __init__(self, asset: Asset, plugin: str) -> None:
        self._asset, self._plugin = asset, plugin
        self.fault: str | None = None

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._asset, name)
        if name not in _EMPTY_ANSWERS:
            return found

        def guarded(lab: Lab, *arguments: Any) -> Any:
            try:
                answer = found(lab, *arguments)
                if name.endswith("partitions"):
                    self._check_partitions(answer := list(answer))
                return answer
            except Exception as error:
                self.fault = f"the plugin {self._plugin} failed in {self._asset.name}: {cause_of(error)}"
                return _EMPTY_ANSWERS[name]()

        return guarded

    def _check_partitions(self, partitions: list[Any]) -> None:
        scheme = self._asset.scheme
        if wrong := [one for one in partitions if not (isinstance(one, Partition) and scheme.fits(one))]:
            raise HwassetsError(f"{wrong[0]!r} is no Partition of just {' and '.join(scheme.dimensions)}")
