"""The jobs that every lab has: those that domains declare to take one config through several assets, and `accept`."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from hwassets.base.errors import UsageError
from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage, stages_of
from hwassets.defs.names import ACCEPT_JOB
from hwassets.defs.staged_jobs import staged_job
from hwassets.lab.building.plan import Request
from hwassets.plugins import Job
from hwassets.regressions.acceptance import accept
from hwassets.regressions.sentences import sentence

FINDING_ID = dg.Field(str, description="The finding's id, in quotes, as the failed check or `hwassets check` gives it.")


def named_jobs(deployment: Deployment) -> list[dg.JobDefinition]:
    assets = {asset.name: asset for asset in deployment.assets}
    declared = [
        _declared_job(deployment, job, DynamicPartitions(assets[job.asset].scheme, deployment.names))
        for domain in deployment.catalog.domains
        for job in domain.jobs
    ]
    return [*declared, _accept_job(deployment)]


def _declared_job(deployment: Deployment, job: Job, partitions: DynamicPartitions) -> dg.JobDefinition:
    def plan(context: dg.OpExecutionContext, launcher: Launcher, _config: Mapping[str, Any]) -> list[Stage]:
        if not context.has_partition_key:
            raise UsageError("Choose a partition in the launchpad.")
        is_scheduled = internals.SCHEDULE_TAG in context.run.tags  # by a team's own schedule
        request = Request(job.selection, config=context.partition_key, remeasure=is_scheduled, follows=job.asset)
        return stages_of(launcher, request)

    return staged_job(deployment, job.name, job.description, plan, partitions=partitions.definition())


def _accept_job(deployment: Deployment) -> dg.JobDefinition:
    def plan(_context: dg.OpExecutionContext, launcher: Launcher, config: Mapping[str, Any]) -> list[Stage]:
        def accept_it() -> None:
            for finding in accept(launcher.lab, [config["id"].strip()], config["reason"]):
                launcher.reporter.notice(f"accepted {finding.change_id}: {sentence(finding)}")
            launcher.catch_up()

        return [Stage("accept", accept_it)]

    config = {"id": FINDING_ID, "reason": dg.Field(str, description="Why it may stay.")}
    description = "Accepts a change for the worse, so that it no longer fails the checks."
    return staged_job(deployment, ACCEPT_JOB, description, plan, config)
