"""The job `bisect`, and the sensor that starts it for each new finding of a suite with `bisect = true`."""

from collections.abc import Mapping
from typing import Any

import dagster as dg

from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.automation.sensors import first_untried, lab_sensor
from hwassets.defs.jobs import FINDING_ID
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage
from hwassets.defs.names import BISECT_JOB
from hwassets.defs.staged_jobs import job_config, staged_job
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import is_published, wanted_revision
from hwassets.suites.cases import findings_to_bisect
from hwassets.suites.causes import bisect


def bisect_definitions(deployment: Deployment, has_sensor: bool) -> dg.Definitions:
    def plan(_context: dg.OpExecutionContext, launcher: Launcher, config: Mapping[str, Any]) -> list[Stage]:
        def search() -> None:
            verdict = bisect(launcher.lab, config["id"].strip(), launcher.reporter)
            launcher.reporter.notice(f"{verdict['change_id']}: {verdict['verdict']}")
            launcher.catch_up()

        return [Stage("bisect", search)]

    description = "Measures a regression of a suite again, and says whether a commit, the environment or noise made it."
    job = staged_job(deployment, BISECT_JOB, description, plan, {"id": FINDING_ID})
    due: dict[str, dict[str, object]] = {}

    def tick(context: dg.SensorEvaluationContext, lab: Lab) -> dg.RunRequest | dg.SkipReason:
        if not is_published(lab):
            return dg.SkipReason("The warehouse is being brought up to date.")
        stamp = f"{wanted_revision(lab)} {lab.settings().suites}"
        if stamp not in due:  # an idle lab is not judged again at every tick
            due.clear()
            found = findings_to_bisect(lab)
            due[stamp] = {f"{one.change_id}-{one.kind}": job_config(job, id=one.change_id) for one in found}
        return first_untried(context, due[stamp])

    return dg.Definitions(jobs=[job], sensors=[lab_sensor(deployment, job, tick)] if has_sensor else [])
