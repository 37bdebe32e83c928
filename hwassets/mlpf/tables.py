"""The table of event sets."""

from hwassets.base.tables import CONFIG, MATERIALIZATION_ID, ORIGIN, Column, Table, Type

MLPF_EVENTS = Table(
    "mlpf_events",
    "One row per config and split of the collision events that it is trained and validated on.",
    (
        CONFIG,
        Column("split", Type.TEXT, "train; valid, for the loss; or test, for ONNX validation."),
        Column("dataset", Type.TEXT, "The data set's folder; NULL for the toy detector."),
        Column("detector", Type.TEXT, "cms, clic or cld: the layout of the features."),
        Column("n_events", Type.INT, "Events."),
        Column("mean_elements", Type.FLOAT, "Elements in an event, on average."),
        Column("max_elements", Type.INT, "Elements in the largest event."),
        ORIGIN,
        MATERIALIZATION_ID,
    ),
)
