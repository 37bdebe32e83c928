"""What the report shows of each domain: named queries, and plots."""

from collections.abc import Iterator
from dataclasses import dataclass

from duckdb import DuckDBPyConnection

from hwassets.cktile.roofline import roofline
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import shipped_sql

MAX_PLOTS = 6


@dataclass(frozen=True)
class Section:
    title: str
    queries: tuple[str, ...]
    plots: tuple[tuple[str, str], ...] = ()
    """Each an asset and the name of its picture."""


@dataclass(frozen=True)
class Plot:
    caption: str
    png: bytes
    source: str


SECTIONS = (
    Section("Models on every target", ("where_to_run",)),
    Section("CK Tile GEMM", ("top_kernels", "default_kernels"), (("gemm_runs", "roofline"),)),
    Section(
        "ONNX validation",
        ("fastest_variants",),
        (("runtime_scaling", "runtime_scaling_summary"), ("runtime_scaling", "mae_vs_runtime")),
    ),
    Section("SpMV", ("best_spmv",), (("spmv_plots", "energy_vs_entries"), ("spmv_plots", "time_vs_entries"))),
    Section("PIM", ("pim_speeds",), (("pim_estimates", "timeline"),)),
    Section("Kneron", ("kneron_fit", "kneron_speeds"), (("quantisation_previews", "snr_by_layer"),)),
)


def plots_of(section: Section, lab: Lab, database: DuckDBPyConnection) -> Iterator[Plot]:
    """Each kind's newest first."""
    for asset, name in section.plots:
        for built in sorted(lab.state().cells(asset).values(), key=lambda built: built.at, reverse=True):
            caption = f"{name.replace('_', ' ')}: {built.cell}"
            if name in built.artifacts:
                yield Plot(caption, lab.store.verified(built.artifacts[name]).read_bytes(), built.materialization_id)
            elif name == "roofline":  # drawn from the warehouse, not kept
                shapes = database.sql(shipped_sql("assets/gemm_roofline"), params=built.cell._asdict()).to_arrow_table()
                if shapes.num_rows:
                    yield Plot(caption, roofline(shapes, str(built.cell)), built.materialization_id)
