"""The report, as an asset that is built on request."""

import dagster as dg

from hwassets.lab.lab import Lab
from hwassets.report.page import write_report

_MARTS = (
    "regression_runs",
    "regressions",
    "model_targets",
    "gemm_best",
    "gemm_kernel_ranking",
    "onnx_parity",
    "spmv_best",
)


@dg.asset(
    description="One HTML file that works offline, at reports/report.html. It is written only when you ask for it.",
    group_name="lab",
    deps=[*_MARTS, "runtime_scaling", "spmv_plots"],
    kinds={"html"},
)
def report(lab: dg.ResourceParam[Lab]) -> dg.MaterializeResult[None]:
    return dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(write_report(lab))})
