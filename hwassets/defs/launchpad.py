"""Checks the values in a run's config, beyond what Dagster's schema can: ranges, names and paths.

The web server of `hwassets up` asks as the user types, and launches no run with a fault. In any other deployment, a
step asks before it starts its work.
"""

from collections.abc import Mapping
from typing import Any

import dagster as dg
from pydantic import ValidationError

from hwassets.base.errors import HwassetsError
from hwassets.base.settings import fault_text
from hwassets.defs.names import ACCEPT_JOB, BISECT_JOB, SOURCES
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import assets_of
from hwassets.lab.intake.assertions import parse_assertions
from hwassets.lab.intake.launchpad_paths import ingest_path, require_ingestable
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.findings import findings

Values = Mapping[str, Any]
Faults = dict[str, str]
"""What is wrong with a step's values, by their keys."""

_ASSERTED = ("device", "run", "measured_at", "origin", "labels")


def config_faults(run_config: Any) -> dict[tuple[str, ...], str]:
    """Returns a message for each wrong value of a run of this process's lab, by the keys that lead to it."""
    steps = {name: (step or {}).get("config") or {} for name, step in ((run_config or {}).get("ops") or {}).items()}
    try:
        return {
            ("ops", name, "config", key): f"{key}: {fault}"
            for name, values in steps.items()
            if values.keys() - {"force"}
            for key, fault in _step_faults(Lab(None), name, values).items()
        }
    except HwassetsError:  # the settings are wrong, which the run will say
        return {}


def _step_faults(lab: Lab, step: str, values: Values) -> Faults:
    if step == SOURCES:
        return ingest_faults(lab, values)
    if step in (ACCEPT_JOB, BISECT_JOB):
        return _finding_faults(lab, step, values)
    asset = next((asset for asset in assets_of(lab) if asset.name == step), None)
    return option_faults(lab, asset, values) if asset else {}


def refuse(faults: Faults) -> None:
    if faults:
        said = "\n".join(f"{key}: {fault}" for key, fault in faults.items())
        raise dg.Failure(f"The launchpad has a wrong value, so nothing was done.\n{said}", allow_retries=False)


def option_faults(lab: Lab, asset: Asset, values: Values) -> Faults:
    try:
        asset.options.model_validate(values, context=lab)
    except ValidationError as error:
        return {str(next(iter(fault["loc"] or values))): fault_text(fault) for fault in error.errors()}
    return {}


def ingest_faults(lab: Lab, values: Values) -> Faults:
    faults = {}
    for key in (key for key in _ASSERTED if values.get(key) not in (None, [])):
        try:
            parse_assertions(**{key: values[key]})
        except HwassetsError as error:
            _flag, _, cause = str(error).partition(" ")
            faults[key] = f"it {cause}"
        if not values.get("paths") and not values.get("capture"):
            faults.setdefault(key, "name the files that it is about, under paths")
    try:
        require_ingestable(lab, [ingest_path(lab, text) for text in values.get("paths") or ()])
    except HwassetsError as error:
        faults["paths"] = str(error)
    return faults


def _finding_faults(lab: Lab, job: str, values: Values) -> Faults:
    faults = {"reason": "say why the change may stay"} if job == ACCEPT_JOB and not values["reason"].strip() else {}
    with published(lab) as (database, _):
        states = {one.state for one in findings(database) if one.change_id == values["id"].strip()}
    if not states:
        faults["id"] = "no change has this id; the failed check gives it"
    elif job == ACCEPT_JOB and "open" not in states:
        faults["id"] = f"it is {' and '.join(sorted(states))}, and only an open change can be accepted"
    return faults
