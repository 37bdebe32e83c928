"""Jobs that build several assets, such as those that domains declare to take one config through them.

A job of assets cannot mix partition definitions. So each is one op that does what `hwassets materialize` does, with a
run of its own for each asset.
"""

from collections.abc import Callable, Mapping
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.events.run_log import RunLog
from hwassets.defs.instance.run_claims import OUR_RUN, claim_run
from hwassets.defs.launcher import Launcher
from hwassets.lab.building.plan import Request
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized
from hwassets.output.printing import counted
from hwassets.plugins import Job


class Tally(Reporter):
    def __init__(self) -> None:
        self.builds: list[Materialized] = []
        self.failures: list[str] = []

    def built(self, built: Materialized) -> None:
        self.builds.append(built)

    def failure(self, message: str) -> None:
        self.failures.append(message)


def named_jobs(deployment: Deployment) -> list[dg.JobDefinition]:
    assets = {asset.name: asset for asset in deployment.assets}
    return [
        _job(deployment, job, DynamicPartitions(assets[job.asset].scheme, deployment.names))
        for domain in deployment.catalog.domains
        for job in domain.jobs
    ]


def _job(deployment: Deployment, job: Job, partitions: DynamicPartitions) -> dg.JobDefinition:
    def work(context: dg.OpExecutionContext, launcher: Launcher, tally: Tally) -> None:
        if not context.has_partition_key:
            raise UsageError("Choose a partition in the launchpad.")
        is_scheduled = internals.SCHEDULE_TAG in context.run.tags  # by a team's own schedule
        request = Request(job.selection, config=context.partition_key, remeasure=is_scheduled, follows=job.asset)
        fresh = launcher.materialize(request)
        context.log.info(f"{counted(len(tally.builds), 'partition')} built, {fresh:,} up to date")

    return launching_job(deployment, job.name, job.description, work, partitions=partitions.definition())


def launching_job(
    deployment: Deployment,
    name: str,
    description: str,
    work: Callable[[dg.OpExecutionContext, Launcher, Tally], None],
    config: Mapping[str, dg.Field] | None = None,
    partitions: dg.PartitionsDefinition[Any] | None = None,
) -> dg.JobDefinition:
    """Returns a job of one op, which fails if any run that its work launches does. `step_config` gives it `config`."""
    name = deployment.names.scoped(name)

    @dg.op(name=f"{name}_assets", description=description, config_schema=config)
    def launch(context: dg.OpExecutionContext) -> None:
        claim_run(context.instance, context.run.run_id)
        lab, tally = Lab(deployment.root, deployment.catalog), Tally()
        reporter = RunLog(context.log, tally)
        try:
            with lab.in_dagster_run(context.run.run_id, reporter.notice), Launcher(lab, reporter) as launcher:
                work(context, launcher, tally)
        except HwassetsError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        if tally.failures:
            raise dg.Failure("\n".join(tally.failures), allow_retries=False)

    return dg.GraphDefinition(name, description=description, node_defs=[launch]).to_job(
        partitions_def=partitions, executor_def=dg.in_process_executor, run_tags=OUR_RUN
    )


def step_config(job: dg.JobDefinition, **values: str) -> dict[str, Any]:
    """Returns the config of a run of a `launching_job`."""
    return {"ops": {f"{job.name}_assets": {"config": values}}}
