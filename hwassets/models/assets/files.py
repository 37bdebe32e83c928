"""Imported checkpoints, ONNX files and validation summaries."""

from hwassets.lab.building.assets import Details, Png
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.building.stored_rows import rows_of
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.storage.entries import Materialized
from hwassets.models.plots.config_plots import loss_plot
from hwassets.models.tables import (
    CHECKPOINT_TENSORS,
    CHECKPOINTS,
    ONNX_MODELS,
    ONNX_OPERATORS,
    ONNX_VALIDATION,
    TRAINING_HISTORY,
)
from hwassets.output.plots import to_png

FILES_GROUP = "model_files"


class Checkpoints(ImportedAsset):
    name = "checkpoints"
    tables = (CHECKPOINTS, CHECKPOINT_TENSORS, TRAINING_HISTORY)
    scheme = PartitionScheme("checkpoint", ("config",), FILES_GROUP)
    inputs = "checkpoint_files"

    def details(self, lab: Lab, built: Materialized) -> Details:
        sources = lab.state().sources_read(built)
        history = [row for source in sources for row in rows_of(lab, source.reading, TRAINING_HISTORY)]
        return {"loss": Png(to_png(loss_plot(history, f"{built.partition} (imported)")))} if history else {}


class OnnxModels(ImportedAsset):
    name = "onnx_models"
    tables = (ONNX_MODELS, ONNX_OPERATORS)
    scheme = PartitionScheme("onnx", ("config",), FILES_GROUP)
    inputs = "onnx_files"
    names_files = True


class ImportedValidation(ImportedAsset):
    name = "imported_validation"
    tables = (ONNX_VALIDATION,)
    scheme = PartitionScheme("imported_validation", group_name=FILES_GROUP)
    inputs = "summary_files"
