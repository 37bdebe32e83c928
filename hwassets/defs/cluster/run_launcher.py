"""Sends each measurement to its device's queue, and starts every other run on the main host."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import dagster as dg
from dagster_celery.defaults import broker_transport_options
from dagster_celery.launcher import CeleryRunLauncher

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.cluster.workers import live_workers, queue_of, taker_of, with_password
from hwassets.defs.internals import QUEUE_TAG, CheckRunHealthResult, LaunchRunContext, RunLauncher, WorkerStatus

_CELERY_SETTINGS = {
    # A busy worker leaves the next run in the queue, where any other can take it.
    "worker_disable_prefetch": True,
    # A run that a worker died in the act of fetching goes back to the queue after this many seconds, not an hour.
    # That does not limit a run's time: its message is acknowledged as it starts.
    "broker_transport_options": broker_transport_options | {"visibility_timeout": 20, "unacked_restore_throttle": 1},
}


def device_of(run: dg.DagsterRun, measuring: list[str]) -> str | None:
    """Returns the key of the device that a run is bound to. A run from the UI has no queue tag, only its partition."""
    if not any("/".join(key.path) in measuring for key in run.asset_selection or ()):
        return None
    devices = {key.rpartition("|")[2] for key in internals.partition_keys_of(run)}
    if len(devices) != 1:
        raise HwassetsError("a run that measures must be for one device")
    return devices.pop()


class DeviceRunLauncher(CeleryRunLauncher):
    def __init__(self, redis: str, measuring: list[str], elsewhere: Sequence[str] = (), inst_data: Any = None) -> None:
        """`elsewhere` are the devices with `ssh` or `slurm`, whose jobs the main host starts."""
        self._elsewhere = elsewhere
        self._redis, self._measuring, url = redis, measuring, with_password(redis)
        super().__init__("dagster", url, url, config_source=_CELERY_SETTINGS, inst_data=inst_data)

    @classmethod
    def config_type(cls) -> Any:
        return {"redis": str, "measuring": [str], "elsewhere": dg.Field([str], default_value=[])}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Mapping[str, Any]) -> Self:
        return cls(inst_data=inst_data, **config_value)

    @cached_property
    def _local(self) -> RunLauncher[Any]:
        return internals.local_launcher(self._instance)

    def launch_run(self, context: LaunchRunContext) -> None:
        run = context.dagster_run
        device = device_of(run, self._measuring)
        if device is None or device in self._elsewhere:
            self._local.launch_run(context)
            return
        tags = {QUEUE_TAG: queue_of(device)}
        if not any(worker.queue == queue_of(device) for worker in live_workers(self._redis)):
            raise HwassetsError(f"no worker serves {device}; run `hwassets worker --device {device}` on its host")
        internals.tag_run(self._instance, run.run_id, tags)
        super().launch_run(context._replace(dagster_run=run.with_tags({**run.tags, **tags})))

    def terminate(self, run_id: str) -> bool:
        run = self._instance.get_run_by_id(run_id)
        if run is None or QUEUE_TAG not in run.tags:
            return self._local.terminate(run_id)
        super().terminate(run_id)
        internals.cancel_run(self._instance, run)
        return True

    @property
    def supports_resume_run(self) -> bool:
        return False

    def has_lost(self, run: dg.DagsterRun) -> bool:
        """Whether the run was sent to a device's worker, and that or its process is gone."""
        is_ours = run.tags[QUEUE_TAG].startswith(queue_of(""))
        return is_ours and self.check_run_worker_health(run).status == WorkerStatus.FAILED

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        """Also asks whether the worker lives, since Celery takes a killed worker's task for running."""
        if QUEUE_TAG in run.tags:
            taker = taker_of(self._redis, run.run_id)  # first, or it might be newer than the list of workers
            workers = [worker.name for worker in live_workers(self._redis) if worker.queue == run.tags[QUEUE_TAG]]
            if not workers or (taker and taker not in workers):
                return CheckRunHealthResult(WorkerStatus.FAILED, "Its worker is gone.")
            if internals.TASK_TAG in run.tags and super().check_run_worker_health(run).status == WorkerStatus.FAILED:
                return CheckRunHealthResult(WorkerStatus.FAILED, "Its process on the worker died.")
        return CheckRunHealthResult(WorkerStatus.RUNNING)

    def get_run_worker_debug_info(self, run: dg.DagsterRun, include_container_logs: bool | None = True) -> str | None:
        return None
