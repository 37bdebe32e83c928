"""Imported records, each device's plots, and the list of all SpMV assets."""

from pathlib import Path

from hwassets.base.keys import fingerprint, slug
from hwassets.base.plots import grouped, save, to_png
from hwassets.base.readers import Catalog
from hwassets.defs.metadata import image
from hwassets.defs.partitions import Family
from hwassets.defs.spmv.matrices import Matrices, SyntheticMatrices
from hwassets.defs.spmv.measuring import SpmvRecords
from hwassets.defs.steps import FedStep, Metadata, Step
from hwassets.defs.summaries import DeviceSummary, origins
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.entries import Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.sql_files import shipped_sql
from hwassets.lab.stored_rows import rows_of
from hwassets.spmv import plots
from hwassets.spmv.catalog import MATRIX_FEED, RECORD_FEED
from hwassets.spmv.tables import POWER_SAMPLES

_SHOWN_TRACES = 3


class ImportedSpmv(FedStep):
    family = Family("imported_spmv", ("device",), "spmv")
    inputs = "spmv_files"

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        state = lab.state()
        readings = [state.sources[key].reading for key in sorted(state.sources_of(built))]
        traces = [
            pair for reading in readings for pair in grouped(rows_of(lab, reading, POWER_SAMPLES), "config").items()
        ]
        return {
            name: image(to_png(plots.power_trace(rows, f"{built.cell} / {name}")))
            for name, rows in traces[:_SHOWN_TRACES]
        }


class SpmvPlots(DeviceSummary):
    asset = "spmv_plots"
    description = "A device's energy and time of one product against the matrix's entries."
    family = Family("spmv_plots", ("device",), "spmv")
    deps = wide_deps = (SpmvRecords.asset, RECORD_FEED.asset)
    code_version = fingerprint(plots.VERSION, shipped_sql("marts/spmv_latest"))

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        device, [records] = recipe.cell.device or "", self.rows(lab, recipe, "spmv_latest")
        drawn = plots.against_entries(records, f"{device} ({origins(records)})")
        files = {name: save(axes, folder / f"{name}.png") for name, axes in drawn.items()}
        return Built(len(records), artifacts=files, exports={f"spmv/{slug(device)}/{name}.png": name for name in files})


def spmv_steps(catalog: Catalog) -> list[Step]:
    return [
        Matrices(MATRIX_FEED, catalog),
        ImportedSpmv(RECORD_FEED, catalog),
        SyntheticMatrices(),
        SpmvRecords(),
        SpmvPlots(),
    ]
