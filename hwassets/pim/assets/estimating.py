"""Estimates of every artifact's speed, their check by pimsim-nn, and simulations of the compiled artifacts."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError, Unavailable
from hwassets.base.origins import derived_origin
from hwassets.host.children import run_child
from hwassets.host.tools import located, tool_version
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_files import ImportedFile, by_name
from hwassets.lab.building.stored_rows import rows_of, source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.names import given_names
from hwassets.lab.storage.provenance import library_versions
from hwassets.lab.storage.sources import Source
from hwassets.models.assets.known_models import onnx_models
from hwassets.output.plots import save
from hwassets.pim.assets.compiling import PIM, PimCompiled, architectures, target_of, target_settings
from hwassets.pim.assets.files import PimArtifacts
from hwassets.pim.estimate import estimates
from hwassets.pim.estimate.plots import timeline_plot
from hwassets.pim.formats.artifacts import Artifact, load_artifact
from hwassets.pim.settings import PimSettings
from hwassets.pim.simulate import pimsim, simulation
from hwassets.pim.simulate.outside import Simulator
from hwassets.pim.tables import PIM_ARTIFACTS, PIM_ESTIMATES, PIM_SIMULATIONS, PIMSIM_RUNS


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


def _of_compiled(
    asset: ComputedAsset, lab: Lab, partition: Partition, settings: dict[str, str], libraries: dict[str, str]
) -> BuildInputs:
    """A row names its artifact's build, so it is out of date even if a later build wrote the same files."""
    builds = lab.state().current_builds([PimCompiled.name], partition)
    settings = settings | ({"artifact_id": builds[0].materialization_id} if builds else {})
    return asset.built_from(partition, builds=builds, settings=settings, libraries=libraries)


def _output(inputs: BuildInputs) -> Materialized:
    if not inputs.builds or not inputs.builds[0].rows:
        raise Unavailable(f"it has no artifact; see {PimCompiled.name}")
    return inputs.builds[0]


def _timed_artifact(lab: Lab, inputs: BuildInputs) -> tuple[Artifact, dict[str, Any]]:
    """Returns the partition's artifact, as it is timed, and the columns that a row about its speed takes from it."""
    if imported := _imported(lab).get(inputs.partition):
        path, key, about = imported.copy(lab), imported.source.source_id, imported.row | {"origin": imported.origin}
    else:
        built = _output(inputs)
        path, key = lab.store.verified(built.artifacts["output"]), built.materialization_id
        [about] = rows_of(lab, built, PIM_ARTIFACTS)
    shared = {"compiler": about["compiler"], "artifact_id": key, "origin": derived_origin("estimated", about["origin"])}
    return load_artifact(path, for_timing=True), shared | {"verdict": about["verdict"]}


class PimEstimates(ComputedAsset):
    name = "pim_estimates"
    scheme = PIM
    deps = (PimCompiled.name, PimArtifacts.name)
    tables = (PIM_ESTIMATES,)
    code_version = str(estimates.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [*PimCompiled().partitions(lab), *_imported(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        imported, settings = _imported(lab).get(partition), target_settings(lab, partition.device)
        if imported:
            settings["verdict"] = imported.row["verdict"]
            return self.built_from(partition, sources=[imported.source.source_id], settings=settings)
        return _of_compiled(self, lab, partition, settings, {})

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        artifact, shared = _timed_artifact(lab, inputs)
        found = estimates.estimate(artifact, target_of(lab, inputs.partition.device))
        row, title = found.figures | shared, f"{inputs.partition} ({shared['origin']})"
        files = {"timeline": save(timeline_plot(found.timeline, title), folder / "timeline.png")}
        files["report"] = folder / "pipeline_periodic.json"
        files["report"].write_text(json.dumps(found.periodic_report(artifact)))
        exports = {f"pim_estimates/{inputs.partition.path}/{file.name}": name for name, file in files.items()}
        return Built(1, [PIM_ESTIMATES.batch([row])], files, exports)


class PimsimRuns(ComputedAsset):
    name = "pimsim_runs"
    scheme = PIM
    deps = (PimEstimates.name,)
    tables = (PIMSIM_RUNS,)
    code_version = str(pimsim.VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        """With no simulator set, it has only those of an earlier one, so that materializing drops their rows."""
        if lab.settings().section(PimSettings).pimsim:
            return PimEstimates().partitions(lab)
        return list(lab.state().partitions(self.name))

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        same, command = PimEstimates().build_inputs(lab, partition), _pimsim(lab).command
        builds = [*same.builds, *lab.state().current_builds(self.deps, partition)]
        used = {"pimsim-nn": tool_version(command)} if command else {}
        return replace(same, asset=self.name, code_version=self.code_version, builds=builds, libraries=used)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        if not (simulator := _pimsim(lab)).command:
            raise Unavailable("set pimsim under [pim] in hwassets.toml to the path of pimsim-nn's ChipTest")
        estimated = [built for built in inputs.builds if built.asset == PimEstimates.name and built.rows]
        if not estimated:
            raise Unavailable(f"it has no estimate; see {PimEstimates.name}")
        [estimate], (artifact, shared) = rows_of(lab, estimated[0], PIM_ESTIMATES), _timed_artifact(lab, inputs)
        row = simulator.compare(artifact, target_of(lab, inputs.partition.device), estimate)
        row |= {name: shared[name] for name in ("compiler", "artifact_id", "origin")} | {"caveat": estimate["caveat"]}
        return Built(1, [PIMSIM_RUNS.batch([row])], note=row.get("reason"))


def _pimsim(lab: Lab) -> pimsim.Pimsim:
    stated = lab.settings().section(PimSettings)
    return pimsim.Pimsim(located(stated.pimsim, lab.paths.root), stated.pimsim_time_limit_s)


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
        return _of_compiled(self, lab, partition, {}, used)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        built = _output(inputs)
        [about], seconds = rows_of(lab, built, PIM_ARTIFACTS), lab.settings().section(PimSettings).time_limit_s
        model = onnx_models(lab).get(inputs.partition.config or "")
        if model is None or model.source_id != about["model_source_id"]:
            raise HwassetsError(f"its artifact is of an older model; materialize {PimCompiled.name} first")
        shared = {"compiler": about["compiler"], "artifact_id": built.materialization_id, "origin": about["origin"]}
        with model.opened(lab) as path:
            arguments = (path, lab.store.verified(built.artifacts["output"]), _simulator(lab))
            rows = [
                row | shared for row in run_child("hwassets.pim.simulate.simulation:simulate", arguments, 2 * seconds)
            ]
        return Built(len(rows), [PIM_SIMULATIONS.batch(rows)])


def _simulator(lab: Lab) -> Simulator | None:
    stated = lab.settings().section(PimSettings)
    if not stated.simulator:
        return None
    return Simulator(located(stated.simulator, lab.paths.root), stated.stall_arguments, stated.time_limit_s)
