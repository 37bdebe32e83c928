"""The `sources` asset: it ingests, publishes, and announces every cell that changed."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote_to_bytes

import dagster as dg
from pydantic import Field

from hwassets.base.errors import HwassetsError
from hwassets.base.host import host_lock
from hwassets.base.keys import fingerprint
from hwassets.defs.checks import check_results, check_specs
from hwassets.defs.cktile.capture import capture_profile
from hwassets.defs.events import announce, register_partitions, unannounced
from hwassets.defs.mart_events import MartEvents
from hwassets.defs.metadata import rows_value, table_metadata
from hwassets.defs.resources import Reporter
from hwassets.defs.steps import Step
from hwassets.lab.assertions import parse_assertions
from hwassets.lab.corrections import drop
from hwassets.lab.inbox import Candidate, Finder
from hwassets.lab.ingest import Outcome, ingest
from hwassets.lab.lab import Lab
from hwassets.lab.publish import publish, published
from hwassets.lab.shared_tables import SOURCES

_DETAILED_CELLS = 10
_DETAILED_ROWS = 2_000_000
_LOGGED_FILES = 50
_PATIENCE_SECONDS = 5


class IngestConfig(dg.Config):
    paths: list[str] | None = Field(
        default=None, description="Files or folders, or their file: URLs. By default, what is new in the inbox."
    )
    device: str | None = None
    run: str | None = None
    measured_at: str | None = None
    origin: str | None = None
    labels: list[str] = Field(default=[], description="Each as KEY=VALUE.")
    capture: list[str] | None = Field(
        default=None,
        description="Devices to run rocminfo for. By default, those with `rocminfo = true` in hwassets.toml.",
    )


def sources_asset(steps: list[Step]) -> dg.AssetsDefinition:
    @dg.asset(
        description=f"{SOURCES.description} Materialize it to take in what is new in the inbox.",
        group_name="lab",
        kinds={"duckdb"},
        metadata=table_metadata(SOURCES),
        check_specs=check_specs("sources"),
    )
    def sources(
        context: dg.AssetExecutionContext,
        config: IngestConfig,
        lab: dg.ResourceParam[Lab],
        reporter: dg.ResourceParam[Reporter],
        marts: dg.ResourceParam[MartEvents],
    ) -> Iterator[Any]:
        asserted = parse_assertions(config.device, config.run, config.measured_at, config.origin, config.labels)
        finder = Finder(lab)
        candidates = _candidates(context, reporter, finder, config, lab) + _captured(context, reporter, config, lab)
        with host_lock(False, lambda message: _warn(context, reporter, message)):
            outcomes = ingest(lab, candidates, asserted, lambda items: reporter.progress(items, "reading"))
            drop(lab, [built for step in steps for built in step.unwanted(lab)])
            publish(lab)
            finder.mark_seen(candidates)
            reporter.ingested(outcomes)
            _log(context, outcomes)
            yield from _announce_all(context.instance, lab, steps)
        with published(lab) as (database, state):
            newest = "SELECT path, status, device, n_rows, message FROM sources ORDER BY ingested_at DESC"
            standing = [(s.source_id, repr(s.assertions), repr(s.reading)) for s in state.standing_sources()]
            result: dg.MaterializeResult[None] = dg.MaterializeResult(
                data_version=dg.DataVersion(fingerprint(standing)),
                metadata={
                    "dagster/row_count": sum(not source.forgotten for source in state.sources.values()),
                    "files in this run": len(outcomes),
                    "refused in this run": sum(outcome.status == "refused" for outcome in outcomes),
                    "preview": rows_value(database.execute(newest)),
                },
            )
            checks = list(check_results(database, "sources", context.selected_asset_check_keys))
        yield from (result, *checks)
        yield from marts.refresh(context, lab)

    return sources


def _candidates(
    context: dg.AssetExecutionContext, reporter: Reporter, finder: Finder, config: IngestConfig, lab: Lab
) -> list[Candidate]:
    quiet_seconds = lab.settings().sensor.quiet_seconds
    if config.paths is None:
        quiet, busy = finder.settle(finder.unseen(), quiet_seconds)
        for candidate in busy:
            _warn(context, reporter, f"{candidate.name} is still being written; it is left for later")
        return quiet
    quiet, busy = finder.settle(finder.find(map(_path, config.paths)), quiet_seconds + _PATIENCE_SECONDS)
    for candidate in busy:
        fate = "it is left out" if candidate.members else "what it holds so far is read"
        _warn(context, reporter, f"{candidate.name} is still being written; {fate}")
    return quiet + [candidate for candidate in busy if not candidate.members]


def _path(text: str) -> Path:
    """A URL can carry a name that is not UTF-8 through Dagster's storage."""
    return Path(os.fsdecode(unquote_to_bytes(text.removeprefix("file://"))) if text.startswith("file:///") else text)


def _captured(context: dg.AssetExecutionContext, reporter: Reporter, config: IngestConfig, lab: Lab) -> list[Candidate]:
    local = [name for name, device in lab.settings().devices.items() if device.rocminfo]
    candidates = []
    for device in local if config.capture is None else config.capture:
        try:
            candidates.append(capture_profile(lab, device))
        except HwassetsError as error:
            context.log.error(f"no hardware profile for {device}: {error}")
            reporter.failure(f"no hardware profile for {device}: {error}")
    return candidates


def _warn(context: dg.AssetExecutionContext, reporter: Reporter, message: str) -> None:
    context.log.warning(message)
    reporter.warning(message)


def _log(context: dg.AssetExecutionContext, outcomes: list[Outcome]) -> None:
    """One entry for all the files, since each entry costs a write to Dagster's database."""
    noted = [f"{o.path}: {o.status}; {'; '.join(o.remarks)}" for o in outcomes if o.remarks and o.status != "known"]
    noted += [f"{o.path}: {'; '.join(o.warnings)}" for o in outcomes if o.warnings and o.status == "known"]
    context.log.info(f"{len(outcomes):,} files, {sum(outcome.rows for outcome in outcomes):,} rows")
    if noted:
        context.log.warning("\n".join(noted[:_LOGGED_FILES]))


def _announce_all(instance: dg.DagsterInstance, lab: Lab, steps: list[Step]) -> Iterator[dg.AssetMaterialization]:
    with lab.lock("announce"):  # or an older state's events could land after a newer one's
        register_partitions(instance, lab, steps)
        for step in steps:
            for index, built in enumerate(unannounced(instance, lab, step)):
                detailed = index < _DETAILED_CELLS and built.rows <= _DETAILED_ROWS
                yield from announce(instance, lab, step, built, detailed)
