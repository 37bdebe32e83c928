"""Registers the domain."""

from hwassets.base.readers import Catalog, Feed
from hwassets.models import settings, tables
from hwassets.models.checkpoints import CHECKPOINT
from hwassets.models.onnx_files import ONNX, ONNX_WITH_DATA
from hwassets.models.summaries import SUMMARY, SUMMARY_TREE, validation_clutter

CHECKPOINT_FEED = Feed("checkpoints", (tables.CHECKPOINTS, tables.CHECKPOINT_TENSORS, tables.TRAINING_HISTORY))
ONNX_FEED = Feed("onnx_models", (tables.ONNX_MODELS, tables.ONNX_OPERATORS))
VALIDATION_FEED = Feed("imported_validation", (tables.ONNX_VALIDATION,))

CATALOG = Catalog(
    readers=(CHECKPOINT, ONNX, ONNX_WITH_DATA, SUMMARY, SUMMARY_TREE),
    feeds=(CHECKPOINT_FEED, ONNX_FEED, VALIDATION_FEED),
    tables=(*CHECKPOINT_FEED.tables, *ONNX_FEED.tables, tables.ONNX_VALIDATION, tables.ONNX_BENCHMARKS),
    clutter=(validation_clutter,),
    sections=(("models", settings.ModelsSettings, settings.HELP),),
)
