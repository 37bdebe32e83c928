"""Dagster's schedules for the suites that have one, and for [[schedules]]. A scheduled measurement always measures."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.instance.run_claims import is_under_way
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage, stages_of
from hwassets.defs.staged_jobs import job_config, staged_job
from hwassets.lab.building.plan import Request
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import covers
from hwassets.lab.storage.entries import now
from hwassets.suites.suite import asset_name

_DEVICE_TAG = "device"


@dataclass(frozen=True)
class Stated:
    cron: str
    selection: Sequence[str]
    devices: Sequence[str] = ()
    """Each has a run of its own, so that one's queue does not hold up the others."""

    def require_valid_cron(self) -> None:
        try:
            dg.ScheduleDefinition(name="trial", job_name="trial", cron_schedule=self.cron)
        except dg.DagsterInvalidDefinitionError:
            raise UsageError(f'hwassets.toml: {self.cron!r} is no time that cron knows, such as "0 2 * * *"') from None


def stated_schedules(lab: Lab) -> dict[str, Stated]:
    """Returns them by their names in Dagster."""
    settings, found = lab.settings(), {}
    for name, suite in settings.suites.items():
        if suite.schedule:
            found[f"scheduled_{asset_name(name)}"] = Stated(suite.schedule, [asset_name(name)], suite.devices or ())
    for number, schedule in enumerate(settings.schedules, 1):
        words = re.findall(r"[A-Za-z0-9]+", schedule.name or " ".join(schedule.select))
        name = "_".join(["scheduled", *words])[:80]
        found[f"{name}_{number}" if name in found else name] = Stated(schedule.cron, schedule.select)
    return found


def schedule_definitions(lab: Lab, deployment: Deployment) -> dg.Definitions:
    from tzlocal import get_localzone_name

    jobs, schedules = [], []
    for name, stated in stated_schedules(lab).items():
        stated.require_valid_cron()
        zone = lab.settings().automation.timezone or get_localzone_name() or "UTC"  # as a crontab has it
        jobs.append(job := _job(deployment, name, stated))
        schedules.append(_schedule(deployment, name, stated, job, zone))
    return dg.Definitions(jobs=jobs, schedules=schedules)


def _job(deployment: Deployment, name: str, stated: Stated) -> dg.JobDefinition:
    def plan(context: dg.OpExecutionContext, launcher: Launcher, config: Mapping[str, Any]) -> list[Stage]:
        device, start = config.get("device"), now()
        *builds, last = stages_of(launcher, Request(stated.selection, device, remeasure=True))
        selected = launcher.selections.named(stated.selection)
        measuring = [asset.name for asset in launcher.assets if asset.measures and asset.name in selected]

        def finish() -> None:
            last.run()
            if measuring and not context.run.parent_run_id:  # one that is executed again may leave out the measuring
                _require_results(launcher.lab, measuring, device, start)

        return [*builds, Stage(last.name, finish)]

    device = dg.Field(str, is_required=False, description="By default, all.")
    description = f"Builds {', '.join(stated.selection)}, and measures again whatever of that is a measurement."
    return staged_job(deployment, name, description, plan, {"device": device})


def _require_results(lab: Lab, assets: list[str], device: str | None, since: datetime) -> None:
    builds = (built for name in assets for built in lab.state().partitions(name).values())
    made = [built for built in builds if built.at >= since and covers(device, None, built.partition)]
    if not any(built.rows for built in made):
        cause = next(
            (built.note for built in made if built.note), "there is nothing to measure yet, or its step failed"
        )
        raise HwassetsError(f"Nothing of {', '.join(sorted(assets))} was measured: {cause}")


def _schedule(
    deployment: Deployment, name: str, stated: Stated, job: dg.JobDefinition, zone: str
) -> dg.ScheduleDefinition:
    @dg.schedule(
        stated.cron,
        name=job.name,
        job=job,
        execution_timezone=zone,
        default_status=dg.DefaultScheduleStatus.RUNNING,
        description=job.description,
    )
    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        if not (today := stated_schedules(Lab(deployment.root, deployment.catalog)).get(name)):
            return dg.SkipReason("It is no longer in hwassets.toml.")
        requests = [
            dg.RunRequest(device, job_config(job, device=device), {_DEVICE_TAG: device}) for device in today.devices
        ] or [dg.RunRequest()]
        own = {internals.SCHEDULE_TAG: job.name}
        free = [request for request in requests if not is_under_way(context.instance, {**own, **request.tags})]
        return free or dg.SkipReason("Its last run is still going.")

    return tick
