"""Starts a run at once where Dagster's queue has nothing to decide, so that the queue need not be polled often."""

import dagster as dg

from hwassets.defs import internals

_UNDER_WAY = [getattr(dg.DagsterRunStatus, name) for name in ("QUEUED", "STARTING", "STARTED", "CANCELING")]


class PromptRunCoordinator(dg.QueuedRunCoordinator):
    """dagster.yaml names this class. A run waits in the queue only if another is under way, and never a sensor's."""

    def submit_run(self, context: dg.SubmitRunContext) -> dg.DagsterRun:
        instance = internals.instance_of(self)
        if internals.is_from_a_sensor(context) or not internals.has_runs(instance, dg.RunsFilter(statuses=_UNDER_WAY)):
            return internals.launch_now(instance, context)
        return super().submit_run(context)
