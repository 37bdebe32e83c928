"""The named jobs that domains declare, each of which takes one config through several assets.

A job of assets cannot mix partition definitions. So each is one op that does what `hwassets materialize` does, with a
run of its own for each asset.
"""

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.base.printing import counted
from hwassets.defs.deployment import Deployment
from hwassets.defs.dynamic_partitions import DynamicPartitions
from hwassets.defs.reporter import Reporter
from hwassets.defs.run_claims import OUR_RUN, claim_run
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Materialized, Partition
from hwassets.plugins import Job


def named_jobs(deployment: Deployment) -> list[dg.JobDefinition]:
    assets = {asset.name: asset for asset in deployment.assets}
    return [
        _job(deployment, job, DynamicPartitions(assets[job.asset].scheme, deployment.names))
        for domain in deployment.catalog.domains
        for job in domain.jobs
        if job.asset in assets
    ]


def _job(deployment: Deployment, job: Job, partitions: DynamicPartitions) -> dg.JobDefinition:
    name = deployment.names.scoped(job.name)

    @dg.op(name=f"{name}_assets", description=job.description)
    def materialize(context: dg.OpExecutionContext) -> None:
        from hwassets.defs.launcher import Launcher, Request  # it needs these definitions

        if not context.has_partition_key:
            raise dg.Failure("Choose a partition in the launchpad.", allow_retries=False)
        claim_run(context.instance, context.run.run_id)
        log = _RunLog(context)
        try:
            with Launcher(Lab(deployment.root, deployment.catalog), log, deployment.assets) as launcher:
                fresh = launcher.materialize(Request(job.selection, config=context.partition_key, follows=job.asset))
        except HwassetsError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        context.log.info(f"{counted(log.builds, 'partition')} built, {fresh:,} up to date")
        if log.failures:
            raise dg.Failure("\n".join(log.failures), allow_retries=False)

    return dg.GraphDefinition(name, description=job.description, node_defs=[materialize]).to_job(
        partitions_def=partitions.definition(), executor_def=dg.in_process_executor, run_tags=OUR_RUN
    )


class _RunLog(Reporter):
    def __init__(self, context: dg.OpExecutionContext) -> None:
        self._log, self.builds = context.log, 0
        self.failures: list[str] = []

    def building(self, asset: str, partition: Partition, reason: str) -> None:
        self._log.info(f"building {asset} [{partition}]: {reason}")

    def built(self, built: Materialized) -> None:
        self.builds += 1
        if built.note:
            self._log.info(f"{built.asset} [{built.partition}]: {built.note}")

    def notice(self, message: str) -> None:
        self._log.info(message)

    def warning(self, message: str) -> None:
        self._log.warning(message)

    def failure(self, message: str) -> None:
        self.failures.append(message)
        self._log.error(message)
