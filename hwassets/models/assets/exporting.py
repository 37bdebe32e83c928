"""ONNX files by config, for every family of models."""

from pathlib import Path

from hwassets.base.keys import slug
from hwassets.base.readers import Batch
from hwassets.host.children import Launch, run_child
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.provenance import library_versions
from hwassets.models.assets import families
from hwassets.models.readers.onnx_files import model_batches
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import ONNX_MODELS, ONNX_OPERATORS
from hwassets.plugins.catalog import Catalog

_EXPORT = "hwassets.models.validation.export:export"
_EXPORT_VERSION = 3


class OnnxExport(ComputedAsset):
    name = "onnx_export"
    description = "A config's ONNX files, one for each variant, with dynamic batch and length."
    scheme = families.BY_CONFIG
    tables = (ONNX_MODELS, ONNX_OPERATORS)
    code_version = str(_EXPORT_VERSION)

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self.deps = tuple(asset for family in families.families() for asset in family.weight_assets)

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in families.all_configs(lab)]

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(None, name) for name in families.default_configs(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        config, models = partition.config or "", lab.settings().section(ModelsSettings)
        settings, builds = {"exporter": str(models.factories.get(config, models).exporter or models.exporter)}, []
        if family := families.family_of(lab, partition):
            settings |= family.model_settings(lab, config)
            builds = lab.state().current_builds(family.weight_assets, partition)
        return self.built_from(partition, builds=builds, settings=settings, libraries=library_versions("onnx", "torch"))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        name = inputs.partition.config or ""
        model = families.required_family(lab, inputs.partition).model(lab, inputs)
        limit = 5 * lab.settings().section(ModelsSettings).time_limit_s
        exporter = inputs.settings["exporter"]
        files, notes = {}, []
        tables: list[Batch] = []
        arguments, launch = (model.factory, folder, exporter), Launch(folder=model.factory.folder)
        for variant, described, fault in run_child(_EXPORT, arguments, limit, launch):
            if fault:
                notes.append(f"{variant.name}: {fault}")
                continue
            files[variant.file] = folder / (Path(variant.file).stem if described[0]["external_data"] else variant.file)
            shared = {"name": f"{name}.{files[variant.file].stem}", "config": name, "origin": model.origin}
            tables += model_batches(described, shared, {"exporter": exporter})
        exports = {f"onnx/{slug(name)}/{path.name}": file for file, path in files.items()}
        return Built(len(files), tables, files, exports, "; ".join(notes) or None)
