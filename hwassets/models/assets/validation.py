"""Validation by device and config."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.host import machine
from hwassets.lab.building.assets import BuildOptions
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.device_calls import DeviceCall
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets import devices, families
from hwassets.models.assets.exporting import OWN_SETTINGS, OnnxExport, found_files, found_settings
from hwassets.models.assets.known_models import onnx_models
from hwassets.models.factories.factory import Factory
from hwassets.models.plots import config_plots
from hwassets.models.readers.onnx_files import model_file
from hwassets.models.readers.summaries import to_summary
from hwassets.models.running.runtime_builds import RUNTIMES, installed_version
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import ONNX_VALIDATION
from hwassets.models.validation import validation
from hwassets.models.validation.validation import Criteria, Row, SavedArrays, Validation
from hwassets.output.plots import save
from hwassets.plugins.catalog import Catalog


class ValidationConfig(BuildOptions):
    events: PositiveInt | None = Field(
        default=None, description="MLPF's test events to use. By default, as in hwassets.toml."
    )


class OnnxValidation(ComputedAsset):
    name = "onnx_validation"
    description = f"{ONNX_VALIDATION.description} A click on Materialize always measures again."
    scheme = families.BY_BOTH
    tables = (ONNX_VALIDATION,)
    code_version = str(validation.VERSION)
    measures = goes_to_its_host = True
    options = ValidationConfig

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        of_families = (asset for one in families.families() for asset in (*one.weight_assets, *one.event_assets))
        self.deps = (OnnxExport.name, *of_families)

    def partitions(self, lab: Lab) -> list[Partition]:
        return devices.on_each_device(lab, families.all_configs(lab))

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return devices.on_each_device(lab, families.default_configs(lab))

    def about_host(self, lab: Lab) -> list[str]:
        return devices.missing_devices(lab) if families.default_configs(lab) or onnx_models(lab) else []

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config, assets = partition.config or "", [OnnxExport.name]
        settings = devices.device_settings(lab, partition.device)
        settings |= {"repeats": str((criteria := _criteria(lab, partition)).repeats), **criteria.limits.as_settings()}
        if family := families.family_of(lab, partition):
            assets += [*family.weight_assets, *family.event_assets]
            settings |= family.model_settings(lab, config) | found_settings(lab, config)
            settings |= family.event_settings(lab, partition, settings["runs_on"], self.overrides.get("events"))
        inputs = lab.state().current_builds(assets, Partition(None, config))
        return self.built_from(
            partition, builds=inputs, settings=settings, libraries=library_versions("torch", *RUNTIMES)
        )

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        partition = inputs.partition
        devices.require_hardware(lab, partition.device)
        family = families.required_family(lab, partition)
        model = family.model(lab, inputs)
        exported = families.required_build(inputs.builds, OnnxExport.name)
        _require_same_model(lab, family, inputs, exported)
        files = {name: model_file(lab.store.verified(stored)) for name, stored in exported.artifacts.items()}
        call, find_setup = DeviceCall(lab, inputs, folder, self.reporter), devices.setup_finder(lab, partition.device)
        factory = replace(
            model.factory, depends_on=[*model.factory.depends_on, *found_files(lab, partition.config or "")]
        )
        factory = factory if call.sees_the_lab else factory.copied_to(folder / "factory")
        work = factory, files, _criteria(lab, partition), folder
        rows, system, layout = call(_validate, find_setup, *work, call.log)
        saved = SavedArrays(folder, *layout)
        origin = derived_origin("measured", model.origin)
        shared = {"origin": origin, "train_loss": None, "valid_loss": None, **model.losses}
        rows = [row | shared for row in rows]

        title = f"{partition} ({origin})"
        plots = dict([*config_plots.runtime_plots(rows, title), *config_plots.output_plots(saved, rows, title)])
        plots |= family.plots(saved, rows, title)
        artifacts = {name: save(axes, folder / f"{slug(name)}.png") for name, axes in plots.items()}
        system["pytorch_version"] = call.libraries["torch"]
        system["onnxruntime_version"] = installed_version(call.libraries)
        artifacts["summary.json"] = folder / "summary.json"
        artifacts["summary.json"].write_text(json.dumps(to_summary(rows, system), indent=1))
        where = f"onnx_validation/{partition.path}"
        exports = {f"{where}/{path.name}": name for name, path in artifacts.items()}
        caveat = next((row["caveat"] for row in rows if row.get("caveat")), None)
        return call.completed(Built(len(rows), [ONNX_VALIDATION.batch(rows)], artifacts, exports, caveat=caveat))


def _validate(
    find_setup: devices.FindSetup,
    factory: Factory,
    files: Mapping[str, Path],
    criteria: Criteria,
    folder: Path,
    log: Callable[[str], None],
) -> tuple[list[Row], dict[str, Any], tuple[list[int], Sequence[str], int | None]]:
    """Runs on the device's host. Returns the rows, a summary's `system`, and how to read the saved arrays."""
    setup, hardware = find_setup()
    trial = Validation(factory, files, setup, criteria, folder)
    rows = [row | {"hardware": hardware} for row in trial.run(log)]
    system = {"device": setup.runs_on, "num_threads": setup.threads, "cpu": machine.cpu_name()}
    system["gpu"] = hardware if setup.runs_on == "cuda" else None
    return rows, system, (trial.saved.sizes, trial.saved.output_names, trial.saved.padded_axis)


def _require_same_model(lab: Lab, family: families.Family, inputs: BuildInputs, exported: Materialized) -> None:
    """Files of an older model would fail parity for no fault of the export."""
    known = lab.state().materializations
    weights = [built.data_version for built in inputs.builds if built.asset in family.weight_assets]
    changed = {name for name, _ in exported.settings.items() - inputs.settings.items()} - set(OWN_SETTINGS)
    if [known[key].data_version for key in exported.inputs] != weights or changed:
        raise HwassetsError(f"its ONNX files are of an older model; materialize {OnnxExport.name} first")


def _criteria(lab: Lab, partition: Partition) -> Criteria:
    models = lab.settings().section(ModelsSettings)
    family = families.family_of(lab, partition)
    own = family.recipe(lab, partition.config or "").stated if family else models
    errors = {
        "float32": own.tolerance_fp32 or models.tolerance_fp32,
        "float16": own.tolerance_fp16 or models.tolerance_fp16,
    }
    return Criteria(models.repeats, replace(models.limits, mean_abs_error=errors))
