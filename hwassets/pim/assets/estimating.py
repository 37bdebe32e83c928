"""Estimates of every artifact's speed, and simulations of the compiled ones."""

import json
from pathlib import Path

from hwassets.base.children import run_child
from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.keys import slug
from hwassets.base.origins import derived_origin
from hwassets.base.plots import save
from hwassets.base.tools import located, tool_version
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.storage.entries import Materialized, Partition
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.state import Source
from hwassets.lab.storage.stored_rows import rows_of, source_rows
from hwassets.models.assets.imported_models import onnx_models
from hwassets.pim import estimates, simulation
from hwassets.pim.artifacts import load_artifact
from hwassets.pim.assets.compiling import PIM, PimCompiled, architectures, target_of, target_settings
from hwassets.pim.assets.files import PimArtifacts
from hwassets.pim.outside import Simulator
from hwassets.pim.plots import timeline_plot
from hwassets.pim.settings import PimSettings
from hwassets.pim.tables import PIM_ARTIFACTS, PIM_ESTIMATES, PIM_SIMULATIONS


def _imported(lab: Lab) -> dict[Partition, ImportedFile]:
    """Returns the imported artifacts by partition. One whose device is no architecture is listed for each."""
    found, known = [ImportedFile(source, row) for source, row in source_rows(lab, PIM_ARTIFACTS)], architectures(lab)
    taken = onnx_models(lab)

    def named_on(device: str) -> dict[str, ImportedFile]:
        def is_here(source: Source) -> bool:
            return source.devices[0] == device or source.devices[0] not in known

        names = given_names(lab.state(), PIM_ARTIFACTS.name, taken, is_here)
        return by_name(lab, [artifact for artifact in found if is_here(artifact.source)], names)

    return {Partition(device, name): artifact for device in known for name, artifact in named_on(device).items()}


def _compiled(lab: Lab, partition: Partition) -> list[Materialized]:
    built = lab.state().current.get((PimCompiled.name, partition))
    return [built] if built else []


def _output(inputs: BuildInputs) -> Materialized:
    if not inputs.builds or not inputs.builds[0].rows:
        raise Unavailable(f"it has no artifact; see {PimCompiled.name}")
    return inputs.builds[0]


class PimEstimates(ComputedAsset):
    name = "pim_estimates"
    scheme = PIM
    deps, wide_deps = (PimCompiled.name, PimArtifacts.name), (PimArtifacts.name,)
    tables = (PIM_ESTIMATES,)
    code_version = str(estimates.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [*PimCompiled().partitions(lab), *_imported(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        imported, settings = _imported(lab).get(partition), target_settings(lab, partition.device)
        if imported:
            return BuildInputs(
                self.name,
                partition,
                self.code_version,
                (),
                [imported.source.source_id],
                settings | {"verdict": imported.row["verdict"]},
            )
        return BuildInputs(self.name, partition, self.code_version, _compiled(lab, partition), (), settings)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        if imported := _imported(lab).get(inputs.partition):
            path, key, about = imported.copy(lab), imported.source.source_id, imported.row | {"origin": imported.origin}
        else:
            built = _output(inputs)
            path, key, about = (
                lab.store.verified(built.artifacts["output"]),
                built.materialization_id,
                rows_of(lab, built, PIM_ARTIFACTS)[0],
            )
        artifact, origin = (
            load_artifact(path, for_timing=True),
            derived_origin("estimated", about["origin"]),
        )
        found = estimates.estimate(artifact, target_of(lab, inputs.partition.device))
        row = found.figures | {
            "verdict": about["verdict"],
            "compiler": about["compiler"],
            "artifact_id": key,
            "origin": origin,
        }
        files = {
            "timeline": save(timeline_plot(found.timeline, f"{inputs.partition} ({origin})"), folder / "timeline.png")
        }
        files["report"] = folder / "pipeline_periodic.json"
        files["report"].write_text(json.dumps(found.periodic_report(artifact)))
        where = "pim_estimates/" + "/".join(slug(part or "") for part in inputs.partition)
        return Built(
            1,
            [(PIM_ESTIMATES, PIM_ESTIMATES.from_rows([row]))],
            files,
            {f"{where}/{file.name}": name for name, file in files.items()},
        )


class PimSimulations(ComputedAsset):
    name = "pim_simulations"
    scheme = PIM
    deps = (PimCompiled.name,)
    tables = (PIM_SIMULATIONS,)
    code_version = str(simulation.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        return PimCompiled().partitions(lab)

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        used, outside = library_versions("numpy", "onnxruntime"), _simulator(lab)
        used |= {"the simulator": tool_version([*outside.command, *outside.stall_arguments])} if outside else {}
        return BuildInputs(self.name, partition, self.code_version, _compiled(lab, partition), libraries=used)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        built = _output(inputs)
        [about], seconds = rows_of(lab, built, PIM_ARTIFACTS), lab.settings().section(PimSettings).time_limit_s
        model = onnx_models(lab).get(inputs.partition.config or "")
        if model is None or model.source.source_id != about["model_source_id"]:
            raise HwassetsError(f"its artifact is of an older model; materialize {PimCompiled.name} first")
        shared = {"compiler": about["compiler"], "artifact_id": built.materialization_id, "origin": about["origin"]}
        with model.opened(lab) as path:
            arguments = (path, lab.store.verified(built.artifacts["output"]), _simulator(lab))
            rows = [row | shared for row in run_child("hwassets.pim.simulation:simulate", arguments, 2 * seconds)]
        return Built(len(rows), [(PIM_SIMULATIONS, PIM_SIMULATIONS.from_rows(rows))])


def _simulator(lab: Lab) -> Simulator | None:
    stated = lab.settings().section(PimSettings)
    return (
        Simulator(located(stated.simulator, lab.paths.root), stated.stall_arguments, stated.time_limit_s)
        if stated.simulator
        else None
    )
