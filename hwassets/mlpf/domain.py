"""Declares the MLPF domain. The models domain exports and validates what it trains."""

from hwassets.mlpf import settings
from hwassets.mlpf.assets.training import MlpfCheckpoint, MlpfEvents
from hwassets.mlpf.readers.experiments import EXPERIMENT, experiment_clutter
from hwassets.mlpf.readers.histories import HISTORY
from hwassets.plugins import Demo, Domain, Job

DOMAIN = Domain(
    name="mlpf",
    readers=(EXPERIMENT, HISTORY),
    clutter=(experiment_clutter,),
    assets=(MlpfEvents, MlpfCheckpoint),
    jobs=(
        Job(
            "train_and_validate",
            "Trains one config, exports it to ONNX, and validates that on each device. Choose it as the partition.",
            MlpfEvents.name,
            ("onnx_validation", "runtime_scaling"),
        ),
    ),
    settings=(("mlpf", settings.MlpfSettings, settings.HELP),),
    demo=Demo(
        settings='[mlpf]\nprofile = "quick"\nvalidation_events = { cpu = 6, cuda = 6 }\n',
        queries=(
            ("MLPF, trained briefly on toy events: the fastest variant that matches PyTorch", "fastest_variants", {}),
        ),
        hidden_columns=("cpu_node_share",),
    ),
)
