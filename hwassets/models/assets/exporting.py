"""ONNX files by config, for MLPF and for a user's factory alike."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hwassets.base.children import Launch, run_child
from hwassets.base.errors import Unavailable
from hwassets.base.hashes import content_version
from hwassets.base.keys import slug
from hwassets.base.paths import expand
from hwassets.base.readers import Batch
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.lab import Lab
from hwassets.lab.provenance import library_versions
from hwassets.lab.storage.entries import Materialized, Partition
from hwassets.mlpf.assets.configs import config_of, model_configs, required, upstream
from hwassets.mlpf.assets.training import MlpfAsset, MlpfCheckpoint
from hwassets.models.onnx_files import model_batches
from hwassets.models.settings import FactorySettings, ModelsSettings
from hwassets.models.subject import Factory
from hwassets.models.tables import ONNX_MODELS, ONNX_OPERATORS

_EXPORT_VERSION = 3


def factory_settings(lab: Lab, stated: FactorySettings) -> dict[str, str]:
    """What a factory's model depends on: its arguments, and the content of its files."""
    files = {stated.factory: Factory(stated.factory, folder=lab.paths.root).file}
    files |= {name: lab.paths.root / expand(name) for name in stated.depends_on}
    hashes = {name: content_version(path) for name, path in files.items()}
    return hashes | {"arguments": json.dumps(stated.arguments, sort_keys=True, default=str)}


def subject_of(
    lab: Lab, partition: Partition, inputs: Sequence[Materialized], **more: Any
) -> tuple[Factory, dict[str, Any]]:
    """The factory of a config's model, and its origin and losses."""
    config = config_of(lab, partition)
    if config is None:
        raise Unavailable("hwassets.toml and the imported experiments have no such config")
    if config.factory:
        return Factory(config.factory.factory, config.factory.arguments, lab.paths.root), {"origin": "measured"}
    artifacts = required(inputs, MlpfCheckpoint.name).artifacts
    last = [stored for stored in artifacts.values() if stored.path.endswith(".pth")][-1]
    checkpoint, stated = lab.store.verified(last), lab.store.verified(artifacts["hyperparameters.json"])
    arguments = {"checkpoint": str(checkpoint), "hyperparameters": str(stated)} | more
    return Factory("hwassets.mlpf.subject:load", arguments, lab.paths.root), json.loads(stated.read_text())


class OnnxExport(MlpfAsset):
    name = "onnx_export"
    description = "A config's ONNX files, one for each variant, with dynamic batch and length."
    deps = (MlpfCheckpoint.name,)
    tables = (ONNX_MODELS, ONNX_OPERATORS)
    code_version = str(_EXPORT_VERSION)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in model_configs(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config, libraries = config_of(lab, partition), library_versions("onnx", "torch")
        stated, models = config.factory if config else None, lab.settings().section(ModelsSettings)
        exporter = stated.exporter if stated and stated.exporter else models.exporter
        settings = {"exporter": str(exporter)} | (factory_settings(lab, stated) if stated else {})
        builds = [] if stated else upstream(lab, partition.config, *self.deps)
        return BuildInputs(self.name, partition, self.code_version, builds, (), settings, libraries)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        name, (factory, about) = inputs.partition.config or "", subject_of(lab, inputs.partition, inputs.builds)
        limit = 5 * lab.settings().section(ModelsSettings).time_limit_s
        exporter = inputs.settings["exporter"]
        files, notes = {}, []
        tables: list[Batch] = []
        for variant, described, fault in run_child(
            "hwassets.models.export:export", (factory, folder, exporter), limit, Launch(folder=factory.folder)
        ):
            if fault:
                notes.append(f"{variant.name}: {fault}")
                continue
            files[variant.file] = folder / (Path(variant.file).stem if described[0]["external_data"] else variant.file)
            shared = {"name": f"{name}.{files[variant.file].stem}", "config": name, "origin": about["origin"]}
            tables += model_batches(described, shared, {"exporter": exporter})
        exports = {f"onnx/{slug(name)}/{path.name}": file for file, path in files.items()}
        return Built(len(files), tables, files, exports, "; ".join(notes) or None)
