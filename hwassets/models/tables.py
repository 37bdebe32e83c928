"""The tables of checkpoints, ONNX files and validation."""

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
    Column,
    Table,
    Type,
)

_FROM = (CONFIG, ORIGIN, SOURCE_ID, MATERIALIZATION_ID)
_CHECKPOINT = Column("name", Type.TEXT, "The checkpoint's file, within its experiment; or its model folder's name.")
MODEL = Column("name", Type.TEXT, "The model, by its file or its model folder. Unlike `config`, two may share it.")
_OF_A_FOLDER = (
    Column("repository", Type.TEXT, "Its Hugging Face repository, if it came from the hub's cache."),
    Column("revision", Type.TEXT, "That repository's commit, if the cache or a download recorded it."),
    Column("file", Type.TEXT, "Its path inside its model folder; NULL for a file that came alone."),
)
SETUP = (
    Column("runs_on", Type.TEXT, "cpu or cuda; NULL if an imported file does not say."),
    Column("hardware", Type.TEXT, "The name of the CPU or GPU that ran it."),
    Column("threads", Type.INT, "The threads that the runtime was given."),
)
MEMORY = (
    Column("peak_memory_mib", Type.FLOAT, "The highest resident memory of a process that ran only this.", "MiB"),
    Column("idle_memory_mib", Type.FLOAT, "That process's memory before it loaded the model: its libraries.", "MiB"),
    Column("gpu_memory_mib", Type.FLOAT, "PyTorch's peak allocation, or what the driver gave ONNX Runtime.", "MiB"),
)

CPU_NODE_SHARE = Column(
    "cpu_node_share", Type.FLOAT, "The share of its nodes that ONNX Runtime left to the CPU in a GPU run.", "fraction"
)

OTHER_BUSY_CORES = Column("other_busy_cores", Type.FLOAT, "How many CPUs other processes kept busy while it was timed.")
SNR = Column("snr_db", Type.FLOAT, "How much the reference varies, over the error; inf if there is none.", "dB")
TOP1 = Column(
    "top1_agreement",
    Type.FLOAT,
    "For scores over classes: how often its best class is the reference's, or nearly ties with that.",
    "fraction",
)

CHECKPOINTS = Table(
    "checkpoints",
    "One row per checkpoint, imported or trained here.",
    (
        _CHECKPOINT,
        Column("format", Type.TEXT, "pytorch, pytorch-legacy, torchscript or safetensors."),
        Column("architecture", Type.TEXT, "The network, where its tensors' names reveal it."),
        Column("step", Type.INT, "The training step, where the file states it."),
        Column("n_tensors", Type.INT, "Tensors in the state dict."),
        Column("n_values", Type.INT, "Its parameters and buffers; tied ones once. NULL if packed in an unknown way."),
        Column("exportable", Type.BOOL, "Whether it can be exported and validated as a config."),
        Column("note", Type.TEXT, "Why it cannot, and what n_values leaves out."),
        *_FROM,
        *_OF_A_FOLDER,
        Column("n_files", Type.INT, "Its shards, in a model folder."),
        Column("epoch", Type.INT, "The epoch, where the file states it."),
        Column("metrics", Type.FLOAT_MAP, "The figures that the file states, such as a loss or an accuracy."),
    ),
)
CHECKPOINT_TENSORS = Table(
    "checkpoint_tensors",
    "One row per tensor in a checkpoint's state dict.",
    (
        _CHECKPOINT,
        Column("tensor", Type.TEXT, "Its key."),
        Column("dtype", Type.TEXT, "Its element type, by PyTorch's name."),
        Column("shape", Type.TEXT, "Its shape, such as [48, 16]."),
        Column("n_values", Type.INT, "Its elements as stored; each may hold several packed weights."),
        *_FROM,
    ),
)
TRAINING_HISTORY = Table(
    "training_history",
    "One row per figure recorded in a training run. Step 0 of one made here is the untrained model.",
    (
        Column("step", Type.INT, "The step; NULL in a history by epochs."),
        Column("epoch", Type.INT, "The epoch; NULL in a history by steps."),
        Column(
            "split", Type.TEXT, "train or valid. Our train is the mean since the last row; upstream's is one batch."
        ),
        Column("metric", Type.TEXT, "Total is the loss; TensorFlow-era files call it loss."),
        Column("value", Type.FLOAT, "NULL if it was not finite."),
        *_FROM,
    ),
)
ONNX_MODELS = Table(
    "onnx_models",
    "One row per ONNX model, imported, exported or made as a variant.",
    (
        MODEL,
        Column("n_nodes", Type.INT, "Nodes in the main graph."),
        Column("opset", Type.INT, "The version of the standard operator set."),
        Column("ir_version", Type.INT, "The version of the file format."),
        Column("producer", Type.TEXT, "The program that wrote it."),
        Column("inputs", Type.TEXT_MAP, "Type and shape by name, such as float32[batch, 3]. Weights are left out."),
        Column("outputs", Type.TEXT_MAP, "Type and shape by name."),
        Column("n_parameters", Type.INT, "Values in its floating-point and 8-bit or smaller constants."),
        Column("macs", Type.INT, "Multiply-accumulates of its convolutions and matrix products; NULL if unknown."),
        Column("macs_note", Type.TEXT, "Why macs is NULL, or what it assumes."),
        Column("external_data", Type.BOOL, "Whether weights are in other files."),
        *_FROM,
        Column("parameters_note", Type.TEXT, "What n_parameters leaves out."),
        OUT_OF_DATE,
        Column("precision", Type.TEXT, "quantised, float16 or float32: the narrowest that any part of it uses."),
        *_OF_A_FOLDER,
        Column("exporter", Type.TEXT, "PyTorch's exporter that wrote it here: tracing or dynamo."),
        Column("bytes", Type.INT, "Its size, with its external data.", "bytes"),
        Column("export_warnings", Type.TEXT, "What the tracer warned that it may have frozen, one warning a line."),
        Column(
            "traced_axes", Type.TEXT_MAP, "The sizes of an export's dynamic axes in its example, without the batch."
        ),
        Column("path", Type.TEXT, "Where the lab has a file that was made here."),
        Column("model", Type.TEXT, "The name that such a file is measured under; of an export, only float32 has one."),
        Column("version_of", Type.TEXT, "The name that it shares with the same file of other checkpoints."),
        Column("checkpoint_source_id", Type.TEXT, "The checkpoint that it was exported from; a row of `sources`."),
        Column("variant", Type.TEXT, "Which variant it was made as, such as int8_dynamic."),
    ),
)
ONNX_OPERATORS = Table(
    "onnx_operators",
    "One row per ONNX model and operator.",
    (
        MODEL,
        Column("domain", Type.TEXT, "The operator set; ai.onnx is the standard one."),
        Column("op_type", Type.TEXT, "The operator."),
        Column("n_nodes", Type.INT, "Its nodes, those in subgraphs too."),
        *_FROM,
    ),
)
ONNX_VALIDATION = Table(
    "onnx_validation",
    "One row per validation run, variant and event; one with no event for a variant that could not run.",
    (
        DEVICE,
        CONFIG,
        Column("variant", Type.TEXT, "Runtime, attention kernel and precision, such as ONNX_MATH_FP32."),
        Column("event", Type.INT, "The event's number."),
        Column("size", Type.INT, "Its elements, before padding."),
        Column("status", Type.TEXT, "ok, oom, failed, or unavailable: it would not have run as named."),
        Column("reason", Type.TEXT, "Why it is not ok; or a caveat, if it is."),
        Column("runtime_ms", Type.FLOAT, "The median time after warm-up, with copies to and from a GPU.", "ms"),
        Column("runtime_min_ms", Type.FLOAT, "The shortest of those times.", "ms"),
        Column("runtime_max_ms", Type.FLOAT, "The longest of those times.", "ms"),
        Column("repeats", Type.INT, "How many times it was timed."),
        Column("mae", Type.FLOAT, "Mean absolute difference from PT_MATH_FP32, over all outputs of real elements."),
        Column("max_error", Type.FLOAT, "The largest such difference."),
        Column("n_nonfinite", Type.INT, "Output values that are inf or nan here or in the baseline."),
        Column("tolerance", Type.FLOAT, "The mae that an event may have, if one is stated or it was imported."),
        *MEMORY,
        Column("reported_memory_mib", Type.FLOAT, "An imported file's memory_max, which is no peak on a CPU.", "MiB"),
        Column("train_loss", Type.FLOAT, "The checkpoint's last training loss."),
        Column("valid_loss", Type.FLOAT, "The checkpoint's last validation loss."),
        *SETUP,
        RUN_ID,
        MEASURED_AT,
        LABELS,
        *_FROM[1:],
        CPU_NODE_SHARE,
        OUT_OF_DATE,
        SNR,
        TOP1,
        Column(
            "breach", Type.TEXT, "How it disagrees with PT_MATH_FP32, as it is or at another size of a dynamic axis."
        ),
        OTHER_BUSY_CORES,
        Column("caveat", Type.TEXT, "Why its figures need care, such as a busy host."),
    ),
)
