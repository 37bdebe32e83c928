"""Declares the MLPF domain. The models domain exports and validates what it trains."""

from hwassets.mlpf import settings
from hwassets.mlpf.assets.training import MlpfCheckpoint, MlpfEvents
from hwassets.mlpf.experiments import EXPERIMENT, experiment_clutter
from hwassets.mlpf.histories import HISTORY
from hwassets.plugins import Demo, Domain

DOMAIN = Domain(
    name="mlpf",
    readers=(EXPERIMENT, HISTORY),
    clutter=(experiment_clutter,),
    assets=(MlpfEvents, MlpfCheckpoint),
    settings=(("mlpf", settings.MlpfSettings, settings.HELP),),
    demo=Demo(
        settings='[mlpf]\nprofile = "quick"\nvalidation_events = { cpu = 6, cuda = 6 }\n',
        queries=(
            ("MLPF, trained briefly on toy events: the fastest variant that matches PyTorch", "fastest_variants", {}),
        ),
        hidden_columns=("cpu_node_share",),
    ),
)
