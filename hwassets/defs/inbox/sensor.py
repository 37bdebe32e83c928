"""The inbox sensor. It launches the ingest job whenever that has anything to do."""

import json
import math
import os
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint
from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.checks import AssetChecks, Outcomes
from hwassets.defs.events.idle_updates import update_when_idle
from hwassets.defs.events.step_end import views_behind
from hwassets.defs.instance.run_claims import UNFINISHED, fail_dead_runs, is_under_way
from hwassets.defs.names import INGEST_JOB, SIGNALS_VARIABLE, SOURCES
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import assets_of
from hwassets.lab.catalog.loading import load_catalog
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.watching import Watch
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import now
from hwassets.lab.storage.outdated import is_resting, sources_to_read_again
from hwassets.lab.warehouse.publish import is_published, published

_NAME = "inbox"
_RELOAD = "hwassets.toml has other suites or schedules now. Click Reload definitions in the UI, for them to count."
_RETRY_SECONDS = 60
_TICK_SECONDS = 40  # Dagster gives up on a tick after 60
_RECHECK_SECONDS = 15
_RUN_START_SECONDS = 1.8
_LONG_RUN_SECONDS = 60
_OUTCOME_SECONDS = 3600  # a check may ask for today's date


def reason_to_ingest(lab: Lab, assets: list[Asset], files: list[Candidate]) -> str | None:
    if files:
        return f"{files[0].name}{f' and {len(files) - 1:,} more are' if len(files) > 1 else ' is'} new or changed"
    if not all(map(is_resting, sources_to_read_again(lab.state(), lab.catalog))):
        return "a reader has a new version, or the host failed to read a file"
    if any(asset.builds_to_prune(lab) for asset in assets):
        return "a config has left the settings, or an asset was renamed"
    if not is_published(lab):
        return "the warehouse is behind the store, the settings, the plugins or the SQL"
    return None


def _may_wait() -> bool:
    signals = Path(os.environ.get(SIGNALS_VARIABLE, ""))
    return signals.is_file() and not signals.stat().st_size


def _is_about_to_publish(instance: dg.DagsterInstance, lab: Lab) -> bool:
    """Whether a run on this host has just stored a result, and is still going."""
    last = lab.state().last_build
    if not last or not last.dagster_run_id or last.worker or (now() - last.at).total_seconds() > _RETRY_SECONDS:
        return False
    return internals.has_runs(instance, dg.RunsFilter(run_ids=[last.dagster_run_id], statuses=UNFINISHED))


def _stated_definitions(lab: Lab) -> str:
    """Returns a hash of the settings that Dagster's assets, schedules and sensors are made from."""
    try:
        settings = lab.settings()
    except HwassetsError:
        return ""
    suites = [(name, suite.schedule, suite.bisect) for name, suite in settings.suites.items()]
    has_other_hosts = any(device.is_elsewhere for device in settings.devices.values())
    return fingerprint(suites, settings.schedules, settings.automation, has_other_hosts)


def inbox_sensor(deployment: Deployment) -> dg.SensorDefinition:
    """It loads the lab's plugins anew after a change, as the run that it launches will."""
    names, sensor = deployment.names, _Sensor(deployment)

    @dg.sensor(
        name=names.scoped(_NAME),
        job_name=names.scoped(INGEST_JOB),
        minimum_interval_seconds=2,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description="Ingests new and changed files in the inbox and the watched folders, once they are quiet.",
    )
    def inbox(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        try:
            return sensor.tick(context)
        except HwassetsError as error:
            # A failed tick shows in the UI and on the daemon's terminal, and a skipped one in neither.
            context.log.error(message := f"Nothing is ingested until this is mended: {error}")
            raise dg.Failure(message) from None

    return inbox


class _View:
    """The lab as it was when the sensor last looked. It serves until its watch sees a change."""

    def __init__(self, deployment: Deployment) -> None:
        self.lab = lab = Lab(deployment.root).create()
        self.assets = assets_of(lab)
        self.watch, self.finder = Watch(lab), Finder(lab)
        self.unseen = self.finder.unseen()
        self.made_at, self.is_shown = time.monotonic(), False
        self._outcomes: Outcomes = {}
        self._evaluated_at = -math.inf

    def outcomes(self, checks: AssetChecks) -> Outcomes:
        if time.monotonic() > self._evaluated_at + _OUTCOME_SECONDS and self.lab.state().head:
            with published(self.lab) as (database, _):
                self._outcomes = checks.evaluate(self.lab, database, checks.by_asset)
            self._evaluated_at = time.monotonic()
        return self._outcomes

    @cached_property
    def departed(self) -> list[str]:
        return self.finder.departed()


class _Sensor:
    def __init__(self, deployment: Deployment) -> None:
        self._deployment = deployment
        self._view: _View | None = None
        self._started_early: set[str] = set()
        self._definitions = _stated_definitions(Lab(deployment.root, deployment.catalog))

    def tick(self, context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        waits = _may_wait()
        end = time.monotonic() + _TICK_SECONDS * waits
        with suppress(HwassetsError):  # a broker that is down must not stop ingests
            fail_dead_runs(context.instance)
        while is_under_way(context.instance, {internals.SENSOR_TAG: self._deployment.names.scoped(_NAME)}):
            if time.monotonic() >= end or not _may_wait():
                return dg.SkipReason("The last ingest is still running.")
            time.sleep(0.5)
        if (view := self._view) and (
            view.unseen or view.watch.has_changed(thoroughly=not waits) or self._has_new_plugins(view)
        ):
            self._view = None
        while True:
            view = self._view = self._view or _View(self._deployment)
            self._warn_of_new_definitions(context, view.lab)
            answer = self._decide(context, view, waits)
            # Another run may be about to end, and leave plots to draw.
            until = 0 if view.unseen else end if view.is_shown else min(end, time.monotonic() + _RECHECK_SECONDS)
            if isinstance(answer, dg.RunRequest) or not view.watch.wait(until, _may_wait):
                return answer
            self._view = None

    def _warn_of_new_definitions(self, context: dg.SensorEvaluationContext, lab: Lab) -> None:
        """A schedule that was added would otherwise never run, and nothing would say so."""
        if (wanted := _stated_definitions(lab)) != self._definitions:
            self._definitions = wanted
            context.log.warning(_RELOAD)

    def _has_new_plugins(self, view: _View) -> bool:
        return load_catalog(view.lab.paths) is not view.lab.catalog

    def _decide(self, context: dg.SensorEvaluationContext, view: _View, waits: bool) -> dg.RunRequest | dg.SkipReason:
        deployment, instance, lab = self._deployment, context.instance, view.lab
        files, busy = self._ripe_files(view, waits)
        reason = reason_to_ingest(lab, view.assets, files)
        if reason and not files and _is_about_to_publish(instance, lab):
            return dg.SkipReason("A run is about to publish.")
        if not reason and view.departed:
            reason = f"{view.departed[0]}, which was refused, is gone"
        # A run that is under way sees to Dagster's state itself, but a training takes hours to come to that.
        is_alone = not internals.has_runs(instance, dg.RunsFilter(statuses=UNFINISHED))
        is_quiet = is_alone or time.monotonic() > view.made_at + _LONG_RUN_SECONDS
        if not reason and is_quiet and lab.state().head and self._has_views_to_show(instance, lab):
            reason = "the marts and checks are behind the warehouse"
        if reason is None:
            # The watch does not see all that can put a result out of date, such as a model's code.
            events = deployment.partition_events(instance, lab, view.assets)
            if is_quiet:
                view.is_shown = update_when_idle(events, view.outcomes(deployment.marts.checks), not view.is_shown)
            else:  # a config that was added can be launched at once
                with lab.lock("events"):
                    events.register()
            return dg.SkipReason(f"{busy[0].name} is still being written." if busy else "Nothing is new.")
        # The same work twice in a row means that the run failed: a full disk, say.
        work = fingerprint(
            reason,
            lab.state().head_id,
            [candidate.signature for candidate in files],
            lab.settings(),
            [p.code_hash for p in lab.catalog.plugins],
        )
        last_work, last_time = json.loads(context.cursor) if context.cursor else (None, 0)
        if work == last_work and time.time() - last_time < _RETRY_SECONDS:
            return dg.SkipReason(f"The last ingest left this undone, and will be tried again in a minute: {reason}.")
        context.update_cursor(json.dumps([work, time.time()]))
        context.log.info(reason)
        names = deployment.names
        run_config: dict[str, object] = {"ops": {names.scoped(SOURCES): {"config": {"capture": []}}}}
        if not names.prefix:  # another deployment may have other loggers
            # At INFO, the terminal would call each check that has nothing to judge a missing output.
            run_config["loggers"] = {"console": {"config": {"log_level": "WARNING"}}}
        return dg.RunRequest(run_config=run_config)

    def _has_views_to_show(self, instance: dg.DagsterInstance, lab: Lab) -> bool:
        """A lab's own mart may fail for ever, so it counts only if no run has tried it since it was wiped."""
        graph = self._deployment.marts
        behind = set(views_behind(graph, instance, lab))
        own = [graph.names.key(name) for name in behind & graph.users_marts]
        return bool(behind - graph.users_marts or (own and len(instance.get_asset_records(own)) < len(own)))

    def _ripe_files(self, view: _View, waits: bool) -> tuple[list[Candidate], list[Candidate]]:
        """Returns the files to start a run for, and those that are still changing.

        A run waits for quiet too, so it can start up during the last of that time. Each file gets one such try.
        """
        quiet_seconds, names = view.lab.settings().sensor.quiet_seconds, {one.name for one in view.unseen}
        early = _RUN_START_SECONDS if waits and not names <= self._started_early else 0
        files, busy = view.finder.settle(view.unseen, min(quiet_seconds, 15), early)
        self._started_early = names & self._started_early.union(one.name for one in files)
        return files, busy
