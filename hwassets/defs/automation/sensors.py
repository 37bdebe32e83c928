"""What the sensors of automation share: each launches one job, and one run of it at a time."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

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


def first_untried(context: dg.SensorEvaluationContext, configs: Mapping[str, Any]) -> dg.RunRequest | dg.SkipReason:
    """Takes the config of a run for each piece of work, by its name. One whose run failed waits for the next day."""
    today = {f"{name}@{datetime.now(UTC):%Y-%m-%d}": config for name, config in configs.items()}
    tried = today.keys() & (context.cursor or "").split()
    untried = [key for key in today if key not in tried][:1]
    context.update_cursor(" ".join([*sorted(tried), *untried]))
    return dg.RunRequest(untried[0], today[untried[0]]) if untried else dg.SkipReason("Nothing is new.")
