"""All of a lab's assets, in the order of building, with those of plugins guarded."""

import graphlib
from collections.abc import Callable, Iterable
from typing import Any

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.keys import fingerprint
from hwassets.lab.building.assets import Asset
from hwassets.lab.catalog.loading import built_in_catalog
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.plugins.loader import Plugin, cause_of

_EMPTY_ANSWERS: dict[str, Callable[[], object]] = {
    **dict.fromkeys(("partitions", "default_partitions", "builds_to_prune", "about_host", "all_build_inputs"), list),
    "details": dict,
    "is_idle": bool,
}


def assets_of(lab: Lab) -> list[Asset]:
    """Each asset comes after those that it depends on, and after those that add sources."""
    catalog = lab.catalog
    plugins = {plugin.domain: plugin for plugin in catalog.plugins}
    assets: dict[str, Any] = {
        kind.name: GuardedAsset(kind(catalog), plugins[domain]) if domain in plugins else kind(catalog)
        for domain in sorted(catalog.domains, key=lambda domain: (domain in plugins, domain.name))
        for kind in domain.assets
    }
    order = graphlib.TopologicalSorter({name: asset.deps for name, asset in assets.items()}).static_order()
    return [*_stated_assets(lab), *(assets[name] for name in order if name in assets)]


def _stated_assets(lab: Lab) -> list[Asset]:
    try:
        return [asset for domain in lab.catalog.domains for asset in domain.stated_assets(lab)]
    except UsageError:  # whatever needs the settings reports this
        return []


def asset_faults(assets: Iterable[object]) -> dict[str, str]:
    """Returns the error of each plugin's asset that has failed so far, by the asset's name."""
    return {asset.name: asset.fault for asset in assets if isinstance(asset, GuardedAsset) and asset.fault}


class GuardedAsset:
    """Stands in for a plugin's asset where the lab asks every asset a question, as in each ingest.

    If the asset raises an error, the answer is empty and the error is kept in `fault`. The asset's own build uses
    `configured`, which gives the asset itself, so that build fails.
    """

    def __init__(self, asset: Asset, plugin: Plugin) -> None:
        self._asset, self._plugin = asset, plugin.name
        self.fault: str | None = None
        if not asset.feed():
            asset.code_version = _code_version(asset, plugin)

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._asset, name)
        if name not in _EMPTY_ANSWERS:
            return found

        def guarded(lab: Lab, *arguments: Any) -> Any:
            try:
                answer = found(lab, *arguments)
                if _EMPTY_ANSWERS[name] is list:
                    answer = list(answer)  # a generator would raise its errors outside this guard
                if name.endswith("partitions"):
                    self._check_partitions(answer)
                if name == "builds_to_prune":
                    answer = [*answer, *(built for built in _left_behind(self._asset, lab) if built not in answer)]
                return answer
            except Exception as error:
                self.fault = f"the plugin {self._plugin} failed in {self._asset.name}: {cause_of(error)}"
                return _EMPTY_ANSWERS[name]()

        return guarded

    def _check_partitions(self, partitions: list[Any]) -> None:
        scheme = self._asset.scheme
        if wrong := [one for one in partitions if not (isinstance(one, Partition) and scheme.fits(one))]:
            raise HwassetsError(f"{wrong[0]!r} is no Partition of just {' and '.join(scheme.dimensions)}")


def _code_version(asset: Asset, plugin: Plugin) -> str:
    """Follows the plugin's file, unless the asset states its own. It follows its tables' columns in any case."""
    is_stated = any("code_version" in vars(owner) for owner in (asset, *type(asset).__mro__) if owner is not Asset)
    columns = [(table.name, column.name, column.type.name) for table in asset.tables for column in table.columns]
    return fingerprint(asset.code_version if is_stated else plugin.code_hash, columns)


def _left_behind(asset: Asset, lab: Lab) -> list[Materialized]:
    """Returns the builds from before the asset got another name or scheme. Their rows would stand beside its own."""
    if asset.feed() or any(plugin.error for plugin in lab.catalog.plugins):
        return []
    names = {kind.name for domain in lab.catalog.domains for kind in domain.assets}
    tables = {table.name for table in asset.tables if table not in built_in_catalog().tables}
    return [
        built
        for built in lab.state().current.values()
        if not built.accumulates  # a measurement cannot be made again
        and (
            not asset.scheme.fits(built.partition)
            if built.asset == asset.name
            else built.asset not in names and any(file.table in tables for file in built.tables)
        )
    ]
