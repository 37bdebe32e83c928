"""Keeps what Dagster shows of the marts and of all checks in step with the warehouse.

Every publish changes the marts, whichever assets a run selected, and Dagster reruns nothing outside that selection. So
each mart's event records the warehouse's *revision*, and a mart whose last event has another one is *behind*. Every run
ends by logging an event for each mart that is behind, and by evaluating the checks again.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs import internals
from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.events.metadata import contents_metadata
from hwassets.defs.events.partition_events import Events
from hwassets.defs.names import INGEST_JOB
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.provenance import worker_name
from hwassets.lab.storage.shared_tables import BOOKKEEPING
from hwassets.lab.warehouse.limits import TooSlow, within
from hwassets.lab.warehouse.marts import Mart
from hwassets.lab.warehouse.publish import published, published_revision, wanted_revision
from hwassets.regressions.notify import notify

MARTS_FOLLOW_TAG = f"{internals.HIDDEN_TAG_PREFIX}hwassets_marts_follow"
"""On a run whose launcher will see to the marts afterwards, as the command line does once for all its runs."""
_REVISION = "warehouse revision"
_COUNTED_ROWS = 200_000
"""A mart over more rows than this gets a count and a preview only if someone materializes it."""
_SIZES = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE schema_name = 'main'"
_LEFT_OUT = "Left out to keep the run quick. Materialize this asset to see them."

Metadata = dict[str, Any]


def marts_behind(graph: MartGraph, instance: dg.DagsterInstance, lab: Lab) -> list[Mart]:
    """Leaves out the marts that are broken."""
    shown, revision = {}, wanted_revision(lab)
    for record in instance.get_asset_records([graph.names.key(mart.name) for mart in graph.marts]):
        entry = record.asset_entry.last_materialization
        if entry and (event := entry.asset_materialization) and _REVISION in event.metadata:
            shown[event.asset_key.path[-1]] = event.metadata[_REVISION].value
    return [mart for mart in graph.marts if shown.get(mart.name) != revision and not mart.error]


@dataclass(frozen=True)
class StepEnd:
    """Ends one step: evaluates its checks, and sees to the marts that are behind unless a later step or run will."""

    graph: MartGraph
    context: dg.AssetExecutionContext
    lab: Lab
    reporter: Reporter
    own_marts: Collection[Mart] = ()
    """The marts of the step. Those that the run selected are materialized, behind or not."""
    is_last: bool = False
    """No step for marts follows in the run."""

    def events(self) -> Iterator[Any]:
        if worker_name():  # the main host's sensor does this when it publishes
            return
        graph, lab = self.graph, self.lab
        with lab.lock("events"):  # or an older revision's events could land after a newer one's
            selected, behind = self._selected_marts(), self._marts_to_catch_up()
            due = [mart for mart in graph.marts if mart in selected or mart in behind]
            checked = sorted(self._assets_to_check(selected, behind))
            if not checked:
                return
            with published(lab) as (database, _):
                revision, sizes = published_revision(database), dict(database.execute(_SIZES).fetchall())
                metadata = {mart.name: self._metadata(database, sizes, mart, mart in selected) for mart in due}
                planned = self.context.selected_asset_check_keys
                results = [one for asset in checked for one in graph.checks.results(lab, database, asset, planned)]

            events = Events(self.context.instance, lab, graph.names)
            latest = events.latest_of(
                {dep for mart in behind for dep in graph.deps[mart.name] if dep not in graph.deps}
            )
            for mart in due:
                key, about = graph.names.key(mart.name), {**(metadata[mart.name] or {}), _REVISION: revision}
                if mart in selected:
                    yield dg.MaterializeResult(asset_key=key, metadata=about)
                elif metadata[mart.name] is not None:
                    tags = events.unpartitioned_tags(revision, mart.code_version, graph.deps[mart.name], latest)
                    yield dg.AssetMaterialization(key, metadata=about, tags=tags)
            yield from results
        if any(mart.is_of_a_hook for mart in due) and (failure := notify(lab)):
            self.reporter.warning(failure)

    @property
    def _is_ingest(self) -> bool:
        return str(self.context.job_name) == self.graph.names.scoped(INGEST_JOB)

    def _selected_marts(self) -> list[Mart]:
        return [mart for mart in self.own_marts if self.graph.names.key(mart.name) in self.context.selected_asset_keys]

    def _has_a_step_of_its_own(self, asset: str) -> bool:
        """A partitioned asset's step cannot count on the others of its run, which are skipped if it fails."""
        is_sure = bool(self.own_marts) or self.is_last
        return is_sure and self.graph.names.key(asset) in internals.assets_in_run(self.context)

    def _marts_to_catch_up(self) -> list[Mart]:
        is_left_to_a_later_step = self._is_ingest and not self.is_last
        is_left_to_a_later_run = MARTS_FOLLOW_TAG in self.context.run.tags
        if not self.own_marts and (is_left_to_a_later_step or is_left_to_a_later_run):
            return []
        behind = marts_behind(self.graph, self.context.instance, self.lab)
        return [mart for mart in behind if not self._has_a_step_of_its_own(mart.name)]

    def _assets_to_check(self, selected: list[Mart], behind: list[Mart]) -> set[str]:
        """A check on a table may read the marts too, so all those are evaluated whenever the built-in marts are."""
        assets = {check.asset_key.path[-1] for check in self.context.selected_asset_check_keys}
        assets.update(mart.name for mart in (*selected, *behind))
        if behind or any(mart.file.shipped for mart in selected):
            other_than_marts = self.graph.checks.by_asset.keys() - self.graph.deps.keys()
            assets.update(asset for asset in other_than_marts if not self._has_a_step_of_its_own(asset))
        return assets

    def _metadata(
        self, database: duckdb.DuckDBPyConnection, sizes: dict[str, int], mart: Mart, is_selected: bool
    ) -> Metadata | None:
        """Returns what the UI shows of a mart. A broken one gives None, or fails the step if the run selected it."""
        tables = self.graph.tables[mart.name]
        of_results = tables.difference(table.name for table in (*BOOKKEEPING, *self.lab.catalog.hook_tables))
        if mart.file.shipped and of_results and not any(sizes.get(name) for name in of_results):
            return {"dagster/row_count": 0}  # known without planning its query
        is_large = sum(sizes.get(name, 0) for name in tables) > _COUNTED_ROWS
        error = mart.error
        if not error and is_large and (self._is_ingest or not is_selected):
            return {"details": _LEFT_OUT}
        if not error:
            describe = partial(contents_metadata, database, mart.name, is_large or not mart.file.shipped)
            seconds = self.lab.settings().warehouse.query_seconds
            try:
                return describe() if mart.file.shipped else within(seconds, database, describe)
            except (duckdb.Error, TooSlow) as raised:
                error = str(raised)
        if is_selected:
            raise dg.Failure(f"{mart.file.path}: {error}", allow_retries=False)
        return None
