"""Brings Dagster's picture up to date where no run would.

- It marks partitions as Unsynced when a setting changed, which Dagster cannot see.
- It gives empty assets and partitions an event with no rows, so that they do not show as Missing.
- It draws the plots that an ingest on the command line left out.
- It logs the events of partitions that were too many for one ingest.

The sensor does this when it is idle, so that such an ingest need not.
"""

import itertools
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.events.metadata import OUT_OF_DATE, total_metadata
from hwassets.defs.events.partition_events import Events
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.staleness import Staleness
from hwassets.lab.partitions import Partition, partition_key

_SECONDS = 10
_MOST_EMPTY_PAIRS = 2_000


def show_standing(events: Events, assets: Sequence[Asset]) -> bool:
    """Returns whether it is done. It stops after a few seconds, or once a run has stored something."""
    end, head = time.monotonic() + _SECONDS, events.lab.state().head
    for event in _events(events, assets):
        with events.lab.lock("events"):
            if events.lab.state().head != head:
                return False
            events.instance.report_runless_asset_event(event)
        if time.monotonic() > end:
            return False
    return True


def _events(events: Events, assets: Sequence[Asset]) -> Iterator[dg.AssetMaterialization | dg.AssetObservation]:
    yield from _marks(events, assets)
    yield from _idle_inputs(events, assets)
    yield from (plots for asset in assets if asset.has_details for plots in events.pending_plots(asset))
    yield from _left_over(events, assets)
    yield from _empty_pairs(events, assets)


def _marks(events: Events, assets: Sequence[Asset]) -> Iterator[dg.AssetMaterialization]:
    """Repeats the latest event of each partition that has become out of date, or is so no longer."""
    staleness = Staleness(events.lab, assets)
    for asset in (asset for asset in assets if not asset.feed()):
        for built, shown in events.shown_builds(asset):
            if built.data_version != internals.data_version_of(shown) or built.code_version != asset.code_version:
                continue
            with suppress(HwassetsError):  # that must not stop ingests, and building the asset will tell it
                reason = staleness.of_build(built)
                tags = events.marked(asset, shown.tags or {}, bool(reason))
                said = shown.metadata[OUT_OF_DATE].value if OUT_OF_DATE in shown.metadata else None
                if (tags, reason) != (shown.tags, said):
                    metadata = {name: value for name, value in shown.metadata.items() if name != OUT_OF_DATE}
                    about = ({OUT_OF_DATE: reason} if reason else {}) | metadata | total_metadata(events.lab, asset)
                    yield dg.AssetMaterialization(shown.asset_key, partition=shown.partition, tags=tags, metadata=about)


def _idle_inputs(events: Events, assets: Sequence[Asset]) -> Iterator[dg.AssetMaterialization]:
    """Dagster warns that a run may fail if an input has no event at all, although an empty table is a fine input."""
    for key in (events.names.key(asset.name) for asset in assets):
        if events.instance.get_latest_materialization_event(key) is None:
            yield dg.AssetMaterialization(key, metadata={"note": "it has no results yet", "dagster/row_count": 0})


def _left_over(events: Events, assets: Sequence[Asset]) -> Iterator[dg.AssetMaterialization]:
    """The latest come first, so that a new record does not wait for thousands of old ones."""
    for asset in assets:
        for built in sorted(events.builds_without_event(asset), key=lambda built: built.at, reverse=True):
            yield from events.emit_materializations(asset, built, detailed=False)


def _empty_pairs(events: Events, assets: Sequence[Asset]) -> Iterator[dg.AssetMaterialization]:
    """Dagster's grid has every pair of a device and a config, and would call those that no file has Missing."""
    imported = (asset.scheme for asset in assets if asset.feed())
    for scheme in dict.fromkeys(one for one in imported if len(one.dimensions) == 2 and not one.flat):
        own = [asset for asset in assets if asset.scheme == scheme]
        filled = {partition for asset in own for partition in asset.partitions(events.lab)}
        devices, configs = ({getattr(partition, axis) for partition in filled} for axis in Partition._fields)
        if not 0 < len(devices) * len(configs) - len(filled) <= _MOST_EMPTY_PAIRS:
            continue
        empty = sorted(set(itertools.starmap(Partition, itertools.product(devices, configs))) - filled)
        for asset in own:
            shown = internals.latest_event_ids(events.instance, events.names.key(asset.name))
            for partition in (partition for partition in empty if partition_key(partition) not in shown):
                yield from events.emit_empty(asset, partition)
