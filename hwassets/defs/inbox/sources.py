"""The `sources` asset: it ingests, publishes, and tells Dagster of every partition that changed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import dagster as dg
from duckdb import DuckDBPyConnection
from pydantic import Field

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.defs import internals, names
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.mart_events import StepEnd
from hwassets.defs.events.metadata import DETAILED_PARTITIONS, DETAILED_ROWS, table_metadata, table_value
from hwassets.defs.events.partition_events import MOST_IN_A_RUN, Events
from hwassets.defs.events.previews import preview_rows
from hwassets.host.lock import host_lock
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import asset_faults
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.extraction.outcomes import Outcome, refuse_set_aside
from hwassets.lab.intake.assertions import parse_assertions
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.capture import capture_profile, local_devices
from hwassets.lab.intake.corrections import drop
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.intake.launchpad_paths import require_in_reach
from hwassets.lab.lab import Lab
from hwassets.lab.storage.shared_tables import SOURCES
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.publish import publish, published

_PATIENCE_SECONDS = 5


class IngestConfig(dg.Config):
    paths: list[str] | None = Field(
        default=None,
        description="Files or folders in the inbox or a watched folder, such as inbox/gpu. By default, what is new.",
    )
    device: str | None = None
    run: str | None = None
    measured_at: str | None = None
    origin: str | None = None
    labels: list[str] = Field(default=[], description="Each as KEY=VALUE.")
    capture: list[str] | None = Field(
        default=None,
        description="Devices to read this host's hardware profile for. By default, as in hwassets.toml.",
    )
    plots: bool = Field(default=True, description="Draw the plots of the partitions that changed.")


def sources_asset(deployment: Deployment) -> dg.AssetsDefinition:
    description = f"{SOURCES.description} Materialize it to take in what is new in the inbox."
    spec = deployment.spec(
        names.SOURCES, "lab", description=description, kinds={"duckdb"}, metadata=table_metadata(SOURCES)
    )

    @deployment.step(names.SOURCES, [spec], config_schema=internals.literal_schema(IngestConfig))
    def sources(context: dg.AssetExecutionContext, lab: Lab, reporter: Reporter) -> Iterator[Any]:
        config = IngestConfig(**internals.config_of(context))
        outcomes = _ingest(deployment, lab, reporter, config) if context.selected_asset_keys else None
        with published(lab) as (database, _):
            if outcomes is not None:
                events = deployment.events(context.instance, lab)
                yield from _missing_events(events, deployment.assets, config.plots, reporter)
                for fault in asset_faults(deployment.assets).values():
                    context.log.error(fault)
                yield _result(spec.key, database, lab.state(), outcomes)
            yield from StepEnd(deployment.marts, context, lab, reporter).events()

    return sources


def _ingest(deployment: Deployment, lab: Lab, reporter: Reporter, config: IngestConfig) -> list[Outcome]:
    asserted = parse_assertions(config.labels, config.device, config.run, config.measured_at, config.origin)
    finder = Finder(lab)
    candidates = _candidates(deployment, lab, reporter, config, finder) + _captured(lab, reporter, config)
    with host_lock(False, reporter.warning):
        outcomes = ingest(lab, candidates, asserted, lambda items: reporter.progress(items, "reading"))
        drop(lab, [built for asset in deployment.assets for built in asset.builds_to_prune(lab)])
        publish(lab)
        finder.mark_seen(candidates)
    refuse_set_aside(outcomes, lab.paths)
    reporter.ingested(outcomes)
    return outcomes


def _result(
    key: dg.AssetKey, database: DuckDBPyConnection, state: State, outcomes: list[Outcome]
) -> dg.MaterializeResult[Any]:
    metadata: dict[str, Any] = {
        "dagster/row_count": len(state.ids_where(lambda traits: not traits.is_forgotten)),
        "files in this run": len(outcomes),
        "refused in this run": sum(outcome.status == "refused" for outcome in outcomes),
        "preview": table_value(preview_rows(database, SOURCES.name)),
    }
    version = dg.DataVersion(fingerprint(state.last_change_of_sources))
    return dg.MaterializeResult(asset_key=key, data_version=version, metadata=metadata)


def _candidates(
    deployment: Deployment, lab: Lab, reporter: Reporter, config: IngestConfig, finder: Finder
) -> list[Candidate]:
    quiet_seconds = lab.settings().sensor.quiet_seconds
    if config.paths is None:
        quiet, busy = finder.settle(finder.unseen(), quiet_seconds)
        for candidate in busy:
            reporter.warning(f"{candidate.name} is still being written; it is left for later")
        return quiet
    paths = [finder.locate(lab.paths.named(_path(text))) for text in config.paths]
    _require_allowed(deployment, lab, paths)
    quiet, busy = finder.settle(finder.find(paths), quiet_seconds + _PATIENCE_SECONDS)
    # A folder that is in reach may hold links that are not.
    _require_allowed(deployment, lab, [file for found in quiet + busy for file in (found.path, *found.members)])
    for candidate in busy:
        fate = "it is left out" if candidate.members else "what it holds so far is read"
        reporter.warning(f"{candidate.name} is still being written; {fate}")
    return quiet + [candidate for candidate in busy if not candidate.members]


def _require_allowed(deployment: Deployment, lab: Lab, paths: list[Path]) -> None:
    if not deployment.is_command_line:
        require_in_reach(lab, paths, "to read it, run `hwassets ingest PATH`")


def _path(text: str) -> Path:
    """Reads a path or a file: URL. Only a URL can carry a name that is not UTF-8 through Dagster's storage."""
    return Path(os.fsdecode(unquote_to_bytes(text.removeprefix("file://"))) if text.startswith("file:///") else text)


def _captured(lab: Lab, reporter: Reporter, config: IngestConfig) -> list[Candidate]:
    candidates = []
    for device in local_devices(lab) if config.capture is None else config.capture:
        try:
            candidates.append(capture_profile(lab, device))
        except HwassetsError as error:
            reporter.failure(f"no hardware profile for {device}: {error}")
    return candidates


def _missing_events(
    events: Events, assets: list[Asset], plots: bool, reporter: Reporter
) -> Iterator[dg.AssetMaterialization]:
    with events.lab.lock("events"):  # or an older state's events could land after a newer one's
        events.register_partitions(assets)
        for asset in assets:
            due = missing = events.builds_without_event(asset)
            if len(missing) > MOST_IN_A_RUN:
                due = [built for built in missing if built.dagster_run_id == events.lab.dagster_run_id][:MOST_IN_A_RUN]
            if due and (left := len(missing) - len(due)):
                reporter.notice(
                    f"`hwassets up` will bring {left:,} more partitions of {asset.name} into the UI; SQL has all"
                )
            for index, built in enumerate(due):
                detailed = index < DETAILED_PARTITIONS and built.rows <= DETAILED_ROWS
                yield from events.emit_materializations(asset, built, detailed, plots=plots)
