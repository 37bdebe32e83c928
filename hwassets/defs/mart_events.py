"""Keeps what Dagster shows of the marts and of all checks in step with the warehouse.

Every publish changes the marts, whichever assets a run selected. So each run ends by logging an event for each mart
whose last one is of another revision of the warehouse, and by evaluating the checks again.
"""

from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs import internals
from hwassets.defs.checks import AssetChecks
from hwassets.defs.events import Events
from hwassets.defs.metadata import contents_metadata
from hwassets.defs.names import INGEST_JOB, SOURCES, Names
from hwassets.defs.reporter import Reporter
from hwassets.lab.building.assets import Asset
from hwassets.lab.lab import Lab
from hwassets.lab.plugin_rules import LAB_ASSETS
from hwassets.lab.provenance import worker_name
from hwassets.lab.querying.checks import Check
from hwassets.lab.warehouse.devices import DEVICES
from hwassets.lab.warehouse.judging_tables import JUDGING_TABLES
from hwassets.lab.warehouse.limits import TooSlow, within
from hwassets.lab.warehouse.marts import Mart, tables_behind
from hwassets.lab.warehouse.publish import published, published_revision, wanted_revision
from hwassets.lab.warehouse.shared_tables import BOOKKEEPING

MARTS_FOLLOW_TAG = f"{internals.HIDDEN_TAG_PREFIX}hwassets_marts_follow"
"""On a run whose launcher will see to the marts afterwards, as the command line does once for all its runs."""
_REVISION = "warehouse revision"
_COUNTED_ROWS = 200_000
_SIZES = "SELECT table_name, estimated_size FROM duckdb_tables() WHERE schema_name = 'main'"
_LEFT_OUT = "Left out to keep the run quick. Materialize this asset to see them."


class MartEvents:
    def __init__(
        self, marts: list[Mart], assets: list[Asset], checks: list[Check], names: Names, reporter: Reporter
    ) -> None:
        taken = {name for asset in assets for name in (asset.name, *asset.deps)}.union(LAB_ASSETS)
        self.marts = [mart for mart in marts if mart.named and mart.name not in taken]
        """The marts that are assets."""
        self.asset_names = taken.union(mart.name for mart in self.marts)
        self.writers = {name: [name] for name in (DEVICES, *(mart.name for mart in self.marts))}
        """The assets that give each table or mart its rows."""
        for asset in assets:
            for table in asset.tables:
                self.writers.setdefault(table.name, []).append(asset.name)
        # Without `sources`, a mart would run first in the ingest job: its other inputs are not part of that job.
        self.deps = {
            m.name: {SOURCES}.union(*(self.writers.get(name, ()) for name in m.depends_on)) for m in self.marts
        }
        holders = {name: own[0] for name, own in self.writers.items()} | {asset.name: asset.name for asset in assets}
        self.checks = AssetChecks(checks, holders | {SOURCES: SOURCES}, names)
        self._names, self._tables, self._reporter = names, tables_behind(marts), reporter

    def are_behind(self, instance: dg.DagsterInstance, lab: Lab) -> bool:
        """Whether Dagster shows an older state of any shipped mart. A lab's own may fail for ever."""
        return any(mart.file.shipped for mart in self._behind(instance, lab))

    def refresh(
        self, context: dg.AssetExecutionContext, lab: Lab, own: Collection[Mart] = (), is_last: bool = False
    ) -> Iterator[Any]:
        """Ends a step: evaluates its checks, and brings the marts up to date unless a later step or run will.

        `own` are the marts of the calling step. Those that the run selected are materialized in any case.
        `is_last` says that no step for marts follows.
        """
        if worker_name():  # the main host's sensor does this when it publishes
            return
        key, is_ingest = self._names.key, context.job_name == self._names.scoped(INGEST_JOB)
        selected = [mart for mart in own if key(mart.name) in context.selected_asset_keys]
        planned = context.selected_asset_check_keys
        is_deferred = not own and ((is_ingest and not is_last) or MARTS_FOLLOW_TAG in context.run.tags)
        in_run = internals.assets_in_run(context) if own or is_last else set()
        with lab.lock("events"):  # or an older revision's events could land after a newer one's
            behind = (
                [] if is_deferred else [m for m in self._behind(context.instance, lab) if key(m.name) not in in_run]
            )
            due = [mart for mart in self.marts if mart in selected or mart in behind]
            checked = {check.asset_key.path[-1] for check in planned}.union(mart.name for mart in due)
            if behind or (selected and selected[0].file.shipped):
                checked.update(
                    name for name in self.checks.by_asset if name not in self.deps and key(name) not in in_run
                )
            if not checked:
                return
            with published(lab) as (database, _):
                revision, seconds = published_revision(database), lab.settings().warehouse.query_seconds
                sizes = dict(database.execute(_SIZES).fetchall())
                found: list[tuple[Mart, dict[str, Any] | None]] = []
                for mart in due:
                    read, is_asked = self._tables[mart.name], mart in selected
                    is_large = sum(sizes.get(name, 0) for name in read) > _COUNTED_ROWS
                    results_read = read.difference(table.name for table in (*BOOKKEEPING, *JUDGING_TABLES))
                    if mart.file.shipped and results_read and not any(sizes.get(name) for name in results_read):
                        found.append((mart, {"dagster/row_count": 0}))
                    elif is_large and (is_ingest or not is_asked) and not mart.error:
                        found.append((mart, {"details": _LEFT_OUT}))
                    else:
                        found.append((mart, _metadata(database, mart, seconds, is_large, must_work=is_asked)))
                results = [
                    one for name in sorted(checked) for one in self.checks.results(database, name, seconds, planned)
                ]
            events, latest = Events(context.instance, lab, self._names), dict[str, tuple[str | None, int]]()
            for mart, metadata in found:
                if mart in selected:
                    yield dg.MaterializeResult(
                        asset_key=key(mart.name), metadata={**(metadata or {}), _REVISION: revision}
                    )
                elif metadata is not None:
                    tags = events.unpartitioned_tags(revision, mart.code_version, self.deps[mart.name], latest)
                    yield dg.AssetMaterialization(key(mart.name), metadata=metadata | {_REVISION: revision}, tags=tags)
            yield from results
        if lab.settings().notify.command and any(mart.name == "regression_runs" for mart in due):
            from hwassets.regressions.notify import notify

            if failure := notify(lab):
                context.log.warning(failure)
                self._reporter.warning(failure)

    def _behind(self, instance: dg.DagsterInstance, lab: Lab) -> list[Mart]:
        shown, revision = {}, wanted_revision(lab)
        for record in instance.get_asset_records([self._names.key(mart.name) for mart in self.marts]):
            entry = record.asset_entry.last_materialization
            if entry and (event := entry.asset_materialization) and _REVISION in event.metadata:
                shown[event.asset_key.path[-1]] = event.metadata[_REVISION].value
        return [mart for mart in self.marts if shown.get(mart.name) != revision and not mart.error]


def _metadata(
    database: duckdb.DuckDBPyConnection, mart: Mart, seconds: float, is_large: bool, must_work: bool
) -> dict[str, Any] | None:
    """Returns what the UI shows of a mart, or None if it is broken."""
    error = mart.error
    try:
        if not error:
            work = partial(contents_metadata, database, mart.name, is_large or not mart.file.shipped)
            return work() if mart.file.shipped else within(seconds, database, work)
    except (duckdb.Error, TooSlow) as raised:
        error = str(raised)
    if must_work:
        raise dg.Failure(f"{mart.file.path}: {error}", allow_retries=False)
    return None
