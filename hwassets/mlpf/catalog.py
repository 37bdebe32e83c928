"""Registers the domain."""

from hwassets.base.readers import Catalog
from hwassets.mlpf import settings
from hwassets.mlpf.experiments import EXPERIMENT, experiment_clutter
from hwassets.mlpf.histories import HISTORY
from hwassets.mlpf.tables import MLPF_EVENTS

CATALOG = Catalog(
    readers=(EXPERIMENT, HISTORY),
    tables=(MLPF_EVENTS,),
    clutter=(experiment_clutter,),
    sections=(("mlpf", settings.MlpfSettings, settings.HELP),),
)
