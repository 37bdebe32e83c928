"""What a lab does by itself under `hwassets up`, if its settings say so: schedules, and the sensors beside the inbox's.

Each asks the settings again before it starts anything, so a line that is deleted stops at once. A new one shows after
the definitions are reloaded.
"""

import dagster as dg

from hwassets.base.errors import UsageError
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.automation.bisecting import bisect_definitions
from hwassets.defs.automation.following import follow_definitions, selections_of
from hwassets.defs.automation.schedules import schedule_definitions, stated_schedules
from hwassets.defs.automation.unattended import unattended_definitions
from hwassets.lab.lab import Lab


def automation_definitions(lab: Lab, deployment: Deployment) -> dg.Definitions:
    try:
        settings = lab.settings()
    except UsageError:  # the inbox sensor reports that
        return dg.Definitions()
    parts = [schedule_definitions(lab, deployment)]
    if settings.automation.follow:
        parts.append(follow_definitions(deployment))
    if settings.suites:
        parts.append(bisect_definitions(deployment, any(suite.bisect for suite in settings.suites.values())))
    if any(device.is_elsewhere for device in settings.devices.values()):
        parts.append(unattended_definitions(deployment))
    return dg.Definitions.merge(*parts)


def check_automation(lab: Lab) -> None:
    """Raises UsageError for a selection or a cron line that would otherwise fail only at night."""
    schedules, followed = stated_schedules(lab), lab.settings().automation.follow
    if schedules or followed:
        selections = selections_of(lab)
        for schedule in schedules.values():
            schedule.require_valid_cron()
        for selection in (*(schedule.selection for schedule in schedules.values()), followed or ()):
            try:
                selections.named(selection)
            except UsageError as error:
                raise UsageError(f"{lab.paths.settings}: {error}") from error
