"""The report, as an asset that is built on request."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from hwassets.defs.mart_events import MartEvents
from hwassets.defs.staleness import Staleness
from hwassets.defs.steps import Step
from hwassets.lab.lab import Lab
from hwassets.report.page import write_report

REPORT = dg.AssetKey("report")
_MARTS = (
    "regression_runs",
    "regressions",
    "model_targets",
    "gemm_best",
    "gemm_kernel_ranking",
    "onnx_parity",
    "spmv_best",
)


def report_asset(steps: list[Step]) -> dg.AssetsDefinition:
    @dg.asset(
        key=REPORT,
        description="One HTML file that works offline, at reports/report.html. It is written only when you ask for it.",
        group_name="lab",
        deps=[*_MARTS, "runtime_scaling", "spmv_plots"],
        kinds={"html"},
    )
    def report(
        context: dg.AssetExecutionContext, lab: dg.ResourceParam[Lab], marts: dg.ResourceParam[MartEvents]
    ) -> Iterator[Any]:
        yield from marts.refresh(context, lab)
        path = write_report(lab, outdated=Staleness(lab, steps).by_id())
        yield dg.MaterializeResult(metadata={"path": dg.MetadataValue.path(path)})

    return report
