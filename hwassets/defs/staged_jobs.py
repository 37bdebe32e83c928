"""A job whose work is a list of stages. Its first step makes the list, and each stage is a step after that.

A job of assets cannot mix partition definitions, so each stage launches runs of its own, as the command line does.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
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
        self._earlier_failures: list[str] = []

    def _stages_of(self, context: dg.OpExecutionContext) -> dict[str, Stage]:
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

    def first_step(self, context: dg.OpExecutionContext) -> list[str]:
        """Returns the keys of the others. What it reports as failed, such as one suite's fetch, does not stop them."""
        self._log.start(context)
        try:
            keys = list(self._stages_of(context))
        except HwassetsError as error:
            raise dg.Failure(str(error), allow_retries=False) from None
        self._earlier_failures = self._log.failures
        return keys

    def step(self, context: dg.OpExecutionContext) -> dict[str, Any]:
        """Returns its metadata. The last step fails with any other, so that Re-execute judges the results again."""
        log, key = self._log.start(context), str(context.get_mapping_key())
        try:
            if key not in (stages := self._stages_of(context)):
                raise HwassetsError("The job has other steps now; launch it anew.")
            stages[key].run()
        except HwassetsError as error:
            log.failures.append(str(error))
        if key == next(reversed(self._stages or [key])):
            self._opened.close()  # the launcher then reports the plugins that failed
            log.failures += self._earlier_failures
        if log.failures:
            self._earlier_failures.append(f"The step {key} failed.")
            raise dg.Failure("\n".join(log.failures), log.metadata(), allow_retries=False)
        context.log.info(log.outcome)
        return log.metadata()


class _NoValues(dg.IOManager):
    """The steps hand each other nothing. Dagster would not execute one again if its values were in memory."""

    def handle_output(self, context: dg.OutputContext, obj: object) -> None:
        pass

    def load_input(self, context: dg.InputContext) -> None:
        pass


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
        yield from (dg.DynamicOutput(None, key) for key in run.first_step(context))

    @dg.op(name=f"{name}_step", ins={"plan": dg.In(dg.Nothing)}, out=dg.Out(dg.Nothing), **common)
    def each(context: dg.OpExecutionContext) -> dg.Output[None]:
        run: _JobRun = getattr(context.resources, resource)
        return dg.Output(None, metadata=run.step(context))

    @dg.graph(name=name, description=description)
    def graph() -> None:
        first.alias(name)().map(each.alias("step"))

    return graph.to_job(
        resource_defs={resource: job_run, "io_manager": _NoValues()},
        partitions_def=partitions,
        executor_def=dg.in_process_executor,
        run_tags=OUR_RUN,
    )


def job_config(job: dg.JobDefinition, **values: str) -> dict[str, Any]:
    """Returns the config of a run of a `staged_job`."""
    return {"ops": {job.name: {"config": values}}}
