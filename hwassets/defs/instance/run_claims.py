"""Marks our own runs with their process, so that one whose process was killed can be told, and failed."""

import time
from collections.abc import Mapping
from functools import lru_cache

import dagster as dg
import psutil

from hwassets.defs import internals
from hwassets.lab.storage.provenance import host_name

OUR_RUN = {f"{internals.HIDDEN_TAG_PREFIX}hwassets_run": "true"}
"""The tag of a run that hwassets launches. One from the UI is known for ours only once a step has claimed it."""
_OWNER_TAG = f"{internals.HIDDEN_TAG_PREFIX}hwassets_process"
_UNCLAIMED_SECONDS = 300
_RUNNING = [getattr(dg.DagsterRunStatus, name) for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]


@lru_cache(maxsize=1)  # once for each run
def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    internals.tag_run(instance, run_id, {_OWNER_TAG: f"{run_id}@{_identity(psutil.Process())}"})


def is_under_way(instance: dg.DagsterInstance, tags: Mapping[str, str]) -> bool:
    """Whether a run with these tags has yet to end."""
    return internals.has_runs(instance, dg.RunsFilter(statuses=[dg.DagsterRunStatus.QUEUED, *_RUNNING], tags=tags))


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fails those of our runs whose process is gone. They would otherwise hold a place in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_RUNNING)):
        run = instance.get_run_by_id(record.dagster_run.run_id) if _is_ours_and_dead(instance, record) else None
        if run and not run.is_finished:  # it may have ended normally since the list was made
            internals.fail_run(instance, run, "The run's process is gone. Whatever it stored is kept.")


def _is_ours_and_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if internals.QUEUE_TAG in run.tags and (is_lost := getattr(internals.launcher_of(instance), "has_lost", None)):
        return bool(is_lost(run))
    claimed, _, owner = run.tags.get(_OWNER_TAG, "").partition("@")
    if claimed == run.run_id:  # a run that is executed again starts with its parent's tags
        host, pid, _ = owner.rsplit(":", 2)
        return host == host_name() and not _is_alive(int(pid), owner)
    is_overdue = time.time() - record.update_timestamp.timestamp() > _UNCLAIMED_SECONDS
    return is_overdue and OUR_RUN.items() <= run.tags.items()


def _identity(process: psutil.Process) -> str:
    # The start time tells a process from a later one with its id. Counted from boot, it ignores changes of the clock.
    return f"{host_name()}:{process.pid}:{round(process.create_time() - psutil.boot_time(), 1)}"


def _is_alive(pid: int, identity: str) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and _identity(process) == identity
    except psutil.NoSuchProcess:
        return False
