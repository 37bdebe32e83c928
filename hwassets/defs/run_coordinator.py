"""Starts a run at once where Dagster's queue has nothing to decide, so that the queue need not be polled often."""

import dagster as dg

from hwassets.defs import internals
from hwassets.defs.instance.job_runs import begin_cancelling_the_rest
from hwassets.defs.instance.run_claims import UNFINISHED, interrupt

_UNDER_WAY = [status for status in UNFINISHED if status != dg.DagsterRunStatus.NOT_STARTED]  # as the new run is


class PromptRunCoordinator(dg.QueuedRunCoordinator):
    """dagster.yaml names this class. A run waits in the queue only if another is under way, and never a sensor's."""

    def submit_run(self, context: dg.SubmitRunContext) -> dg.DagsterRun:
        instance = internals.instance_of(self)
        if internals.is_from_a_sensor(context) or not internals.has_runs(instance, dg.RunsFilter(statuses=_UNDER_WAY)):
            return internals.launch_now(instance, context)
        return super().submit_run(context)

    def cancel_run(self, run_id: str) -> bool:
        """Dagster itself can end only a run that its launcher started."""
        instance = internals.instance_of(self)
        run = instance.get_run_by_id(run_id)
        if run and not run.is_finished:
            begin_cancelling_the_rest(instance, run)
            if internals.is_in_process(run) and interrupt(instance, run):
                return True
        return super().cancel_run(run_id)
