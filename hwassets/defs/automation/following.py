"""The sensor of `[automation] follow`, which builds a selection whenever its inputs change."""

from functools import cache

import dagster as dg

from hwassets.base.keys import fingerprint
from hwassets.defs import internals
from hwassets.defs.asset_definitions import all_asset_definitions, deployment_of
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.automation.sensors import lab_sensor
from hwassets.defs.launcher import Launcher
from hwassets.defs.materializing import Stage, stages_of
from hwassets.defs.names import Names
from hwassets.defs.selections import Selections
from hwassets.defs.staged_jobs import staged_job
from hwassets.lab.building.graph import assets_of
from hwassets.lab.building.plan import Request, plan
from hwassets.lab.lab import Lab

_NAME = "follow"


def selections_of(lab: Lab) -> Selections:
    return Selections(internals.ResolvedDefinitions(all_asset_definitions(deployment_of(lab, assets_of(lab), Names()))))


def follow_definitions(deployment: Deployment) -> dg.Definitions:
    def stages(_context: dg.OpExecutionContext, launcher: Launcher, _config: object) -> list[Stage]:
        selection = launcher.lab.settings().automation.follow
        return stages_of(launcher, Request(selection)) if selection else []

    description = "Builds what `follow` in hwassets.toml selects, whenever it is missing or out of date."
    job = staged_job(deployment, _NAME, description, stages)
    selections = cache(lambda _settings: selections_of(Lab(deployment.root, deployment.catalog)))

    def tick(context: dg.SensorEvaluationContext, lab: Lab) -> dg.RunRequest | dg.SkipReason:
        work = _due_work(lab, selections(tuple(lab.settings().suites)))
        if work and work == context.cursor:
            return dg.SkipReason("The last run left this undone. It is tried again once its inputs change.")
        context.update_cursor(work)
        return dg.RunRequest() if work else dg.SkipReason("All is up to date.")

    return dg.Definitions(jobs=[job], sensors=[lab_sensor(deployment, job, tick)])


def _due_work(lab: Lab, selections: Selections) -> str:
    """Returns a hash of all that is due, with its inputs; nothing if nothing is."""
    if not (selection := lab.settings().automation.follow):
        return ""
    selected = selections.named(selection)
    needed = selections.upstream(selected)
    steps = plan(lab, [asset for asset in assets_of(lab) if asset.name in needed], Request(selection), selected)
    due = [
        (one.asset, one.partition, [built.data_version for built in one.builds], one.settings, one.libraries)
        + (() if step.asset.adds_sources else (one.sources,))
        for step in steps
        for one in step.asset.all_build_inputs(lab, step.due)
    ]
    return fingerprint(due) if due else ""
