"""Declares the SpMV domain."""

import shutil
from pathlib import Path

from hwassets.base.release import SHIPPED_SQL
from hwassets.plugins import Demo, Domain, Plot, ReportSection
from hwassets.spmv import commands, plots, settings
from hwassets.spmv.assets.matrices import Matrices, SyntheticMatrices
from hwassets.spmv.assets.measuring import SpmvRecords
from hwassets.spmv.assets.records import ImportedSpmv, SpmvPlots
from hwassets.spmv.readers.matrix_files import MATRIX
from hwassets.spmv.readers.records import RECORDS
from hwassets.spmv.readers.replay import H200, TRACE

_DEMO_SETTINGS = """\
[spmv]
synthetic = [{ size = 20000, density = 1e-3 }]
devices = ["cpu"]
min_time_s = 0.2
baseline_time_s = 0.2
baseline_delay_s = 0.1
"""


def _copy_trace(root: Path) -> None:
    shutil.copytree(H200, root / "inbox/NVIDIA H200/trace", copy_function=shutil.copyfile, dirs_exist_ok=True)


DOMAIN = Domain(
    name="spmv",
    readers=(MATRIX, RECORDS, TRACE),
    reader_priority=-1,  # the matrix reader takes any archive that is left
    assets=(Matrices, ImportedSpmv, SyntheticMatrices, SpmvRecords, SpmvPlots),
    sql=SHIPPED_SQL / "spmv",
    report=(
        ReportSection(
            "SpMV", ("best_spmv",), ((SpmvPlots.name, "energy_vs_entries"), (SpmvPlots.name, "time_vs_entries"))
        ),
    ),
    plots=(Plot("energy", "SpMV's energy against the matrix's entries", "spmv_energy", plots.energy_plot),),
    commands=(commands.spmv,),
    settings=(("spmv", settings.SpmvSettings, settings.HELP),),
    demo=Demo(
        settings=_DEMO_SETTINGS,
        write_files=_copy_trace,
        queries=(
            ("SpMV: measured here on a synthetic matrix, and from a real power trace of an H200", "best_spmv", {}),
        ),
        hidden_columns=("backend", "threads", "domain", "dtype"),
    ),
)
