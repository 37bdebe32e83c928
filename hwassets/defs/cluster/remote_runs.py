"""Runs that the command line sends to workers, and waits for."""

import sys
import time
from collections.abc import Iterator, Mapping
from typing import Any

import dagster as dg
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.launcher import LaunchRunContext
from dagster._core.origin import JobPythonOrigin, RepositoryPythonOrigin

from hwassets.base.errors import HwassetsError
from hwassets.defs.instance import fail_dead_runs

_POLL_SECONDS = 0.5


def launch(
    instance: dg.DagsterInstance, job: dg.JobDefinition, asset: str, key: Any, run_config: Mapping[str, Any]
) -> str:
    selection = frozenset({dg.AssetKey(asset)})
    code = RepositoryPythonOrigin(sys.executable, ModuleCodePointer("hwassets.definitions", "defs", None))
    tags = {"dagster/partition": str(key)} | {
        f"dagster/partition/{n}": part for n, part in key.keys_by_dimension.items()
    }
    run = instance.create_run_for_job(
        job.get_subset(asset_selection=selection),
        run_config=run_config,
        tags=tags,
        asset_selection=selection,
        job_code_origin=JobPythonOrigin(job.name, code),
        status=dg.DagsterRunStatus.STARTING,
    )
    try:
        instance.run_launcher.launch_run(LaunchRunContext(run, None))
    except HwassetsError as error:
        instance.report_run_failed(run, str(error))
    return run.run_id


def finished(instance: dg.DagsterInstance, run_ids: list[str]) -> Iterator[dg.DagsterRun]:
    """Each run as it ends. Ctrl-C cancels the rest."""
    waiting = list(run_ids)
    try:
        while waiting:
            fail_dead_runs(instance)
            for run in instance.get_runs(dg.RunsFilter(run_ids=waiting)):
                if run.is_finished:
                    waiting.remove(run.run_id)
                    yield run
            time.sleep(_POLL_SECONDS if waiting else 0)
    except KeyboardInterrupt:
        for run_id in waiting:
            instance.run_launcher.terminate(run_id)
        raise
