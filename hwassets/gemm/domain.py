"""Declares the CK Tile domain."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.gemm import commands, settings
from hwassets.gemm.assets.picker import GemmPicker, GemmPickerScores, GemmShortlist
from hwassets.gemm.assets.runs import GemmRuns, GemmTrainingSet
from hwassets.gemm.hardware.lab_profiles import GpuProfiles
from hwassets.gemm.readers.cktile.json_results import finished_partials
from hwassets.gemm.readers.formats import EXPLAINERS, READERS
from hwassets.gemm.roofline import roofline
from hwassets.gemm.synthetic import DEMO_SETTINGS, write_demo_inputs
from hwassets.plugins import Chart, Demo, Domain, Plot, ReportSection, ReportTopic

_SHAPE_CHARTS = {
    "compare_libraries": Chart("operation", "tflops", ("device", "dtype", "layout", "work")),
    "fastest_kernels": Chart("kernel_name", "tflops", ("device", "config")),
}

DOMAIN = Domain(
    name="cktile",
    readers=READERS,
    reader_priority=-2,  # the log reader searches the whole file
    explainers=EXPLAINERS,
    clutter=(finished_partials,),
    assets=(GemmRuns, GemmTrainingSet, GemmPicker, GemmPickerScores, GemmShortlist),
    sql=SHIPPED_SQL / "gemm",
    report=(
        ReportSection("GEMM kernels", ("top_kernels", "default_kernels"), ((GemmRuns.name, "roofline"),)),
        ReportSection("GEMM kernel picker", ("picker_scores",), ((GemmPickerScores.name, "scores"),)),
        ReportSection("GEMM libraries side by side", ("compare_libraries",)),
    ),
    topics=(ReportTopic("Shapes", "shape", ("best_kernels", "compare_libraries", "fastest_kernels"), _SHAPE_CHARTS),),
    plots=(
        Plot("roofline", "each GEMM shape under the device's roofs", "roofline_points", roofline, ("device", "config")),
    ),
    commands=(commands.cktile,),
    settings=(("tools", settings.Tools, settings.HELP), ("gemm", settings.GemmSettings, settings.GEMM_HELP)),
    device_profiles=GpuProfiles(),
    demo=Demo(
        settings=f'[gemm]\npickers = ["demo-gfx950/*-fp16-*"]\nshortlist_count = 4\n\n{DEMO_SETTINGS}',
        write_files=lambda root: write_demo_inputs(root / "inbox"),
        queries=(
            ("CK Tile: the one kernel to ship for each made-up GPU, in per cent of the best", "default_kernels", {}),
            (
                "CK Tile: a kernel picker and two baselines, on made-up shapes that they have not seen",
                "picker_scores",
                {},
            ),
        ),
        hidden_columns=("n_shapes",),
        next_commands=(
            "sql best_kernels",
            "cktile pick 3000x4096x4096 --top 3",
            "compare demo-gfx942 demo-gfx950",
            "lineage gemm_training_set",
        ),
    ),
)
