"""The tables of Kneron's configs, of models' fit and quantisation, and of the toolchain's reports."""

from hwassets.base.tables import (
    CONFIG,
    DEVICE,
    LABELS,
    MATERIALIZATION_ID,
    MEASURED_AT,
    ORIGIN,
    OUT_OF_DATE,
    RUN_ID,
    SOURCE_ID,
    SOURCE_LINE,
    Column,
    Table,
    Type,
)

_PLATFORM = Column("platform", Type.INT, "Kneron's chip, such as 730; as a device it is kdp730.")
_CELL = (DEVICE, CONFIG, _PLATFORM)
_MODEL = Column("model", Type.TEXT, "The ONNX model's name.")
_MODEL_SOURCE = Column("model_source_id", Type.TEXT, "The model's source; NULL if it was made here.")
_SETTING = Column("setting", Type.TEXT, "Data and weight bits, such as d8w4, and an unusual share.")
_OP = Column("op_type", Type.TEXT, "The ONNX operator.")
_EXTRA = Column("extra", Type.TEXT_MAP, "Whatever else the report says of it.")
_BUILT = (ORIGIN, MATERIALIZATION_ID)

CONFIGS = Table(
    "toolchain_configs",
    "One row per Kneron config: the 72 of mode, platform and optimize, and those in hwassets.toml.",
    (
        *_CELL,
        Column("tag", Type.TEXT, "Kneron's name for it, which leaves out bit widths and tuning."),
        Column("key", Type.TEXT, "The tag, with a hash of any other choice. Its file is exports/toolchain/KEY.json."),
        Column(
            "mode", Type.INT, "0 evaluates, 1 compiles, 2 adds the outputs' SNR, 3 every layer's; 51 is Kneron's own."
        ),
        Column("optimize", Type.TEXT, "scaled, or bias adjustment: wqbi-p in parallel, wqbi-s in sequence."),
        *(
            Column(f"{key}_bw", Type.TEXT, f"The bit width of {part}.")
            for key, part in (
                ("dp", "the datapath"),
                ("wt", "weights"),
                ("in", "inputs"),
                ("out", "outputs"),
                ("cpu", "CPU nodes"),
            )
        ),
        Column("flops_ratio", Type.FLOAT, "For mixbw: the share of the work that may be 16-bit."),
        Column("datapath_range_method", Type.TEXT, "percentage or mmse."),
        Column("data_analysis_pct", Type.FLOAT, "The share of absolute values that a range keeps."),
        Column("data_analysis_16b_pct", Type.FLOAT, "The same for 16 bits."),
        Column("data_analysis_threads", Type.INT, "Threads of the analysis."),
        Column("percentile", Type.FLOAT, "For mmse: the width of its search."),
        Column("outlier_factor", Type.FLOAT, "For mmse: larger clips less."),
        Column("fm_cut", Type.TEXT, "The compiler's tiling: default or deep_search."),
        Column("limit_input_formats", Type.BOOL, "An undocumented switch of the compiler."),
        Column("unlock_size_limit", Type.BOOL, "Whether the ONNX file may be up to 100 GB."),
        Column("debug", Type.BOOL, "The generator's debug switch, which sets path.internal."),
        Column("analysis_arguments", Type.TEXT, "The same choices for ktc's analysis(), as JSON."),
        Column("caveat", Type.TEXT, "What of it Kneron's public docs do not know."),
        MATERIALIZATION_ID,
    ),
)
FIT = Table(
    "toolchain_fit",
    "One row per Kneron platform and ONNX model: a forecast, from Kneron's tables, of what its NPU takes.",
    (
        *_CELL,
        _MODEL,
        Column("verdict", Type.TEXT, "fits, partly, refused or unknown."),
        Column("n_npu", Type.INT, "Nodes that the NPU takes."),
        Column("n_outside", Type.INT, "Nodes that it does not: for the CPU, a rewrite by the toolchain, or a failure."),
        Column("n_unknown", Type.INT, "Nodes that the tables or the model leave open."),
        Column("outside_operators", Type.TEXT, "The operators of those outside."),
        Column("unknown_operators", Type.TEXT, "The operators of those left open."),
        Column("note", Type.TEXT, "What concerns the model as a whole."),
        _MODEL_SOURCE,
        *_BUILT,
        OUT_OF_DATE,
    ),
)
FIT_NODES = Table(
    "toolchain_fit_nodes",
    "One row per Kneron platform, ONNX model and node of its main graph.",
    (
        *_CELL,
        _MODEL,
        Column("node_index", Type.INT, "Its place in the graph, from 0."),
        Column("node", Type.TEXT, "Its name."),
        _OP,
        Column("placement", Type.TEXT, "npu, outside, unknown, or constant if it depends on no input."),
        Column("reason", Type.TEXT, "Why it is outside or unknown."),
        *_BUILT,
    ),
)
PREVIEWS = Table(
    "quantisation_previews",
    "One row per ONNX model and bit-width setting: its SNR under ONNX Runtime's quantiser, a proxy for Kneron's.",
    (
        CONFIG,
        _MODEL,
        _SETTING,
        Column("data_bits", Type.INT, "The datapath's width."),
        Column("weight_bits", Type.INT, "The weights' width."),
        Column("share", Type.FLOAT, "The share of absolute values that a range keeps."),
        Column(
            "snr_db", Type.FLOAT, "Signal over error energy of its worst output, on samples that were held out.", "dB"
        ),
        Column("target_snr_db", Type.FLOAT, "What it should reach.", "dB"),
        Column("platforms", Type.TEXT, "The platforms that allow these widths."),
        Column("n_calibration", Type.INT, "Samples that set the ranges."),
        Column("n_test", Type.INT, "Samples that were held out."),
        _MODEL_SOURCE,
        *_BUILT,
        OUT_OF_DATE,
        Column("caveat", Type.TEXT, "What was changed in the model to quantise it, such as a mask's constant."),
        LABELS,
    ),
)
PREVIEW_LAYERS = Table(
    "quantisation_layers",
    "One row per ONNX model, bit-width setting and layer, by the same proxy.",
    (
        CONFIG,
        _MODEL,
        _SETTING,
        Column("layer_index", Type.INT, "Its place, from 0."),
        Column("layer", Type.TEXT, "The node's name."),
        _OP,
        Column(
            "snr_db", Type.FLOAT, "With the errors of all layers before it; NULL if it has no signal or no error.", "dB"
        ),
        *_BUILT,
        Column(
            "fall_db",
            Type.FLOAT,
            "How far that is below its worst input's, counted from at most 20 dB above the output's.",
            "dB",
        ),
    ),
)
REPORTS = Table(
    "toolchain_reports",
    "One row per report of Kneron's toolchain and platform. Its speed is an estimate that leaves out CPU nodes.",
    (
        *_CELL,
        Column("status", Type.TEXT, "ok, or failed if it has no results."),
        Column("fps", Type.FLOAT, "Inferences a second."),
        Column("latency_ms", Type.FLOAT, "The time of one.", "ms"),
        Column("toolchain_version", Type.TEXT, "Figures of different versions are not comparable."),
        Column("n_cpu_nodes", Type.INT, "Nodes that run on the CPU; NULL if the report does not show it."),
        Column("cpu_nodes", Type.TEXT, "Their names."),
        *(
            Column(f"{part}_bitwidth", Type.TEXT, f"The {part} bit width.")
            for part in ("input", "output", "cpu", "datapath", "weight")
        ),
        Column("operations", Type.FLOAT, "The report's C(GOPs), which is a plain count."),
        Column("read_mb", Type.FLOAT, "DRAM read in one inference.", "MB"),
        Column("written_mb", Type.FLOAT, "DRAM written.", "MB"),
        *(
            Column(f"{bus}_gb_s", Type.FLOAT, f"The assumed bandwidth for {what}.", "GB/s")
            for bus, what in (("rdma", "reads"), ("wdma", "writes"), ("getw", "weights"))
        ),
        _EXTRA,
        RUN_ID,
        MEASURED_AT,
        LABELS,
        ORIGIN,
        SOURCE_ID,
    ),
)
REPORT_NODES = Table(
    "toolchain_report_nodes",
    "One row per node in a report of Kneron's toolchain.",
    (
        *_CELL,
        Column("node", Type.TEXT, "Its name after the toolchain's rewrites."),
        Column("node_origin", Type.TEXT, "The ONNX node that it came from."),
        Column("type", Type.TEXT, "NPU, CPU or FUSED."),
        Column("backend", Type.TEXT, "The fused node that runs it."),
        *(
            Column(f"bits_{key}", Type.TEXT, f"The widths of its {part}.")
            for key, part in (("in", "inputs"), ("out", "outputs"), ("weight", "weights"))
        ),
        Column("runtime_ms", Type.FLOAT, "Its time. Nodes overlap, so these add up to more than the whole.", "ms"),
        Column("mac_cycles", Type.INT, "Its cycles of multiplication."),
        *(
            Column(f"{key}_bytes", Type.INT, meaning, "bytes")
            for key, meaning in (("rdma", "Read."), ("wdma", "Written."), ("weight", "Weights fetched."))
        ),
        _EXTRA,
        ORIGIN,
        SOURCE_ID,
        SOURCE_LINE,
    ),
)
