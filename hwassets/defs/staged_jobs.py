"""A job whose work is a list of stages. Its first step makes the list, and each stage is a step after that.

A job of assets cannot mix partition definitions, so each stage launches runs of its own, as the command line does.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.step_log import StepLog
from hwassets.defs.instance.job_runs import tags_of_step
from hwassets.defs.instance.run_claims import OUR_RUN, claim_run
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage
from hwassets.lab.lab import Lab

Plan = Callable[[dg.OpExecutionContext, Launcher, Mapping[str, Any]], list[Stage]]
"""It is given the job's config. What it does before it returns is the work of the first step."""


class _JobRun:
    """What the steps of one run share."""

    def __init__(self, deployment: Deployment, name: str, plan: Plan, opened: ExitStack) -> None:
        self._deployment, self._name, self._plan, self._opened = deployment, name, plan, opened
        self._log = StepLog()
        self._launcher: Launcher | None = None
        self._stages: dict[str, Stage] | None = None

    def stages(self, context: dg.OpExecutionContext) -> dict[str, Stage]:
        """Returns them by the keys of their steps. A run that is executed again may not have the first step."""
        if self._launcher is None:
            lab = Lab(self._deployment.root, self._deployment.catalog)
            claim_run(context.instance, context.run.run_id)
            self._opened.enter_context(lab.in_dagster_run(context.run.run_id, self._log.notice))
            self._launcher = self._opened.enter_context(Launcher(lab, self._log))
        self._launcher.run_tags |= tags_of_step(context)
        if self._stages is None:
            steps: Any = context.run.run_config.get("ops") or {}
            stages = self._plan(context, self._launcher, (steps.get(self._name) or {}).get("config") or {})
            self._stages = {f"{number:02}_{stage.name}": stage for number, stage in enumerate(stages, 1)}
        return self._stages

    def run_stage(self, context: dg.OpExecutionContext) -> None:
        stages, key = self.stages(context), str(context.get_mapping_key())
        if key not in stages:
            raise HwassetsError("The job has other steps now; launch it anew.")
        stages[key].run()
        if key == list(stages)[-1]:
            self._opened.close()  # the launcher then reports the plugins that failed

    @contextmanager
    def step(self, context: dg.OpExecutionContext) -> Iterator[StepLog]:
        """Fails the step if anything in the block reported a failure."""
        log = self._log.start(context)
        try:
            yield log
        except HwassetsError as error:
            log.failures.append(str(error))
        if log.failures:
            raise dg.Failure("\n".join(log.failures), log.metadata(), allow_retries=False)


def staged_job(
    deployment: Deployment,
    name: str,
    description: str,
    plan: Plan,
    config: Mapping[str, dg.Field] | None = None,
    partitions: dg.PartitionsDefinition[Any] | None = None,
) -> dg.JobDefinition:
    """`job_config` gives a run its `config`."""
    name = deployment.names.scoped(name)
    resource = deployment.names.scoped("job_run")

    @dg.resource
    def job_run() -> Iterator[_JobRun]:
        with ExitStack() as opened:
            yield _JobRun(deployment, name, plan, opened)

    common: dict[str, Any] = {"required_resource_keys": {resource}, "description": description}

    @dg.op(name=f"{name}_plan", config_schema=config, out=dg.DynamicOut(dg.Nothing), **common)
    def first(context: dg.OpExecutionContext) -> Iterator[dg.DynamicOutput[None]]:
        run: _JobRun = getattr(context.resources, resource)
        with run.step(context):
            keys = list(run.stages(context))
        yield from (dg.DynamicOutput(None, key) for key in keys)

    @dg.op(name=f"{name}_step", ins={"plan": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), **common)
    def each(context: dg.OpExecutionContext) -> dg.Output[None]:
        run: _JobRun = getattr(context.resources, resource)
        with run.step(context) as log:
            run.run_stage(context)
        context.log.info(log.outcome)
        return dg.Output(None, metadata=log.metadata())

    @dg.graph(name=name, description=description)
    def graph() -> None:
        first.alias(name)().map(each.alias("step"))

    return graph.to_job(
        resource_defs={resource: job_run},
        partitions_def=partitions,
        executor_def=dg.in_process_executor,
        run_tags=OUR_RUN,
    )


def job_config(job: dg.JobDefinition, **values: str) -> dict[str, Any]:
    """Returns the config of a run of a `staged_job`."""
    return {"ops": {job.name: {"config": values}}}
