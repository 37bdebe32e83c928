"""Keeps what Dagster shows of the marts and their checks in step with the warehouse.

Every publish changes the marts, whichever assets a run selected. So each run ends by logging an event for each mart
whose last one is of another revision of the warehouse, and by evaluating that mart's checks.
"""

from collections.abc import Collection, Iterator
from functools import cache, partial
from typing import Any

import dagster as dg
import duckdb

from hwassets.defs.checks import check_results
from hwassets.defs.events import provenance_tags
from hwassets.defs.metadata import contents_metadata, row_count
from hwassets.lab.lab import Lab
from hwassets.lab.marts import Mart, tables_behind
from hwassets.lab.provenance import worker_name
from hwassets.lab.publish import published, published_revision, wanted_revision

INGEST_JOB = "ingest"
MARTS_FOLLOW_TAG = ".dagster/hwassets_marts_follow"
"""On a run whose launcher will see to the marts afterwards, as the command line does once for all its runs."""
_REVISION = "warehouse revision"
_COUNTED_ROWS = 200_000


class MartEvents:
    def __init__(self, marts: list[Mart], deps: dict[str, set[str]]) -> None:
        """`deps` has the assets above each of the marts that is an asset."""
        self.marts, self.deps = [mart for mart in marts if mart.name in deps and mart.named], deps
        self._tables = tables_behind(marts)

    def are_behind(self, instance: dg.DagsterInstance, lab: Lab) -> bool:
        """Whether any shipped mart is. A lab's own may fail for ever."""
        return any(mart.file.shipped for mart in self._behind(instance, lab))

    def refresh(self, context: dg.AssetExecutionContext, lab: Lab, own: Collection[Mart] = ()) -> Iterator[Any]:
        """`own` are the marts of the calling step. Those that the run selected are materialized in any case."""
        selected = [mart for mart in own if dg.AssetKey(mart.name) in context.selected_asset_keys]
        # For a worker, the main host's sensor does this when it publishes.
        if worker_name() or (not own and (context.job_name == INGEST_JOB or MARTS_FOLLOW_TAG in context.run.tags)):
            return
        planned = context.selected_asset_check_keys if own else frozenset()
        in_run = context.job_def.asset_layer.selected_asset_keys if own else frozenset()
        with lab.lock("announce"):  # or an older revision's events could land after a newer one's
            behind = [mart for mart in self._behind(context.instance, lab) if dg.AssetKey(mart.name) not in in_run]
            checked = {key.asset_key.to_user_string() for key in planned}
            due = [mart for mart in self.marts if mart in selected or mart in behind or mart.name in checked]
            if not due:
                return
            with published(lab) as (database, _):
                revision, rows = published_revision(database), cache(partial(row_count, database))
                found = []
                for mart in due:
                    asked = mart in selected and context.job_name != INGEST_JOB
                    hurried = not asked and sum(map(rows, self._tables[mart.name])) > _COUNTED_ROWS
                    metadata = _metadata(database, mart, hurried, must_work=mart in selected)
                    found.append((mart, metadata, list(check_results(database, mart.name, planned))))
                of_sources = list(check_results(database, "sources")) if behind else []
            yield from of_sources
            for mart, metadata, checks in found:
                if mart in selected:
                    yield dg.MaterializeResult(asset_key=mart.name, metadata={**(metadata or {}), _REVISION: revision})
                elif mart in behind and metadata is not None:
                    tags = provenance_tags(context.instance, revision, mart.code_version, self.deps[mart.name])
                    yield dg.AssetMaterialization(mart.name, metadata=metadata | {_REVISION: revision}, tags=tags)
                yield from checks

    def _behind(self, instance: dg.DagsterInstance, lab: Lab) -> list[Mart]:
        shown, revision = {}, wanted_revision(lab)
        for record in instance.get_asset_records([dg.AssetKey(mart.name) for mart in self.marts]):
            entry = record.asset_entry.last_materialization
            if entry and (event := entry.asset_materialization) and _REVISION in event.metadata:
                shown[event.asset_key.to_user_string()] = event.metadata[_REVISION].value
        return [mart for mart in self.marts if shown.get(mart.name) != revision and not mart.error]


def _metadata(database: duckdb.DuckDBPyConnection, mart: Mart, hurried: bool, must_work: bool) -> dict[str, Any] | None:
    """None for a broken mart. That fails only a run that selected it."""
    error = mart.error
    try:
        if not error and hurried:
            return {"details": "Left out to keep the run quick. Materialize this asset to see them."}
        if not error:
            return contents_metadata(database, mart.name)
    except duckdb.Error as raised:
        error = str(raised)
    if must_work:
        raise dg.Failure(f"{mart.file.path}: {error}", allow_retries=False)
    return None
