"""Benchmarks by device and imported model."""

import json
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.errors import Unavailable
from hwassets.base.origins import derived_origin
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_files import ImportedFile
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.provenance import library_versions
from hwassets.lab.storage.entries import Partition
from hwassets.models import benchmark
from hwassets.models.assets import devices
from hwassets.models.assets.devices import RUNTIMES
from hwassets.models.assets.files import FILES_GROUP, OnnxModels, onnx_models
from hwassets.models.onnx_files import model_file
from hwassets.models.settings import ModelsSettings
from hwassets.models.tables import ONNX_BENCHMARKS


class OnnxBenchmarks(ComputedAsset):
    name = "onnx_benchmarks"
    description = f"{ONNX_BENCHMARKS.description} A click on Materialize always measures again."
    scheme = PartitionScheme("onnx", group_name=FILES_GROUP)
    deps = (OnnxModels.name,)
    tables = (ONNX_BENCHMARKS,)
    code_version = str(benchmark.VERSION)
    measures = True

    def partitions(self, lab: Lab) -> list[Partition]:
        return [Partition(device, name) for name in onnx_models(lab) for device in devices.measured_devices(lab)]

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        model, models = onnx_models(lab).get(partition.config or ""), lab.settings().section(ModelsSettings)
        settings = devices.device_settings(lab, partition.device) | {"seconds": str(models.benchmark_seconds)}
        if model:
            settings |= {"axes": json.dumps(_axes(models, model), sort_keys=True), "origin": model.origin}
        sources = [model.source.source_id] if model else []
        return BuildInputs(self.name, partition, self.code_version, (), sources, settings, library_versions(*RUNTIMES))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        setup, hardware = devices.setup_of(lab, inputs.partition.device)
        model, models = onnx_models(lab).get(inputs.partition.config or ""), lab.settings().section(ModelsSettings)
        if model is None:
            raise Unavailable("no imported ONNX model has this name")
        with Content(model.copy(lab)).unpacked() as path:
            row = benchmark.benchmark(model_file(path), setup, _axes(models, model), models.benchmark_seconds)
        origin = derived_origin("measured", model.origin)
        row |= {"name": model.row["name"], "hardware": hardware, "model_source_id": model.source.source_id}
        return Built(1, [(ONNX_BENCHMARKS, ONNX_BENCHMARKS.from_rows([row | {"origin": origin}]))])


def _axes(models: ModelsSettings, model: ImportedFile) -> dict[str, int]:
    """Returns only the axes that this model has, so that setting another model's does not measure it again."""
    stated, inputs = models.axes | models.axes_for.get(model.row["name"], {}), dict(model.row["inputs"])
    names = {size for text in inputs.values() for size in text.partition("[")[2].removesuffix("]").split(", ")}
    return {key: size for key, size in stated.items() if key in names or key.rpartition(":")[0] in inputs}
