"""The inbox sensor. It launches the ingest job whenever that has anything to do."""

import json
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.base.readers import Catalog
from hwassets.defs.events import unannounced
from hwassets.defs.instance import fail_dead_runs
from hwassets.defs.mart_events import INGEST_JOB, MartEvents
from hwassets.defs.steps import Step
from hwassets.lab.inbox import Candidate, Finder
from hwassets.lab.lab import Lab
from hwassets.lab.publish import is_published
from hwassets.lab.reading import is_outdated, is_resting

_NAME = "inbox"
_RETRY_SECONDS = 60
_UNFINISHED = [getattr(dg.DagsterRunStatus, name) for name in ("QUEUED", "NOT_STARTED", "STARTING", "STARTED")]


def reason_to_ingest(instance: dg.DagsterInstance, lab: Lab, steps: list[Step], files: list[Candidate]) -> str | None:
    if files:
        return f"{files[0].name}{f' and {len(files) - 1:,} more are' if len(files) > 1 else ' is'} new or changed"
    if any(is_outdated(s, lab.catalog) and not is_resting(s) for s in lab.state().standing_sources()):
        return "a reader has a new version, or the host failed to read a file"
    if any(step.unwanted(lab) for step in steps):
        return "a config has left the settings"
    if not is_published(lab):
        return "the warehouse is behind the store, the settings or the marts"
    if any(step.family.missing(instance, step.cells(lab)) or unannounced(instance, lab, step) for step in steps):
        return "Dagster has not heard of every partition"
    return None


def inbox_sensor(root: Path, catalog: Catalog, steps: list[Step], marts: MartEvents) -> dg.SensorDefinition:
    @dg.sensor(
        name=_NAME,
        job_name=INGEST_JOB,
        minimum_interval_seconds=2,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Ingests new and changed files in the inbox and the watched folders, once they are quiet.",
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        instance = context.instance
        with suppress(HwassetsError):  # a broker that is down must not stop ingests
            fail_dead_runs(instance)
        if instance.get_run_ids(dg.RunsFilter(statuses=_UNFINISHED, tags={"dagster/sensor_name": _NAME}), limit=1):
            return dg.SkipReason("The last ingest is still running.")
        try:
            lab = Lab(root, catalog).create()
            finder = Finder(lab)
            quiet, busy = finder.settle(finder.unseen(), min(lab.settings().sensor.quiet_seconds, 30))
            reason = reason_to_ingest(instance, lab, steps, quiet)
            # A run that is under way sees to them itself.
            is_idle = not reason and not instance.get_run_ids(dg.RunsFilter(statuses=_UNFINISHED), limit=1)
            if is_idle and lab.state().head and marts.are_behind(instance, lab):
                reason = "the marts and checks are behind the warehouse"
        except HwassetsError as error:
            # A failed tick shows in the UI and on the daemon's terminal, and a skipped one in neither.
            context.log.error(message := f"Nothing is ingested until this is mended: {error}")
            raise dg.Failure(message) from None
        if reason is None:
            return dg.SkipReason(f"{busy[0].name} is still being written." if busy else "Nothing is new.")
        # The same work twice in a row means that the run failed: a full disk, say.
        work = fingerprint(reason, lab.state().head_id, [candidate.signature for candidate in quiet], lab.settings())
        last_work, last_time = json.loads(context.cursor) if context.cursor else (None, 0)
        if work == last_work and time.time() - last_time < _RETRY_SECONDS:
            return dg.SkipReason(f"The last ingest left this undone, and will be tried again in a minute: {reason}.")
        context.update_cursor(json.dumps([work, time.time()]))
        context.log.info(reason)
        # At INFO, the terminal would call each check that has nothing to judge a missing output.
        loggers = {"console": {"config": {"log_level": "WARNING"}}}
        return dg.RunRequest(run_config={"ops": {"sources": {"config": {"capture": []}}}, "loggers": loggers})

    return inbox
