"""Declares the CK Tile domain."""

from hwassets.base.release import SHIPPED_SQL
from hwassets.cktile import commands, settings
from hwassets.cktile.assets.gemm import GemmRuns, GemmTrainingSet
from hwassets.cktile.formats import EXPLAINERS, READERS
from hwassets.cktile.gpu_profiles import GpuProfiles
from hwassets.cktile.json_results import finished_partials
from hwassets.cktile.synthetic import write_demo_inputs
from hwassets.plugins import Demo, Domain, ReportSection

DOMAIN = Domain(
    name="cktile",
    readers=READERS,
    reader_priority=-2,  # the log reader searches the whole file
    explainers=EXPLAINERS,
    clutter=(finished_partials,),
    assets=(GemmRuns, GemmTrainingSet),
    sql=SHIPPED_SQL / "cktile",
    report=(
        ReportSection("CK Tile GEMM", ("top_kernels", "default_kernels"), ((GemmRuns.name, "roofline"),)),
        ReportSection("GEMM libraries side by side", ("compare_libraries",)),
    ),
    commands=(commands.cktile,),
    settings=(("tools", settings.Tools, settings.HELP),),
    device_profiles=GpuProfiles(),
    demo=Demo(
        write_files=lambda root: write_demo_inputs(root / "inbox"),
        queries=(("CK Tile: each made-up GPU's top throughput", "top_kernels", {}),),
        hidden_columns=("kernel_name",),
        next_commands=("sql best_kernels", "compare demo-gfx942 demo-gfx950", "lineage gemm_training_set"),
    ),
)
