"""Ends a step by making Dagster equal the lab, whichever assets its run selected.

`sources`, `devices` and the marts are *views*: each shows the warehouse as it is. So the data version of all of them
is the warehouse's *revision*, and one whose latest event has another is *behind*. A run logs an event for each view
that is behind and for each partition that differs, and then evaluates the checks again.
"""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.events.checks import results_in_a_run
from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.events.partition_events import PartitionEvents
from hwassets.defs.events.view_metadata import Metadata, ViewMetadata
from hwassets.defs.names import INGEST_JOB, SOURCES
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.devices import DEVICES
from hwassets.lab.storage.provenance import worker_name
from hwassets.lab.warehouse.publish import published, published_revision, wanted_revision
from hwassets.regressions.notify import notify

MARTS_FOLLOW_TAG = f"{internals.HIDDEN_TAG_PREFIX}hwassets_marts_follow"
"""On a run whose launcher will see to the rest afterwards, as the command line does once for all its runs."""
MOST_IN_A_RUN = 100
"""A run makes up for at most so many of an asset's partitions, and the idle sensor for the rest.

Each event costs 30 ms and 300 kB of writes.
"""


def views_behind(graph: MartGraph, instance: dg.DagsterInstance, lab: Lab) -> list[str]:
    """Leaves out the marts that are broken."""
    keys = {name: graph.names.key(name) for name in graph.deps}
    latest, revision = internals.latest_of_assets(instance, keys.values()), wanted_revision(lab)
    current = {name for name, key in keys.items() if key in latest and internals.version_of(latest[key]) == revision}
    broken = {name for name, mart in graph.marts.items() if mart.error}
    return [name for name in keys if name not in current | broken]


@dataclass(frozen=True)
class StepEnd:
    graph: MartGraph
    partitions: PartitionEvents
    context: dg.AssetExecutionContext
    reporter: Reporter
    own_views: Mapping[str, Metadata] = field(default_factory=dict)
    """The step's views, with any metadata that only it knows. Those that the run selected get an event in any case."""
    plots: bool = True

    def events(self) -> Iterator[Any]:
        if worker_name():  # the main host's sensor does this when it publishes
            return
        graph, lab, instance = self.graph, self.partitions.standings.lab, self.context.instance
        with lab.lock("events"):
            mended = (yield from self._partition_events()) if self._sees_to_partitions else set()
            selected = [name for name in self.own_views if graph.names.key(name) in self.context.selected_asset_keys]
            behind = [] if self._leaves_the_rest else views_behind(graph, instance, lab)
            due = [name for name in graph.deps if name in selected or (name in behind and not self._has_a_step(name))]
            checked = self._assets_to_check(due) | mended.intersection(graph.checks.by_asset)
            if not checked:
                return
            with published(lab) as (database, _):
                is_ingest = str(self.context.job_name) == graph.names.scoped(INGEST_JOB)
                revision, views = published_revision(database), ViewMetadata(graph, lab, database, is_ingest)
                metadata = {name: views.of(name, is_selected=name in selected) for name in due}
                outcomes = graph.checks.evaluate(lab, database, sorted(checked))
            for name, about in metadata.items():
                key, tags = graph.names.key(name), graph.version_tags(name, revision)
                if name in selected:
                    about, version = self.own_views[name] | (about or {}), dg.DataVersion(revision)
                    yield dg.MaterializeResult(asset_key=key, metadata=about, data_version=version, tags=tags)
                elif about is not None:
                    yield dg.AssetMaterialization(key, metadata=about, tags=tags)
            yield from results_in_a_run(instance, outcomes, self.context.selected_asset_check_keys)
        if any(graph.marts[name].is_of_a_hook for name in due if name in graph.marts) and (failure := notify(lab)):
            self.reporter.warning(failure)

    def _partition_events(self) -> Generator[dg.AssetMaterialization, None, set[str]]:
        """Returns the names of the assets that got an event."""
        self.partitions.register()
        mended = set()
        for asset, due in self.partitions.differences():
            logged = due
            if len(due) > MOST_IN_A_RUN:
                logged = [one for one in due if one.built.dagster_run_id == self.context.run.run_id][:MOST_IN_A_RUN]
            if logged and (left := len(due) - len(logged)):
                self.reporter.notice(
                    f"`hwassets up` will bring {left:,} more partitions of {asset.name} into the UI; SQL has all"
                )
            if logged or not due:
                yield from self.partitions.to_mend(asset, logged, self.plots)
                mended.add(asset.name)
        return mended

    @cached_property
    def _in_run(self) -> set[str]:
        keys = internals.assets_in_run(self.context)
        return {name for name in self.graph.asset_names if self.graph.names.key(name) in keys}

    @property
    def _leaves_the_rest(self) -> bool:
        """Whether a later step or run will see to the views. The steps go from `sources` to `devices` to the marts."""
        if SOURCES in self.own_views:
            return not self._in_run.isdisjoint([DEVICES, *self.graph.marts])
        if DEVICES in self.own_views:
            return not self._in_run.isdisjoint(self.graph.marts)
        return MARTS_FOLLOW_TAG in self.context.run.tags

    @property
    def _sees_to_partitions(self) -> bool:
        if self.own_views and SOURCES in self._in_run:
            return SOURCES in self.own_views
        return not self._leaves_the_rest

    def _has_a_step(self, asset: str) -> bool:
        """A partitioned asset's step cannot count on the others of its run, which are skipped if it fails."""
        return bool(self.own_views) and asset in self._in_run

    def _assets_to_check(self, due: list[str]) -> set[str]:
        """A check on a table may read the marts too, so all those are evaluated whenever the built-in marts are."""
        assets = {check.asset_key.path[-1] for check in self.context.selected_asset_check_keys}.union(due)
        if set(due).intersection(self.graph.marts) - self.graph.users_marts:
            other_than_marts = self.graph.checks.by_asset.keys() - self.graph.marts.keys()
            assets.update(asset for asset in other_than_marts if not self._has_a_step(asset))
        return assets
