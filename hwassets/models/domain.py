"""Declares the domain for any model."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.models import commands, settings
from hwassets.models.assets.benchmarks import OnnxBenchmarks
from hwassets.models.assets.comparisons import OnnxComparisons
from hwassets.models.assets.exporting import OnnxExport
from hwassets.models.assets.files import Checkpoints, ImportedValidation, OnnxModels
from hwassets.models.assets.profiles import OnnxProfile
from hwassets.models.assets.scaling import RuntimeScaling
from hwassets.models.assets.scores import OnnxScores
from hwassets.models.assets.validation import OnnxValidation
from hwassets.models.assets.variants import OnnxVariants
from hwassets.models.plots.pareto import pareto_plot
from hwassets.models.plots.sweep_plots import scaling_plot
from hwassets.models.readers.checkpoints import CHECKPOINT
from hwassets.models.readers.model_folders import MODEL_FOLDER, folder_clutter
from hwassets.models.readers.onnx_files import ONNX, ONNX_WITH_DATA
from hwassets.models.readers.summaries import SUMMARY, SUMMARY_TREE, validation_clutter
from hwassets.models.synthetic import write_vgg8
from hwassets.plugins import Chart, Demo, Domain, Job, Plot, ReportSection, ReportTopic

_MODEL_CHARTS = {
    "what_to_ship": Chart(
        "ms", "score", ("target", "metric"), ("front",), ("score_low", "score_high"), ("version", "variant")
    ),
    "model_scaling": Chart("size", "ms", ("device", "axis"), ("variant",), ("low_ms", "high_ms")),
    "slowest_operators": Chart("op_type", "time_ms", ("device", "first_input", "threads")),
}

DOMAIN = Domain(
    name="models",
    readers=(CHECKPOINT, ONNX, MODEL_FOLDER, ONNX_WITH_DATA, SUMMARY, SUMMARY_TREE),
    clutter=(validation_clutter, folder_clutter),
    assets=(
        *(Checkpoints, OnnxModels, ImportedValidation),
        *(OnnxBenchmarks, OnnxProfile, OnnxComparisons, OnnxScores, OnnxVariants),
        *(OnnxExport, OnnxValidation, RuntimeScaling),
    ),
    sql=SHIPPED_SQL / "models",
    report=(
        ReportSection("Models on every target", ("where_to_run",), position=-1),
        ReportSection(
            "ONNX models",
            ("model_variants", "slowest_operators"),
            ((OnnxBenchmarks.name, "latency_by_size"),),
        ),
        ReportSection(
            "ONNX validation",
            ("fastest_variants",),
            ((RuntimeScaling.name, "runtime_scaling_summary"), (RuntimeScaling.name, "mae_vs_runtime")),
        ),
    ),
    topics=(
        ReportTopic(
            "Models", "model", ("what_to_ship", "where_to_run", "model_scaling", "slowest_operators"), _MODEL_CHARTS
        ),
    ),
    plots=(
        Plot("scaling", "a model's time against an input's size", "model_scaling", scaling_plot),
        Plot("pareto", "a model's variants: accuracy against time", "what_to_ship", pareto_plot, ("model",)),
    ),
    jobs=(
        Job(
            "model_to_every_target",
            "Times one model, estimates it on PIM, and fits it to Kneron's NPUs. Choose it as the partition.",
            OnnxModels.name,
            (f"{OnnxModels.name}*",),
        ),
    ),
    commands=(commands.model,),
    settings=(("models", settings.ModelsSettings, settings.HELP),),
    demo=Demo(
        settings='[models]\ndevices = ["cpu"]\nbenchmark_seconds = 0.2\n',
        write_files=lambda root: write_vgg8(root / "inbox/vgg8.onnx", (8, 16, 32), 64),
        queries=(("A small VGG8 with random weights, on every target", "where_to_run", {"model": "vgg8"}),),
        hidden_columns=("shapes",),
    ),
)
