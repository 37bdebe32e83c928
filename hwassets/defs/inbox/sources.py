"""The `sources` asset: it ingests, publishes, and tells Dagster of every partition that changed."""

from collections.abc import Iterator
from typing import Any

import dagster as dg
from pydantic import Field

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals, launchpad, names
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.metadata import table_metadata
from hwassets.host.lock import host_lock
from hwassets.lab.building.graph import asset_faults
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.extraction.outcomes import Outcome, refuse_set_aside
from hwassets.lab.intake.assertions import parse_assertions
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.capture import capture_profile, local_devices
from hwassets.lab.intake.corrections import drop
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.intake.launchpad_paths import ingest_path, require_ingestable
from hwassets.lab.lab import Lab
from hwassets.lab.storage.shared_tables import SOURCES
from hwassets.lab.warehouse.publish import publish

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
        values, about = internals.config_of(context), {}
        config = IngestConfig(**values)
        if not deployment.is_command_line:
            launchpad.refuse(launchpad.ingest_faults(lab, values))
        if context.selected_asset_keys:
            outcomes = _ingest(deployment, lab, reporter, config)
            about["files in this run"] = len(outcomes)
            about["refused in this run"] = sum(outcome.status == "refused" for outcome in outcomes)
        yield from deployment.end_step(context, lab, reporter, {names.SOURCES: about}, config.plots)
        for fault in asset_faults(deployment.assets).values():
            context.log.error(fault)

    return sources


def _ingest(deployment: Deployment, lab: Lab, reporter: Reporter, config: IngestConfig) -> list[Outcome]:
    asserted = parse_assertions(config.labels, config.device, config.run, config.measured_at, config.origin)
    finder = Finder(lab)
    candidates = _candidates(deployment, lab, reporter, config, finder) + _captured(deployment, lab, reporter, config)
    with host_lock(False, reporter.warning):
        outcomes = ingest(lab, candidates, asserted, lambda items: reporter.progress(items, "reading"))
        drop(lab, [built for asset in deployment.assets for built in asset.builds_to_prune(lab)])
        publish(lab)
        finder.mark_seen(candidates)
    refuse_set_aside(outcomes, lab.paths)
    reporter.ingested(outcomes)
    return outcomes


def _candidates(
    deployment: Deployment, lab: Lab, reporter: Reporter, config: IngestConfig, finder: Finder
) -> list[Candidate]:
    quiet_seconds = lab.settings().sensor.quiet_seconds
    if config.paths is None:
        quiet, busy = finder.settle(finder.unseen(), quiet_seconds)
        for candidate in busy:
            reporter.warning(f"{candidate.name} is still being written; it is left for later")
        return quiet
    paths = [ingest_path(lab, text) for text in config.paths]
    quiet, busy = finder.settle(finder.find(paths), quiet_seconds + _PATIENCE_SECONDS)
    if not deployment.is_command_line:  # a folder that is in reach may hold links that are not
        require_ingestable(lab, [file for found in quiet + busy for file in (found.path, *found.members)])
    for candidate in busy:
        fate = "it is left out" if candidate.members else "what it holds so far is read"
        reporter.warning(f"{candidate.name} is still being written; {fate}")
    return quiet + [candidate for candidate in busy if not candidate.members]


def _captured(deployment: Deployment, lab: Lab, reporter: Reporter, config: IngestConfig) -> list[Candidate]:
    candidates = []
    for device in local_devices(lab) if config.capture is None else config.capture:
        try:
            candidates.append(capture_profile(lab, device))
        except HwassetsError as error:
            if config.capture and not deployment.is_command_line:
                launchpad.refuse({"capture": str(error)})
            reporter.failure(f"no hardware profile for {device}: {error}")
    return candidates
