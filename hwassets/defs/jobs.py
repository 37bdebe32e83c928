"""The named jobs that domains declare, each of which takes one config through several assets.

A job of assets cannot mix partition definitions. So each is one op that does what `hwassets materialize` does, with a
run of its own for each asset.
"""

import dagster as dg

from hwassets.base.errors import HwassetsError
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


def named_jobs(deployment: Deployment) -> list[dg.JobDefinition]:
    assets = {asset.name: asset for asset in deployment.assets}
    return [
        _job(deployment, job, DynamicPartitions(assets[job.asset].scheme, deployment.names))
        for domain in deployment.catalog.domains
        for job in domain.jobs
    ]


def _job(deployment: Deployment, job: Job, partitions: DynamicPartitions) -> dg.JobDefinition:
    name = deployment.names.scoped(job.name)

    @dg.op(name=f"{name}_assets", description=job.description)
    def materialize(context: dg.OpExecutionContext) -> None:
        if not context.has_partition_key:
            raise dg.Failure("Choose a partition in the launchpad.", allow_retries=False)
        claim_run(context.instance, context.run.run_id)
        tally = _Tally()
        try:
            with Launcher(Lab(deployment.root, deployment.catalog), RunLog(context.log, tally)) as launcher:
                fresh = launcher.materialize(Request(job.selection, config=context.partition_key, follows=job.asset))
        except HwassetsError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        context.log.info(f"{counted(tally.builds, 'partition')} built, {fresh:,} up to date")
        if tally.failures:
            raise dg.Failure("\n".join(tally.failures), allow_retries=False)

    return dg.GraphDefinition(name, description=job.description, node_defs=[materialize]).to_job(
        partitions_def=partitions.definition(), executor_def=dg.in_process_executor, run_tags=OUR_RUN
    )


class _Tally(Reporter):
    def __init__(self) -> None:
        self.builds = 0
        self.failures: list[str] = []

    def built(self, built: Materialized) -> None:
        self.builds += 1

    def failure(self, message: str) -> None:
        self.failures.append(message)
