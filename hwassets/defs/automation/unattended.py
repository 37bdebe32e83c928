"""The sensor that finds a job on another host again, after the process that waited for it was killed."""

from functools import partial

import dagster as dg

from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.automation.sensors import first_untried, lab_sensor
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage
from hwassets.defs.staged_jobs import staged_job
from hwassets.lab.building.graph import assets_of
from hwassets.lab.building.jobs import JobRecord, unattended_jobs
from hwassets.lab.lab import Lab
from hwassets.suites.asset import SuiteAsset
from hwassets.suites.storing import Order


def unattended_definitions(deployment: Deployment) -> dg.Definitions:
    def plan(_context: dg.OpExecutionContext, launcher: Launcher, _config: object) -> list[Stage]:
        records = _of_known_assets(launcher.lab)
        stages = [Stage(record.asset, partial(_collect, launcher, record)) for record in records]
        return [*stages, Stage("marts_and_checks", launcher.catch_up)]

    description = "Waits for the jobs on other hosts whose own run was killed, and stores their results."
    job = staged_job(deployment, "collect_jobs", description, plan)

    def tick(context: dg.SensorEvaluationContext, lab: Lab) -> dg.RunRequest | dg.SkipReason:
        return first_untried(context, {record.name: {} for record in _of_known_assets(lab)})

    return dg.Definitions(jobs=[job], sensors=[lab_sensor(deployment, job, tick)])


def _collect(launcher: Launcher, record: JobRecord) -> None:
    asset = launcher.asset(record.asset)
    if isinstance(asset, SuiteAsset):
        asset.commit = Order.from_text(record.work).commit
    launcher.build(asset, {record.partition: f"{record.title} was left"}, force=False)


def _of_known_assets(lab: Lab) -> list[JobRecord]:
    records = unattended_jobs(lab)
    assets = {asset.name: asset for asset in assets_of(lab)} if records else {}
    return [one for one in records if one.asset in assets and one.partition in assets[one.asset].partitions(lab)]
