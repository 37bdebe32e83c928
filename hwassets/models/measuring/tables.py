"""The tables of what is measured of an ONNX model: its speed, its profile, and how its variants agree."""

from hwassets.base.tables import (
    CONFIG,
    DEVICE,
    LABELS,
    MATERIALIZATION_ID,
    MEASURED_AT,
    ORIGIN,
    OUT_OF_DATE,
    RUN_ID,
    Column,
    Table,
    Type,
)
from hwassets.models.tables import CPU_NODE_SHARE, MEMORY, MODEL, OTHER_BUSY_CORES, SETUP, SNR, TOP1

_INPUTS = Column("inputs", Type.TEXT_MAP, "Type and shape by name, as it was run.")
_INPUTS_FILE = Column("inputs_file", Type.TEXT, "The file of real inputs; NULL if they were made up.")
_CAVEAT = Column("caveat", Type.TEXT, "Why its figures need care, such as made-up inputs.")
_FAILURE = Column("failure", Type.TEXT, "Why this point of the sweep did not run.")
_POINT = (Column("axes", Type.TEXT_MAP, "The size of each dynamic axis."), _INPUTS_FILE, _CAVEAT, LABELS)
BUILT = (
    Column("model_source_id", Type.TEXT, "The model's source, a row of `sources`; NULL if it was made here."),
    RUN_ID,
    MEASURED_AT,
    ORIGIN,
    MATERIALIZATION_ID,
)
_AGREEMENT = (
    Column(
        "passed", Type.BOOL, "Whether it agrees with the reference; NULL if it is not judged, for lack of real inputs."
    ),
    Column("reason", Type.TEXT, "Why it has not passed."),
    Column("max_abs_error", Type.FLOAT, "The largest absolute difference from the reference."),
    Column("mean_abs_error", Type.FLOAT, "The mean of those differences."),
    Column("cosine", Type.FLOAT, "The cosine between all of its values and the reference's."),
    SNR,
)
SERIES = Column(
    "model", Type.TEXT, "The name that a repository's revisions or a factory's checkpoints share; else NULL."
)
NEWER_VERSION = Column(
    "newer_version", Type.TEXT, "A later version that had been measured already. It then makes no history."
)

ONNX_BENCHMARKS = Table(
    "onnx_benchmarks",
    "One row per benchmark of an ONNX model in ONNX Runtime, at one shape and number of threads.",
    (
        DEVICE,
        CONFIG,
        MODEL,
        _INPUTS,
        *(
            Column(f"latency_p{p}_ms", Type.FLOAT, f"The {p}th percentile of a call's time.", "ms")
            for p in (50, 90, 99)
        ),
        Column("latency_mean_ms", Type.FLOAT, "The mean time of a call.", "ms"),
        Column("latency_min_ms", Type.FLOAT, "The shortest.", "ms"),
        Column("repeats", Type.INT, "Timed calls, after warm-up."),
        Column("load_ms", Type.FLOAT, "The time to load and optimise the model.", "ms"),
        *MEMORY,
        *SETUP,
        *BUILT,
        CPU_NODE_SHARE,
        OUT_OF_DATE,
        *_POINT,
        _FAILURE,
        Column("batch", Type.INT, "The first axis of the inputs that have several; 1 if they differ in it."),
        Column("throughput_per_s", Type.FLOAT, "That batch over the mean time of a call.", "1/s"),
        Column("macs", Type.INT, "Multiply-accumulates of a call's convolutions and matrix products, at this shape."),
        Column("macs_note", Type.TEXT, "Why macs is NULL."),
        Column("energy_mj", Type.FLOAT, "All that the meter counted in the timed loop, for one call.", "mJ"),
        Column("energy_above_idle_mj", Type.FLOAT, "The same, less the idle power before and after.", "mJ"),
        Column("energy_uncertainty_mj", Type.FLOAT, "That figure's, from the idle drift and the meter's steps.", "mJ"),
        Column("meter", Type.TEXT, "The meter."),
        Column("meter_domain", Type.TEXT, "What it covers, such as package or gpu."),
        Column("energy_reason", Type.TEXT, "Why there is no energy."),
        SERIES,
        NEWER_VERSION,
        OTHER_BUSY_CORES,
    ),
)
ONNX_PROFILE = Table(
    "onnx_profile",
    "One row per profile of an ONNX model, shape, number of threads and node, after ONNX Runtime's fusions.",
    (
        DEVICE,
        CONFIG,
        MODEL,
        _INPUTS,
        Column("node_index", Type.INT, "Its place in the order of execution, from 0."),
        Column("node", Type.TEXT, "Its name."),
        Column("op_type", Type.TEXT, "Its operator."),
        Column("provider", Type.TEXT, "ONNX Runtime's execution provider that ran it."),
        Column("time_ms", Type.FLOAT, "Its mean time in a call; for a loop or a branch, without its body.", "ms"),
        Column("share", Type.FLOAT, "That over run_ms.", "fraction"),
        Column("runs_per_call", Type.FLOAT, "How often a call runs it."),
        Column("run_ms", Type.FLOAT, "The mean time of a whole call under the profiler, which slows it.", "ms"),
        Column("repeats", Type.INT, "Profiled calls, after warm-up."),
        *SETUP,
        *_POINT,
        *BUILT,
        OUT_OF_DATE,
        OTHER_BUSY_CORES,
    ),
)
ONNX_COMPARISONS = Table(
    "onnx_comparisons",
    "One row per comparison of a variant with its float32 file, at one shape. Its errors are its worst output's.",
    (
        DEVICE,
        CONFIG,
        MODEL,
        Column("reference", Type.TEXT, "The float32 model."),
        Column("precision", Type.TEXT, "The variant's: quantised, float16 or float32."),
        _INPUTS,
        Column("speedup", Type.FLOAT, "The reference's latency over the variant's."),
        Column("speedup_low", Type.FLOAT, "The lower end of its 95% interval."),
        Column("speedup_high", Type.FLOAT, "The upper end."),
        Column("reference_ms", Type.FLOAT, "The reference's latency.", "ms"),
        Column("latency_ms", Type.FLOAT, "The variant's.", "ms"),
        *_AGREEMENT,
        Column("min_snr_db", Type.FLOAT, "The SNR that each output must reach.", "dB"),
        Column("first_diverging_layer", Type.TEXT, "If it fails, the reference's first node that is under that SNR."),
        Column("first_diverging_tensor", Type.TEXT, "That node's output, which has the same name in both files."),
        Column("divergence", Type.TEXT, "How far that tensor is from the reference's."),
        Column("n_calls", Type.INT, "The calls whose outputs were compared."),
        _FAILURE,
        *SETUP,
        *_POINT,
        Column("reference_source_id", Type.TEXT, "The float32 model's source."),
        *BUILT,
        OUT_OF_DATE,
        TOP1,
        Column("min_top1", Type.FLOAT, "The top-1 agreement that each output must reach.", "fraction"),
        OTHER_BUSY_CORES,
    ),
)
ONNX_COMPARISON_OUTPUTS = Table(
    "onnx_comparison_outputs",
    "One row per row of `onnx_comparisons` and output.",
    (
        DEVICE,
        CONFIG,
        _INPUTS,
        Column("output", Type.TEXT, "Its name in the reference."),
        *_AGREEMENT,
        SETUP[-1],
        _INPUTS_FILE,
        _CAVEAT,
        ORIGIN,
        MATERIALIZATION_ID,
        TOP1,
    ),
)
