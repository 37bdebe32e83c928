"""Imported artifacts and reports, estimates, simulations, and the list of all PIM assets."""

import json
from pathlib import Path

from hwassets.base.children import run_child
from hwassets.base.content import Content
from hwassets.base.errors import Unavailable
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.base.plots import save
from hwassets.base.readers import Catalog
from hwassets.base.tools import located, tool_version
from hwassets.defs.imported import Imported, by_name, onnx_models
from hwassets.defs.partitions import Family
from hwassets.defs.pim.compiling import PIM, PimCompiled, architectures, target_of, target_settings
from hwassets.defs.steps import BuiltStep, FedStep, Step
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.stored_rows import rows_of, source_rows
from hwassets.models.onnx_files import model_file
from hwassets.pim import estimates, simulation
from hwassets.pim.artifacts import load_artifact
from hwassets.pim.catalog import ARTIFACT_FEED, REPORT_FEED
from hwassets.pim.outside import Simulator
from hwassets.pim.plots import timeline_plot
from hwassets.pim.settings import PimSettings
from hwassets.pim.tables import PIM_ARTIFACTS, PIM_ESTIMATES, PIM_SIMULATIONS


class PimArtifacts(FedStep):
    family = Family("pim_imported", group_name="pim")
    inputs = "pim_files"


class PimReports(FedStep):
    family = Family("pim_report", group_name="pim")
    inputs = "pimsim_logs"


def _imported(lab: Lab) -> dict[Cell, Imported]:
    """An artifact whose device is no architecture is estimated on each."""
    found, known = [Imported(source, row) for source, row in source_rows(lab, PIM_ARTIFACTS)], architectures(lab)
    taken = onnx_models(lab)
    return {
        Cell(device, name): artifact
        for device in known
        for name, artifact in by_name(
            lab, [a for a in found if a.source.devices[0] == device or a.source.devices[0] not in known], taken
        ).items()
    }


def _compiled(lab: Lab, cell: Cell) -> list[Materialized]:
    built = lab.state().current.get((PimCompiled.asset, cell))
    return [built] if built else []


def _output(recipe: Recipe) -> Materialized:
    if not recipe.inputs or not recipe.inputs[0].rows:
        raise Unavailable(f"it has no artifact; see {PimCompiled.asset}")
    return recipe.inputs[0]


class PimEstimates(BuiltStep):
    asset = "pim_estimates"
    description = PIM_ESTIMATES.description
    family = PIM
    deps, wide_deps = (PimCompiled.asset, ARTIFACT_FEED.asset), (ARTIFACT_FEED.asset,)
    tables = (PIM_ESTIMATES,)
    code_version = str(estimates.VERSION)

    def cells(self, lab: Lab) -> list[Cell]:
        return [*PimCompiled().cells(lab), *_imported(lab)]

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        imported, settings = _imported(lab).get(cell), target_settings(lab, cell.device)
        if imported:
            return Recipe(
                self.asset,
                cell,
                self.code_version,
                (),
                [imported.source.source_id],
                settings | {"verdict": imported.row["verdict"]},
            )
        return Recipe(self.asset, cell, self.code_version, _compiled(lab, cell), (), settings)

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        if imported := _imported(lab).get(recipe.cell):
            path, key, about = imported.copy(lab), imported.source.source_id, imported.row | {"origin": imported.origin}
        else:
            built = _output(recipe)
            path, key, about = (
                lab.store.verified(built.artifacts["output"]),
                built.materialization_id,
                rows_of(lab, built, PIM_ARTIFACTS)[0],
            )
        artifact, origin = (
            load_artifact(path, for_timing=True),
            derived_origin("estimated", about["origin"]),
        )
        found = estimates.estimate(artifact, target_of(lab, recipe.cell.device))
        row = found.figures | {
            "verdict": about["verdict"],
            "compiler": about["compiler"],
            "artifact_id": key,
            "origin": origin,
        }
        files = {"timeline": save(timeline_plot(found.timeline, f"{recipe.cell} ({origin})"), folder / "timeline.png")}
        files["report"] = folder / "pipeline_periodic.json"
        files["report"].write_text(json.dumps(found.periodic_report(artifact)))
        where = "pim_estimates/" + "/".join(slug(part or "") for part in recipe.cell)
        return Built(
            1,
            [(PIM_ESTIMATES, PIM_ESTIMATES.from_rows([row]))],
            files,
            {f"{where}/{file.name}": name for name, file in files.items()},
        )


class PimSimulations(BuiltStep):
    asset = "pim_simulations"
    description = PIM_SIMULATIONS.description
    family = PIM
    deps = (PimCompiled.asset,)
    tables = (PIM_SIMULATIONS,)
    code_version = str(simulation.VERSION)

    def cells(self, lab: Lab) -> list[Cell]:
        return PimCompiled().cells(lab)

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        used, outside = library_versions("numpy", "onnxruntime"), _simulator(lab)
        used |= {"the simulator": tool_version([*outside.command, *outside.stall_arguments])} if outside else {}
        return Recipe(self.asset, cell, self.code_version, _compiled(lab, cell), libraries=used)

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        built = _output(recipe)
        [about], seconds = rows_of(lab, built, PIM_ARTIFACTS), lab.settings().section(PimSettings).time_limit_s
        model = Imported(lab.state().sources[about["model_source_id"]], {})
        shared = {"compiler": about["compiler"], "artifact_id": built.materialization_id, "origin": about["origin"]}
        with Content(model.copy(lab)).unpacked() as path:
            arguments = (model_file(path), lab.store.verified(built.artifacts["output"]), _simulator(lab))
            rows = [row | shared for row in run_child("hwassets.pim.simulation:simulate", arguments, 2 * seconds)]
        return Built(len(rows), [(PIM_SIMULATIONS, PIM_SIMULATIONS.from_rows(rows))])


def _simulator(lab: Lab) -> Simulator | None:
    stated = lab.settings().section(PimSettings)
    return (
        Simulator(located(stated.simulator, lab.paths.root), stated.stall_arguments, stated.time_limit_s)
        if stated.simulator
        else None
    )


def pim_steps(catalog: Catalog) -> list[Step]:
    return [
        PimArtifacts(ARTIFACT_FEED, catalog),
        PimReports(REPORT_FEED, catalog),
        PimCompiled(),
        PimEstimates(),
        PimSimulations(),
    ]
