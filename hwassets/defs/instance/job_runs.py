"""Ties the runs that a job's steps launch to the job's own run."""

from functools import lru_cache

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.instance.run_claims import RUNNING

_RUN_TAG, _STEP_TAG = (f"{internals.HIDDEN_TAG_PREFIX}hwassets_job_{part}" for part in ("run", "step"))


def tags_of_step(context: dg.OpExecutionContext) -> dict[str, str]:
    """Returns the tags for the runs that this step launches."""
    run_id = context.run.run_id
    launched_by = f"{context.job_name} {run_id[:8]}"
    return {internals.LAUNCHED_BY_TAG: launched_by, _RUN_TAG: run_id, _STEP_TAG: internals.step_of(context)}


@lru_cache(maxsize=1)  # once for each run
def link_to_its_job(instance: dg.DagsterInstance, run_id: str) -> None:
    """Puts a link on the pages of both runs. A team's own deployment has the job's run in another instance."""
    run = instance.get_run_by_id(run_id)
    if run and _RUN_TAG in run.tags and (job := instance.get_run_by_id(run.tags[_RUN_TAG])):
        step = run.tags[_STEP_TAG]
        internals.link_runs(instance, run, None, f"The step {step} of {job.job_name} launched this run.", job.run_id)
        internals.link_runs(instance, job, step, "This step launched a run.", run_id)


def begin_cancelling_the_rest(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """A job's run and those that it launches share a process, so they end together.

    Dagster calls a run Failed that is interrupted without this warning.
    """
    job_run = run.tags.get(_RUN_TAG, run.run_id) if internals.is_in_process(run) else run.run_id
    filters = dg.RunsFilter([job_run], statuses=RUNNING), dg.RunsFilter(tags={_RUN_TAG: job_run}, statuses=RUNNING)
    for record in (record for wanted in filters for record in instance.get_run_records(wanted)):
        if record.dagster_run.run_id != run.run_id:
            internals.begin_cancelling(instance, record.dagster_run)
