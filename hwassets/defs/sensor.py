"""The inbox sensor. It launches the ingest job whenever that has anything to do."""

import json
import time
from contextlib import suppress

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.defs import internals
from hwassets.defs.deployment import Deployment
from hwassets.defs.events import Events
from hwassets.defs.names import INGEST_JOB, SOURCES
from hwassets.defs.run_claims import fail_dead_runs
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import assets_of
from hwassets.lab.intake.inbox import Candidate, Finder
from hwassets.lab.intake.reading import is_outdated, is_resting
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import is_published

_NAME = "inbox"
_RETRY_SECONDS = 60
_UNFINISHED = [getattr(dg.DagsterRunStatus, name) for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def reason_to_ingest(events: Events, assets: list[Asset], files: list[Candidate]) -> str | None:
    lab = events.lab
    if files:
        return f"{files[0].name}{f' and {len(files) - 1:,} more are' if len(files) > 1 else ' is'} new or changed"
    if any(is_outdated(s, lab.catalog) and not is_resting(s) for s in lab.state().standing_sources()):
        return "a reader has a new version, or the host failed to read a file"
    if any(asset.builds_to_prune(lab) for asset in assets):
        return "a config has left the settings, or an asset was renamed"
    if not is_published(lab):
        return "the warehouse is behind the store, the settings, the plugins or the SQL"
    if any(map(events.is_behind, assets)):
        return "Dagster has not heard of every partition"
    return None


def inbox_sensor(deployment: Deployment, follows_plugins: bool) -> dg.SensorDefinition:
    """With `follows_plugins`, each tick loads the lab's plugins as they are then, as the run that it launches will."""
    names = deployment.names

    @dg.sensor(
        name=names.scoped(_NAME),
        job_name=names.scoped(INGEST_JOB),
        minimum_interval_seconds=2,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Ingests new and changed files in the inbox and the watched folders, once they are quiet.",
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        instance = context.instance
        with suppress(HwassetsError):  # a broker that is down must not stop ingests
            fail_dead_runs(instance)
        if internals.has_runs(
            instance, dg.RunsFilter(statuses=_UNFINISHED, tags={internals.SENSOR_TAG: names.scoped(_NAME)})
        ):
            return dg.SkipReason("The last ingest is still running.")
        try:
            lab = Lab(deployment.root, None if follows_plugins else deployment.catalog).create()
            assets = deployment.assets if lab.catalog is deployment.catalog else assets_of(lab.catalog)
            finder = Finder(lab)
            quiet, busy = finder.settle(finder.unseen(), min(lab.settings().sensor.quiet_seconds, 30))
            reason = reason_to_ingest(deployment.events(instance, lab), assets, quiet)
            # A run that is under way sees to them itself.
            is_idle = not reason and not internals.has_runs(instance, dg.RunsFilter(statuses=_UNFINISHED))
            if is_idle and lab.state().head and deployment.marts.are_behind(instance, lab):
                reason = "the marts and checks are behind the warehouse"
        except HwassetsError as error:
            # A failed tick shows in the UI and on the daemon's terminal, and a skipped one in neither.
            context.log.error(message := f"Nothing is ingested until this is mended: {error}")
            raise dg.Failure(message) from None
        if reason is None:
            return dg.SkipReason(f"{busy[0].name} is still being written." if busy else "Nothing is new.")
        # The same work twice in a row means that the run failed: a full disk, say.
        work = fingerprint(
            reason,
            lab.state().head_id,
            [candidate.signature for candidate in quiet],
            lab.settings(),
            [p.code_hash for p in lab.catalog.plugins],
        )
        last_work, last_time = json.loads(context.cursor) if context.cursor else (None, 0)
        if work == last_work and time.time() - last_time < _RETRY_SECONDS:
            return dg.SkipReason(f"The last ingest left this undone, and will be tried again in a minute: {reason}.")
        context.update_cursor(json.dumps([work, time.time()]))
        context.log.info(reason)
        run_config: dict[str, object] = {"ops": {names.scoped(SOURCES): {"config": {"capture": []}}}}
        if not names.prefix:  # another deployment may have other loggers
            # At INFO, the terminal would call each check that has nothing to judge a missing output.
            run_config["loggers"] = {"console": {"config": {"log_level": "WARNING"}}}
        return dg.RunRequest(run_config=run_config)

    return inbox
