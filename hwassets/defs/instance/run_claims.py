"""Marks our own runs with their process, so that a run can be interrupted, or failed once its process is gone."""

import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache

import dagster as dg
import psutil

from hwassets.defs import internals
from hwassets.lab.storage.provenance import host_name

OUR_RUN = {f"{internals.HIDDEN_TAG_PREFIX}hwassets_run": "true"}
"""The tag of a run that hwassets launches. One from the UI is known for ours only once a step has claimed it."""
_OWNER_TAG = f"{internals.HIDDEN_TAG_PREFIX}hwassets_process"
_UNCLAIMED_SECONDS = 300
RUNNING = [getattr(dg.DagsterRunStatus, name) for name in ("NOT_STARTED", "STARTING", "STARTED", "CANCELING")]
UNFINISHED = [dg.DagsterRunStatus.QUEUED, *RUNNING]


@lru_cache(maxsize=1)  # once for each run
def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    internals.tag_run(instance, run_id, {_OWNER_TAG: f"{run_id}@{_identity(psutil.Process())}"})


def is_under_way(instance: dg.DagsterInstance, tags: Mapping[str, str]) -> bool:
    """Whether a run with these tags has yet to end."""
    return internals.has_runs(instance, dg.RunsFilter(statuses=UNFINISHED, tags=tags))


def interrupt(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Cancels the run as Ctrl-C would, and with it what launched it. Returns whether its process was found."""
    _, process = _owner_of(run)
    if process is None:
        return False
    internals.begin_cancelling(instance, run)
    process.send_signal(signal.SIGINT)
    return True


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """Fails those of our runs whose process is gone. They would otherwise hold a place in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=RUNNING)):
        run = instance.get_run_by_id(record.dagster_run.run_id) if _is_ours_and_dead(instance, record) else None
        if run and not run.is_finished:  # it may have ended normally since the list was made
            internals.fail_run(instance, run, "The run's process is gone. Whatever it stored is kept.")


def _is_ours_and_dead(instance: dg.DagsterInstance, record: dg.RunRecord) -> bool:
    run = record.dagster_run
    if internals.QUEUE_TAG in run.tags and (is_lost := getattr(internals.launcher_of(instance), "has_lost", None)):
        return bool(is_lost(run))
    host, process = _owner_of(run)
    if host:
        return host == host_name() and process is None
    is_overdue = time.time() - record.update_timestamp.timestamp() > _UNCLAIMED_SECONDS
    return is_overdue and OUR_RUN.items() <= run.tags.items()


def _identity(process: psutil.Process) -> str:
    # The start time tells a process from a later one with its id. Counted from boot, it ignores changes of the clock.
    return f"{host_name()}:{process.pid}:{round(process.create_time() - psutil.boot_time(), 1)}"


def _owner_of(run: dg.DagsterRun) -> tuple[str | None, psutil.Process | None]:
    """Returns the host that has claimed the run, and its process if that lives on this one."""
    claimed, _, owner = run.tags.get(_OWNER_TAG, "").partition("@")
    if claimed != run.run_id:  # a run that is executed again starts with its parent's tags
        return None, None
    host, pid, _ = owner.rsplit(":", 2)
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        if process.status() != psutil.STATUS_ZOMBIE and _identity(process) == owner:
            return host, process
    return host, None
