"""Offers MLPF's checkpoints to the models domain, which exports and validates them."""

import json
from typing import Any

from hwassets.base.origins import derived_origin
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.building.stored_rows import rows_of
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.mlpf.assets.configs import default_configs, mlpf_configs
from hwassets.mlpf.assets.training import MlpfCheckpoint, MlpfEvents
from hwassets.mlpf.jets import jet_pts
from hwassets.mlpf.settings import MlpfSettings
from hwassets.mlpf.tables import MLPF_EVENTS
from hwassets.models.assets.families import Family, Model, required_build
from hwassets.models.factories.factory import Factory
from hwassets.models.plots.config_plots import distribution_plot
from hwassets.models.validation.validation import SavedArrays
from hwassets.output.plots import Axes


class Mlpf(Family):
    weight_assets = (MlpfCheckpoint.name,)
    event_assets = (MlpfEvents.name,)

    def configs(self, lab: Lab) -> list[str]:
        return list(mlpf_configs(lab))

    def default_configs(self, lab: Lab) -> list[str]:
        return default_configs(lab)

    def event_settings(self, lab: Lab, partition: Partition, runs_on: str, n_events: int | None) -> dict[str, str]:
        plan = lab.settings().section(MlpfSettings).plan(partition.config or "")
        kind = "cuda" if runs_on.startswith("cuda") else "cpu"
        return {"events": str(n_events or plan.events_for(partition.device or "", kind))}

    def model(self, lab: Lab, inputs: BuildInputs) -> Model:
        arguments: dict[str, Any] = {}
        events_origin = None
        if "events" in inputs.settings:  # an export needs none
            events = required_build(inputs.builds, MlpfEvents.name)
            events_origin = rows_of(lab, events, MLPF_EVENTS)[0]["origin"]
            test = lab.store.verified(events.artifacts["events"]) / "test"
            arguments = {"events": str(test), "count": int(inputs.settings["events"])}
        artifacts = required_build(inputs.builds, MlpfCheckpoint.name).artifacts
        last = [stored for stored in artifacts.values() if stored.path.endswith(".pth")][-1]
        hyperparameters = lab.store.verified(artifacts["hyperparameters.json"])
        arguments |= {"checkpoint": str(lab.store.verified(last)), "hyperparameters": str(hyperparameters)}
        stated = json.loads(hyperparameters.read_text())
        return Model(
            Factory("hwassets.mlpf.subject:load", arguments, lab.paths.root),
            derived_origin(stated["origin"], events_origin),
            {key: stated.get(key) for key in ("train_loss", "valid_loss")},
        )

    def plots(self, saved: SavedArrays, rows: list[dict[str, Any]], title: str) -> dict[str, Axes]:
        jets = distribution_plot(saved, rows, jet_pts, title, "jet pt (anti-kt, R = 0.4)")
        return {"jet_pt_distribution": jets} if jets else {}


FAMILY = Mlpf()
