"""Each ONNX model, compiled for each architecture."""

from pathlib import Path

from hwassets.base.errors import HwassetsError, Unavailable, naming
from hwassets.base.keys import fingerprint
from hwassets.base.origins import derived_origin
from hwassets.base.readers import Notes
from hwassets.host.children import run_child
from hwassets.host.tools import located, tool_version
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_files import matching
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets.known_models import MODEL_ASSETS, made_of, onnx_models
from hwassets.pim import compiler
from hwassets.pim.formats import targets
from hwassets.pim.formats.artifacts import load_artifact
from hwassets.pim.readers.artifact_files import ARTIFACT_FOLDER, artifact_batches
from hwassets.pim.settings import PimSettings
from hwassets.pim.simulate.outside import compile_outside
from hwassets.pim.tables import ARTIFACT_TABLES

PIM = PartitionScheme("pim", is_grid=True)


def architectures(lab: Lab) -> list[str]:
    stated = lab.settings().section(PimSettings)
    if stated.architectures is not None:
        return stated.architectures
    return list(dict.fromkeys([*targets.BUILT_IN, *stated.targets]))


def target_of(lab: Lab, name: str | None) -> targets.Target:
    if path := lab.settings().section(PimSettings).targets.get(name or ""):
        return targets.load_target(name or "", lab.paths.named(path))
    if name not in targets.BUILT_IN:
        raise Unavailable(f"{name} is neither built in nor among the targets of [pim] in hwassets.toml")
    return targets.built_in(name)


def target_settings(lab: Lab, name: str | None) -> dict[str, str]:
    try:
        target = target_of(lab, name)
    except HwassetsError as error:  # its own partitions fail with this when they are built
        return {"target": str(error)}
    return {"target": target.version}


class PimCompiled(ComputedAsset):
    name = "pim_compiled"
    description = "An ONNX model compiled for an architecture, and verified: its rows of `pim_artifacts` and its files."
    scheme = PIM
    deps = MODEL_ASSETS
    tables = ARTIFACT_TABLES
    code_version = fingerprint(compiler.VERSION, ARTIFACT_FOLDER.version)

    def partitions(self, lab: Lab) -> list[Partition]:
        names = matching(onnx_models(lab), lab.settings().section(PimSettings).models)
        return [Partition(device, name) for name in names for device in architectures(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        stated, model = lab.settings().section(PimSettings), onnx_models(lab).get(partition.config or "")
        settings = target_settings(lab, partition.device) | {"stages": str(stated.stages)}
        used = library_versions("onnx", "onnxruntime")
        if stated.compiler:
            used = {"the compiler": tool_version(located(stated.compiler, lab.paths.root))}
        return self.built_from(partition, settings, libraries=used, **made_of(model))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        stated, model = lab.settings().section(PimSettings), onnx_models(lab).get(inputs.partition.config or "")
        if model is None:
            raise Unavailable("no ONNX model has this name")
        target, out, notes = target_of(lab, inputs.partition.device), folder / "output", Notes()
        with model.opened(lab) as path:
            if stated.compiler:
                command = located(stated.compiler, lab.paths.root)
                compile_outside(command, path, target, stated.stages, out, stated.time_limit_s)
            else:
                arguments = (path, target, stated.stages, out)
                list(run_child("hwassets.pim.compiler:compile_model", arguments, stated.time_limit_s))
        origin = derived_origin("imported" if stated.compiler else "proxy", model.origin)
        shared = {"compiler": " ".join(stated.compiler) or compiler.NAME, "origin": origin}
        with naming("the compiler's output"):
            stages = stated.stages if stated.compiler else load_artifact(out).config["stages"]
            tables = artifact_batches(out, shared, {"model_source_id": model.source_id, "stages": stages}, notes)
        note = "; ".join([*map(str, notes.problems), *notes.warnings]) or None
        return Built(1, tables, {"output": out}, {f"pim/{inputs.partition.path}": "output"}, note)
