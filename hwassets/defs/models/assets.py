"""The assets that imported model files feed, and the list of all model assets."""

from hwassets.base.plots import to_png
from hwassets.base.readers import Catalog
from hwassets.defs.metadata import image
from hwassets.defs.models.configs import FILES_GROUP
from hwassets.defs.models.exporting import OnnxExport
from hwassets.defs.models.measuring import OnnxBenchmarks, OnnxValidation
from hwassets.defs.models.scaling import RuntimeScaling
from hwassets.defs.models.training import MlpfCheckpoint, MlpfEvents
from hwassets.defs.partitions import Family
from hwassets.defs.steps import FedStep, Metadata, Step
from hwassets.lab.entries import Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.stored_rows import rows_of
from hwassets.models.catalog import CHECKPOINT_FEED, ONNX_FEED, VALIDATION_FEED
from hwassets.models.config_plots import loss_plot
from hwassets.models.tables import TRAINING_HISTORY


class Checkpoints(FedStep):
    family = Family("checkpoint", ("config",), FILES_GROUP)
    inputs = "checkpoint_files"

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        state = lab.state()
        history = [
            row for key in state.sources_of(built) for row in rows_of(lab, state.sources[key].reading, TRAINING_HISTORY)
        ]
        return {"loss": image(to_png(loss_plot(history, f"{built.cell} (imported)")))} if history else {}


class OnnxModels(FedStep):
    family = Family("onnx", ("config",), FILES_GROUP)
    inputs = "onnx_files"


class ImportedValidation(FedStep):
    family = Family("imported_validation", group_name=FILES_GROUP)
    inputs = "summary_files"


def model_steps(catalog: Catalog) -> list[Step]:
    fed = [
        Checkpoints(CHECKPOINT_FEED, catalog),
        OnnxModels(ONNX_FEED, catalog),
        ImportedValidation(VALIDATION_FEED, catalog),
    ]
    return [*fed, OnnxBenchmarks(), MlpfEvents(), MlpfCheckpoint(), OnnxExport(), OnnxValidation(), RuntimeScaling()]
