"""What the sensors of automation share: each launches one job, and one run of it at a time."""

from collections.abc import Callable

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.instance.run_claims import is_under_way
from hwassets.lab.lab import Lab

_INTERVAL_SECONDS = 10

Tick = Callable[[dg.SensorEvaluationContext, Lab], dg.RunRequest | dg.SkipReason]


def lab_sensor(deployment: Deployment, job: dg.JobDefinition, tick: Tick) -> dg.SensorDefinition:
    @dg.sensor(
        name=job.name,
        job=job,
        minimum_interval_seconds=_INTERVAL_SECONDS,
        default_status=dg.DefaultSensorStatus.RUNNING,
        description=job.description,
    )
    def sensor(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        if is_under_way(context.instance, {internals.SENSOR_TAG: job.name}):
            return dg.SkipReason("Its last run is still going.")
        try:
            return tick(context, Lab(deployment.root, deployment.catalog))
        except HwassetsError as error:
            raise dg.Failure(str(error)) from None

    return sensor


def first_untried(context: dg.SensorEvaluationContext, requests: list[dg.RunRequest]) -> dg.RunRequest | dg.SkipReason:
    """Takes requests with a run key. One whose run failed is not made again, and does not hold up the next."""
    tried = set((context.cursor or "").split()).intersection(request.run_key for request in requests)
    request = next((request for request in requests if request.run_key not in tried), None)
    context.update_cursor(" ".join(sorted(map(str, tried | ({request.run_key} if request else set())))))
    return request or dg.SkipReason("Nothing is new.")
