"""Imported records, and each device's plots."""

from pathlib import Path

from hwassets.base.keys import fingerprint, slug
from hwassets.lab.building.assets import Details, Png
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.building.stored_rows import rows_of
from hwassets.lab.building.summaries import DeviceSummary
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.lab.storage.entries import Materialized
from hwassets.output.plots import grouped, origins, save, to_png
from hwassets.spmv import plots
from hwassets.spmv.assets.measuring import SpmvRecords
from hwassets.spmv.readers.replay import TRACE
from hwassets.spmv.tables import POWER_SAMPLES

_SHOWN_TRACES = 3


class ImportedSpmv(ImportedAsset):
    name = "imported_spmv"
    tables = TRACE.tables
    scheme = PartitionScheme("imported_spmv", ("device",), "spmv")  # an old sweep has thousands of configs
    inputs = "spmv_files"

    def details(self, lab: Lab, built: Materialized) -> Details:
        samples = (rows_of(lab, source.reading, POWER_SAMPLES) for source in lab.state().sources_read(built))
        traces = [trace for rows in samples for trace in grouped(rows, "config").items()]
        return {
            name: Png(to_png(plots.power_trace(rows, f"{built.partition} / {name}")))
            for name, rows in traces[:_SHOWN_TRACES]
        }


class SpmvPlots(DeviceSummary):
    name = "spmv_plots"
    description = "A device's energy and time of one product against the matrix's entries."
    scheme = PartitionScheme("spmv_plots", ("device",), "spmv")
    deps = (SpmvRecords.name, ImportedSpmv.name)
    code_version = fingerprint(plots.VERSION, shipped_sql("spmv/marts/spmv_latest"))

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        device, [records] = inputs.partition.device or "", self.rows(lab, inputs, "spmv_latest")
        drawn = plots.against_entries(records, f"{device} ({origins(records)})")
        files = {name: save(axes, folder / f"{name}.png") for name, axes in drawn.items()}
        return Built(len(records), artifacts=files, exports={f"spmv/{slug(device)}/{name}.png": name for name in files})
