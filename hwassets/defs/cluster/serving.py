"""A worker: it takes one device's runs from Redis, one at a time, each in a fresh process."""

import os

from celery import signals
from dagster_celery.tasks import create_execute_job_task
from kombu import Queue

from hwassets.base.children import die_with_parent
from hwassets.defs.cluster.run_launcher import DeviceRunLauncher
from hwassets.defs.cluster.workers import Worker, alive
from hwassets.defs.instance import dagster_home, open_instance
from hwassets.lab.lab import Lab
from hwassets.lab.paths import LAB_VARIABLE
from hwassets.lab.provenance import WORKER_VARIABLE, host_name


def serve(lab: Lab, redis: str, device: str) -> None:
    worker = Worker(f"{device}@{host_name()}:{os.getpid()}", device)
    os.environ |= {
        LAB_VARIABLE: str(lab.paths.root),
        "DAGSTER_HOME": str(dagster_home(lab)),
        WORKER_VARIABLE: worker.name,
    }
    with open_instance(lab):  # fails now, not at the first run, if PostgreSQL cannot be used
        pass
    app = DeviceRunLauncher(redis, []).celery
    app.conf.task_queues = [Queue(worker.queue, routing_key=f"{worker.queue}.#")]
    create_execute_job_task(app)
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
