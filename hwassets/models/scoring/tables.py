"""The table of scores."""

from hwassets.base.tables import CONFIG, DEVICE, LABELS, OUT_OF_DATE, Column, Table, Type
from hwassets.models.measuring.tables import BUILT, NEWER_VERSION, SERIES
from hwassets.models.tables import MODEL, SETUP

ONNX_SCORES = Table(
    "onnx_scores",
    "One row per scoring of an ONNX model on a test set, and metric: accuracy, perplexity, or a function of yours.",
    (
        DEVICE,
        CONFIG,
        MODEL,
        Column("metric", Type.TEXT, "accuracy, perplexity, or your function's name."),
        Column("value", Type.FLOAT, "Over all scored samples. An accuracy is from 0 to 1."),
        Column("low", Type.FLOAT, "The lower end of its 95% interval."),
        Column("high", Type.FLOAT, "The upper end."),
        Column("better", Type.TEXT, "higher or lower."),
        Column("is_main", Type.BOOL, "Whether `what_to_ship` shows it: the first metric of the first test set."),
        Column("reference", Type.TEXT, "A variant's float32 model."),
        Column("reference_value", Type.FLOAT, "That model's value on the same samples."),
        Column("loss", Type.FLOAT, "How much worse the value is than that; below 0 if it is better."),
        Column("loss_low", Type.FLOAT, "The lower end of its 95% interval."),
        Column("loss_high", Type.FLOAT, "The upper end."),
        Column("has_lost", Type.BOOL, "Whether loss_low is above 0, and the loss over `max_loss` of that value."),
        Column("failure", Type.TEXT, "Why there is no value."),
        Column("inputs_file", Type.TEXT, "The test set."),
        Column("n_samples", Type.INT, "Its samples that were scored."),
        Column("n_calibration", Type.INT, "Those that were left out, since they calibrate a variant."),
        Column("test_set", Type.TEXT, "A hash of the scored samples and labels. Only values that share it compare."),
        *SETUP,
        SERIES,
        NEWER_VERSION,
        LABELS,
        *BUILT,
        OUT_OF_DATE,
    ),
)
