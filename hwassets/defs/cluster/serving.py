"""A worker: it takes one device's runs from Redis, one at a time, each in a fresh process."""

import os
from collections.abc import Mapping
from typing import Any

from celery import signals
from celery.exceptions import Ignore
from dagster_celery.tasks import create_execute_job_task
from kombu import Queue

from hwassets.defs import internals
from hwassets.defs.cluster.run_launcher import DeviceRunLauncher
from hwassets.defs.cluster.workers import Worker, alive, take
from hwassets.defs.instance.opening import dagster_home, open_instance
from hwassets.host.children import die_with_parent
from hwassets.lab.folder.paths import LAB_VARIABLE
from hwassets.lab.lab import Lab
from hwassets.lab.storage.provenance import WORKER_VARIABLE, host_name


def serve(lab: Lab, redis: str, device: str) -> None:
    worker = Worker(f"{device}@{host_name()}:{os.getpid()}", device)
    os.environ |= {
        LAB_VARIABLE: str(lab.paths.root),
        "DAGSTER_HOME": str(dagster_home(lab)),
        WORKER_VARIABLE: worker.name,
    }
    with open_instance(lab):  # fails now, not at the first run, if PostgreSQL cannot be used
        pass
    take_runs(redis, worker)


def take_runs(redis: str, worker: Worker) -> None:
    def on_receipt(request: Any, **_: Any) -> None:
        """Comes before Celery drops the message, so a run is always in the broker or under a worker's name."""
        take(redis, internals.run_id_of_task(request.kwargs), worker)

    def before_start(_task: Any, _task_id: str, _args: Any, kwargs: Mapping[str, Any]) -> None:
        if not take(redis, internals.run_id_of_task(kwargs), worker):
            raise Ignore  # the broker gave it out again, since its first worker died or stalled

    app = DeviceRunLauncher(redis, []).celery
    app.conf.task_queues = [Queue(worker.queue, routing_key=f"{worker.queue}.#")]
    hooks: dict[str, Any] = {"before_start": before_start}
    create_execute_job_task(app, **hooks)
    signals.task_received.connect(on_receipt, weak=False)
    signals.worker_process_init.connect(lambda **_: die_with_parent(), weak=False)
    options = [
        "--concurrency=1",
        "--max-tasks-per-child=1",
        "--without-gossip",
        "--without-mingle",
        "--loglevel=WARNING",
    ]
    with alive(redis, worker):
        app.worker_main(["--quiet", "worker", f"--hostname={worker.queue}-{os.getpid()}@%h", *options])
