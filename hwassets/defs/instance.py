"""A lab's Dagster instance, which the command line and the UI share."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil

from hwassets.base.errors import HwassetsError
from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint
from hwassets.defs.instance_config import dagster_yaml, require_extra
from hwassets.defs.sqlite_engines import reuse_engines
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import host_name, worker_name

_OWNER_TAG = ".dagster/hwassets_process"  # the prefix hides it in the UI
WORKER_TAG = ".dagster/hwassets_worker"
_QUEUE_TAG = "dagster-celery/queue"
_UNCLAIMED_SECONDS = 300
_RUNNING = [dg.DagsterRunStatus.NOT_STARTED, dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.CANCELING]


def dagster_home(lab: Lab) -> Path:
    """The lab's dagster/ folder, through a link if its path has characters that Dagster would take for a pattern.

    Dagster globs for dagster.yaml, and silently runs without it, telemetry on, if the glob finds nothing.
    """
    home = lab.paths.dagster
    home.mkdir(exist_ok=True)
    if not set("[]*?%#").intersection(str(home)):
        return home
    link = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hwassets" / fingerprint(str(home))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(home)
    return link


def open_instance(lab: Lab) -> dg.DagsterInstance:
    home = dagster_home(lab)
    cluster = lab.settings().cluster
    if cluster:
        _require_postgres(cluster.postgres)
    unfinished, config = home / ".creating", home / "dagster.yaml"
    # Dagster's first start is not safe against a second process, nor against being killed.
    with lab.lock("dagster"):
        shipped = dagster_yaml(cluster).encode()
        own = config.read_bytes() if config.exists() else None
        if own is None or (own != shipped and own.splitlines()[:1] == shipped.splitlines()[:1]):
            write_whole(config, shipped)
        if unfinished.exists():
            for folder in ("history", "schedules"):
                shutil.rmtree(home / folder, ignore_errors=True)
        if not (home / "history").exists():
            unfinished.touch()
        instance = dg.DagsterInstance.from_config(str(home))
        unfinished.unlink(missing_ok=True)
    reuse_engines(instance)
    return instance


def _require_postgres(url: str) -> None:
    """Dagster would try again for a minute, and end in a traceback."""
    require_extra()
    import psycopg2

    try:
        psycopg2.connect(url, connect_timeout=10).close()
    except psycopg2.Error as error:
        raise HwassetsError(f"PostgreSQL at {url} cannot be used: {' '.join(str(error).split())}") from error


def claim_run(instance: dg.DagsterInstance, run_id: str) -> None:
    worker = {WORKER_TAG: f"{run_id} {worker_name()}"} if worker_name() else {}
    instance.add_run_tags(run_id, {_OWNER_TAG: f"{run_id}@{_identity(psutil.Process())}"} | worker)


def fail_dead_runs(instance: dg.DagsterInstance) -> None:
    """A killed run would stay `started` for ever, and hold its place in the queue."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=[*_RUNNING, dg.DagsterRunStatus.STARTING])):
        claimed, _, owner = record.dagster_run.tags.get(_OWNER_TAG, "").partition("@")
        if _QUEUE_TAG in record.dagster_run.tags and instance.run_launcher.supports_check_run_worker_health:
            dead = instance.run_launcher.check_run_worker_health(record.dagster_run).status.name == "FAILED"
        elif claimed != record.dagster_run.run_id:  # a run that is executed again starts with its parent's tags
            dead = time.time() - record.update_timestamp.timestamp() > _UNCLAIMED_SECONDS
        else:
            host, pid, _ = owner.rsplit(":", 2)
            dead = host == host_name() and not _is_alive(int(pid), owner)
        run = instance.get_run_by_id(record.dagster_run.run_id) if dead else None
        if run and not run.is_finished:  # it may have ended normally since the list was made
            instance.report_run_failed(run, "The run's process is gone. Whatever it committed is kept.")


def _identity(process: psutil.Process) -> str:
    # The start time tells a process from a later one with its id. Counted from boot, it ignores changes of the clock.
    return f"{host_name()}:{process.pid}:{round(process.create_time() - psutil.boot_time(), 1)}"


def _is_alive(pid: int, identity: str) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE and _identity(process) == identity
    except psutil.NoSuchProcess:
        return False
