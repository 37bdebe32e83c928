"""What the sensor tells Dagster when it has no run to launch. None of it builds or stores anything.

- The partitions that Dagster shows wrongly: after a change of settings or a wipe, or if a run had too many to log.
- The assets that have never had results.
- The checks that it shows wrongly: after a run that failed, or as time passes.
- The plots that an ingest on the command line left out.
"""

import time
from collections.abc import Iterator

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.events.checks import Outcomes, results_that_differ
from hwassets.defs.events.metadata import PENDING, details_metadata
from hwassets.defs.events.partition_events import PartitionEvents
from hwassets.lab.building.assets import Asset

_SECONDS = 10

Event = dg.AssetMaterialization | dg.AssetObservation | dg.AssetCheckEvaluation


def update_when_idle(events: PartitionEvents, checks: Outcomes, draws: bool) -> bool:
    """Returns whether it is done. It stops after a few seconds, or once a run has stored something."""
    lab, end = events.standings.lab, time.monotonic() + _SECONDS
    updates = _updates(events, checks, draws)
    while time.monotonic() < end:
        with lab.lock("events"):
            if lab.state().head != events.standings.head:
                return False
            if (event := next(updates, None)) is None:
                return True
            events.instance.report_runless_asset_event(event)
    return False


def _updates(events: PartitionEvents, checks: Outcomes, draws: bool) -> Iterator[Event]:
    assets, key_of = events.standings.assets, events.standings.names.key
    events.register()
    for asset, due in events.differences():
        yield from events.to_mend(asset, due)
    # Dagster warns that a run may fail if an input has no event at all, although an empty table is a fine input.
    shown = internals.latest_of_assets(events.instance, (key_of(asset.name) for asset in assets))
    yield from (events.of_totals(asset) for asset in assets if key_of(asset.name) not in shown)
    yield from results_that_differ(events.instance, checks)
    if draws:
        yield from (plots for asset in assets if asset.has_details for plots in _pending_plots(events, asset))


def _pending_plots(events: PartitionEvents, asset: Asset) -> Iterator[dg.AssetObservation]:
    standings = events.standings
    key = standings.names.key(asset.name)
    for record in internals.latest_of_partitions(events.instance, key):
        shown, standing = record.asset_materialization, standings.of_asset(asset).get(record.partition_key or "")
        if shown and standing and PENDING in shown.metadata:
            later = dg.AssetRecordsFilter(key, [str(shown.partition)], after_storage_id=record.storage_id)
            if not events.instance.fetch_observations(later, limit=1).records:
                metadata = {PENDING: "Drawn."} | details_metadata(standings.lab, asset, standing.built)
                partition = standings.partitions_of(asset).key(standing.built.partition)
                yield dg.AssetObservation(key, partition=partition, metadata=metadata)
