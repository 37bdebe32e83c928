"""Validation by device and config."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from hwassets.base import host
from hwassets.base.errors import HwassetsError
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.base.plots import save
from hwassets.lab.building.assets import BuildOptions
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.storage.entries import Partition
from hwassets.lab.storage.stored_rows import rows_of
from hwassets.mlpf.assets import configs
from hwassets.mlpf.assets.training import MlpfCheckpoint, MlpfEvents
from hwassets.mlpf.jets import jet_pts
from hwassets.mlpf.settings import MlpfSettings
from hwassets.mlpf.tables import MLPF_EVENTS
from hwassets.models import config_plots, validation
from hwassets.models.assets import devices
from hwassets.models.assets.exporting import OnnxExport, factory_settings, subject_of
from hwassets.models.assets.imported_models import onnx_models
from hwassets.models.onnx_files import model_file
from hwassets.models.runtime_builds import RUNTIMES, installed_version
from hwassets.models.settings import ModelsSettings
from hwassets.models.summaries import to_summary
from hwassets.models.tables import ONNX_VALIDATION
from hwassets.models.validation import Criteria, Validation


class ValidationConfig(BuildOptions):
    events: int | None = Field(default=None, description="MLPF's test events to use. By default, as in hwassets.toml.")


class OnnxValidation(ComputedAsset):
    name = "onnx_validation"
    description = f"{ONNX_VALIDATION.description} A click on Materialize always measures again."
    scheme = configs.BY_BOTH
    deps = (OnnxExport.name, MlpfCheckpoint.name, MlpfEvents.name)
    tables = (ONNX_VALIDATION,)
    code_version = str(validation.VERSION)
    measures = True
    options = ValidationConfig

    def partitions(self, lab: Lab) -> list[Partition]:
        return [
            Partition(device, name) for name in configs.model_configs(lab) for device in devices.measured_devices(lab)
        ]

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return [
            Partition(device, name) for name in configs.default_configs(lab) for device in devices.measured_devices(lab)
        ]

    def about_host(self, lab: Lab) -> list[str]:
        return devices.missing_devices(lab) if configs.default_configs(lab) or onnx_models(lab) else []

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config, settings = configs.config_of(lab, partition), devices.device_settings(lab, partition.device)
        settings |= {name: str(value) for name, value in vars(_criteria(lab, partition)).items()}
        if config and config.factory:
            inputs = configs.upstream(lab, partition.config, OnnxExport.name)
            settings |= factory_settings(lab, config.factory)
        else:
            inputs = configs.upstream(lab, partition.config, *self.deps)
            plan = lab.settings().section(MlpfSettings).plan(partition.config or "")
            runs_on = "cuda" if settings["runs_on"].startswith("cuda") else "cpu"
            settings["events"] = str(self.overrides.get("events") or plan.events_for(partition.device or "", runs_on))
        return BuildInputs(
            self.name, partition, self.code_version, inputs, (), settings, library_versions("torch", *RUNTIMES)
        )

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        partition, (setup, hardware) = inputs.partition, devices.setup_of(lab, inputs.partition.device)
        is_mlpf, chosen, events_origin = "events" in inputs.settings, {}, None
        if is_mlpf and configs.config_of(lab, partition):
            events = configs.required(inputs.builds, MlpfEvents.name)
            events_origin = rows_of(lab, events, MLPF_EVENTS)[0]["origin"]
            test = lab.store.verified(events.artifacts["events"]) / "test"
            chosen = {"events": str(test), "count": int(inputs.settings["events"])}
        factory, about = subject_of(lab, partition, inputs.builds, **chosen)
        exported = configs.required(inputs.builds, OnnxExport.name)
        _require_same_model(lab, inputs, exported)
        files = {name: model_file(lab.store.verified(stored)) for name, stored in exported.artifacts.items()}
        run = Validation(factory, files, setup, _criteria(lab, partition), folder)
        origin = derived_origin("measured", events_origin, about["origin"])
        shared = {"hardware": hardware, "origin": origin} | {
            key: about.get(key) for key in ("train_loss", "valid_loss")
        }
        rows = [row | shared for row in run.run(self.log)]
        artifacts = _plots(run, rows, f"{partition} ({origin})", is_mlpf, folder)
        system = {"device": setup.runs_on, "num_threads": setup.threads, "cpu": host.cpu_name()}
        system |= {"gpu": hardware if setup.runs_on == "cuda" else None, "pytorch_version": inputs.libraries["torch"]}
        system["onnxruntime_version"] = installed_version(inputs.libraries)
        artifacts["summary.json"] = folder / "summary.json"
        artifacts["summary.json"].write_text(json.dumps(to_summary(rows, system), indent=1))
        where = f"onnx_validation/{slug(partition.device or '')}/{slug(partition.config or '')}"
        exports = {f"{where}/{path.name}": name for name, path in artifacts.items()}
        return Built(len(rows), [(ONNX_VALIDATION, ONNX_VALIDATION.from_rows(rows))], artifacts, exports)


def _require_same_model(lab: Lab, inputs: BuildInputs, exported: Any) -> None:
    """Files of an older model would fail parity for no fault of the export."""
    known = lab.state().materializations
    weights = [built.data_version for built in inputs.builds if built.asset == MlpfCheckpoint.name]
    changed = {name for name, _ in exported.settings.items() - inputs.settings.items()} - {"exporter"}
    if [known[key].data_version for key in exported.inputs] != weights or changed:
        raise HwassetsError(f"its ONNX files are of an older model; materialize {OnnxExport.name} first")


def _criteria(lab: Lab, partition: Partition) -> Criteria:
    models = lab.settings().section(ModelsSettings)
    own = models.factories.get(partition.config or "", models)
    return Criteria(
        models.repeats, own.tolerance_fp32 or models.tolerance_fp32, own.tolerance_fp16 or models.tolerance_fp16
    )


def _plots(run: Validation, rows: list[dict[str, Any]], title: str, with_jets: bool, folder: Path) -> dict[str, Path]:
    plots = dict([*config_plots.runtime_plots(rows, title), *config_plots.output_plots(run, rows, title)])
    if with_jets and (jets := config_plots.distribution_plot(run, rows, jet_pts, title, "jet pt (anti-kt, R = 0.4)")):
        plots["jet_pt_distribution"] = jets
    return {name: save(axes, folder / f"{slug(name)}.png") for name, axes in plots.items()}
