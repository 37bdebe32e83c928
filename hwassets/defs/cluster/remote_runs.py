"""Runs that the command line sends to workers, and waits for."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.instance.run_claims import fail_dead_runs

_POLL_SECONDS = 0.5


def launch(
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    asset: str,
    key: str,
    run_config: Mapping[str, Any],
    tags: Mapping[str, str],
) -> str:
    run = internals.create_run(instance, job, dg.AssetKey(asset), key, run_config, tags)
    try:
        internals.launcher_of(instance).launch_run(internals.LaunchRunContext(run, None))
    except HwassetsError as error:
        internals.fail_run(instance, run, str(error))
    return run.run_id


def finished(instance: dg.DagsterInstance, run_ids: list[str]) -> Iterator[dg.DagsterRun]:
    """Yields each run as it ends. Ctrl-C cancels the rest, and so does the end of the job that waits."""
    waiting = list(run_ids)
    try:
        while waiting:
            fail_dead_runs(instance)
            for run in (record.dagster_run for record in instance.get_run_records(dg.RunsFilter(run_ids=waiting))):
                if run.is_finished:
                    waiting.remove(run.run_id)
                    yield run
            time.sleep(_POLL_SECONDS if waiting else 0)
    except (KeyboardInterrupt, dg.DagsterExecutionInterruptedError):
        for run_id in waiting:
            internals.launcher_of(instance).terminate(run_id)
        raise
