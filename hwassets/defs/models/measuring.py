"""Validation by device and config, and benchmarks by device and imported model."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field

from hwassets.base import host
from hwassets.base.content import Content
from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.base.plots import save
from hwassets.defs.imported import Imported, onnx_models
from hwassets.defs.models import configs
from hwassets.defs.models.exporting import OnnxExport, factory_settings, subject_of
from hwassets.defs.models.training import MlpfCheckpoint, MlpfEvents
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuildConfig, BuiltStep
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.stored_rows import rows_of
from hwassets.mlpf.jets import jet_pts
from hwassets.mlpf.settings import MlpfSettings
from hwassets.mlpf.tables import MLPF_EVENTS
from hwassets.models import benchmark, config_plots, validation
from hwassets.models.catalog import ONNX_FEED
from hwassets.models.onnx_files import model_file
from hwassets.models.settings import ModelsSettings
from hwassets.models.summaries import to_summary
from hwassets.models.tables import ONNX_BENCHMARKS, ONNX_VALIDATION
from hwassets.models.validation import Criteria, Validation

_RUNTIMES = ("onnxruntime", "onnxruntime-gpu")


class ValidationConfig(BuildConfig):
    events: int | None = Field(default=None, description="MLPF's test events to use. By default, as in hwassets.toml.")


class OnnxValidation(BuiltStep):
    asset = "onnx_validation"
    description = f"{ONNX_VALIDATION.description} A click on Materialize always measures again."
    family = configs.BY_BOTH
    deps = (OnnxExport.asset, MlpfCheckpoint.asset, MlpfEvents.asset)
    tables = (ONNX_VALIDATION,)
    code_version = str(validation.VERSION)
    measures = True
    config_type = ValidationConfig

    def cells(self, lab: Lab) -> list[Cell]:
        return [Cell(device, name) for name in configs.model_configs(lab) for device in configs.devices(lab)]

    def default_cells(self, lab: Lab) -> list[Cell]:
        return [Cell(device, name) for name in configs.default_configs(lab) for device in configs.devices(lab)]

    def about_host(self, lab: Lab) -> list[str]:
        return configs.missing_devices(lab) if configs.default_configs(lab) or onnx_models(lab) else []

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        config, settings = configs.config_of(lab, cell), configs.device_settings(lab, cell.device)
        settings |= {name: str(value) for name, value in vars(_criteria(lab, cell)).items()}
        if config and config.factory:
            inputs = configs.upstream(lab, cell.config, OnnxExport.asset)
            settings |= factory_settings(lab, config.factory)
        else:
            inputs = configs.upstream(lab, cell.config, *self.deps)
            plan = lab.settings().section(MlpfSettings).plan(cell.config or "")
            runs_on = "cuda" if settings["runs_on"].startswith("cuda") else "cpu"
            settings["events"] = str(self.overrides.get("events") or plan.events_for(cell.device or "", runs_on))
        return Recipe(self.asset, cell, self.code_version, inputs, (), settings, library_versions("torch", *_RUNTIMES))

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        cell, (setup, hardware) = recipe.cell, configs.setup_of(lab, recipe.cell.device)
        is_mlpf, chosen, events_origin = "events" in recipe.settings, {}, None
        if is_mlpf and configs.config_of(lab, cell):
            events = configs.required(recipe.inputs, MlpfEvents.asset)
            events_origin = rows_of(lab, events, MLPF_EVENTS)[0]["origin"]
            test = lab.store.verified(events.artifacts["events"]) / "test"
            chosen = {"events": str(test), "count": int(recipe.settings["events"])}
        factory, about = subject_of(lab, cell, recipe.inputs, **chosen)
        exported = configs.required(recipe.inputs, OnnxExport.asset)
        _require_same_model(lab, recipe, exported)
        files = {name: lab.store.verified(stored) for name, stored in exported.artifacts.items()}
        run = Validation(factory, files, setup, _criteria(lab, cell), folder)
        origin = derived_origin("measured", events_origin, about["origin"])
        shared = {"hardware": hardware, "origin": origin} | {
            key: about.get(key) for key in ("train_loss", "valid_loss")
        }
        rows = [row | shared for row in run.run(self.tell)]
        artifacts = _plots(run, rows, f"{cell} ({origin})", is_mlpf, folder)
        system = {"device": setup.runs_on, "num_threads": setup.threads, "cpu": host.cpu_name()}
        system |= {"gpu": hardware if setup.runs_on == "cuda" else None, "pytorch_version": recipe.libraries["torch"]}
        system["onnxruntime_version"] = min(recipe.libraries[name] for name in _RUNTIMES)  # the installed one
        artifacts["summary.json"] = folder / "summary.json"
        artifacts["summary.json"].write_text(json.dumps(to_summary(rows, system), indent=1))
        where = f"onnx_validation/{slug(cell.device or '')}/{slug(cell.config or '')}"
        exports = {f"{where}/{path.name}": name for name, path in artifacts.items()}
        return Built(len(rows), [(ONNX_VALIDATION, ONNX_VALIDATION.from_rows(rows))], artifacts, exports)


def _require_same_model(lab: Lab, recipe: Recipe, exported: Any) -> None:
    """Files of an older model would fail parity for no fault of the export."""
    known = lab.state().materializations
    weights = [built.data_version for built in recipe.inputs if built.asset == MlpfCheckpoint.asset]
    if [
        known[key].data_version for key in exported.inputs
    ] != weights or exported.settings.items() - recipe.settings.items():
        raise HwassetsError(f"its ONNX files are of an older model; materialize {OnnxExport.asset} first")


def _criteria(lab: Lab, cell: Cell) -> Criteria:
    models = lab.settings().section(ModelsSettings)
    own = models.factories.get(cell.config or "", models)
    return Criteria(
        models.repeats, own.tolerance_fp32 or models.tolerance_fp32, own.tolerance_fp16 or models.tolerance_fp16
    )


def _plots(run: Validation, rows: list[dict[str, Any]], title: str, with_jets: bool, folder: Path) -> dict[str, Path]:
    plots = dict([*config_plots.runtime_plots(rows, title), *config_plots.output_plots(run, rows, title)])
    if with_jets and (jets := config_plots.distribution_plot(run, rows, jet_pts, title, "jet pt (anti-kt, R = 0.4)")):
        plots["jet_pt_distribution"] = jets
    return {name: save(axes, folder / f"{slug(name)}.png") for name, axes in plots.items()}


class OnnxBenchmarks(BuiltStep):
    asset = "onnx_benchmarks"
    description = f"{ONNX_BENCHMARKS.description} A click on Materialize always measures again."
    family = Family("onnx", group_name=configs.FILES_GROUP)
    deps = (ONNX_FEED.asset,)
    tables = (ONNX_BENCHMARKS,)
    code_version = str(benchmark.VERSION)
    measures = True

    def cells(self, lab: Lab) -> list[Cell]:
        return [Cell(device, name) for name in onnx_models(lab) for device in configs.devices(lab)]

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        model, models = onnx_models(lab).get(cell.config or ""), lab.settings().section(ModelsSettings)
        settings = configs.device_settings(lab, cell.device) | {"seconds": str(models.benchmark_seconds)}
        if model:
            settings |= {"axes": json.dumps(_axes(models, model), sort_keys=True), "origin": model.origin}
        sources = [model.source.source_id] if model else []
        return Recipe(self.asset, cell, self.code_version, (), sources, settings, library_versions(*_RUNTIMES))

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        setup, hardware = configs.setup_of(lab, recipe.cell.device)
        model, models = onnx_models(lab).get(recipe.cell.config or ""), lab.settings().section(ModelsSettings)
        if model is None:
            raise Unavailable("no imported ONNX model has this name")
        with Content(model.copy(lab)).unpacked() as path:
            row = benchmark.benchmark(model_file(path), setup, _axes(models, model), models.benchmark_seconds)
        origin = derived_origin("measured", model.origin)
        row |= {"name": model.row["name"], "hardware": hardware, "model_source_id": model.source.source_id}
        return Built(1, [(ONNX_BENCHMARKS, ONNX_BENCHMARKS.from_rows([row | {"origin": origin}]))])


def _axes(models: ModelsSettings, model: Imported) -> dict[str, int]:
    """Only those that the model has, so that setting another model's does not measure this one again."""
    stated, inputs = models.axes | models.axes_for.get(model.row["name"], {}), dict(model.row["inputs"])
    names = {size for text in inputs.values() for size in text.partition("[")[2].removesuffix("]").split(", ")}
    return {key: size for key, size in stated.items() if key in names or key.rpartition(":")[0] in inputs}
