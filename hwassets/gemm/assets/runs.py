"""GEMM results by device and config, and the training set made from each."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from hwassets.base.keys import fingerprint
from hwassets.gemm import training_set
from hwassets.gemm.roofline import roofline
from hwassets.gemm.tables import GEMM_RUNS
from hwassets.lab.building.assets import Details, Png
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition, PartitionScheme
from hwassets.lab.querying.queries import rows_of
from hwassets.lab.storage.devices import DeviceRow
from hwassets.lab.storage.entries import Materialized
from hwassets.lab.storage.provenance import library_versions
from hwassets.lab.warehouse.hooks import history_settings
from hwassets.lab.warehouse.publish import published
from hwassets.output.plots import origins, to_png
from hwassets.plugins.catalog import Catalog

CKTILE = PartitionScheme("cktile")
_PREVIEW_ROWS = 5


class GemmRuns(ImportedAsset):
    name = "gemm_runs"
    tables = (GEMM_RUNS,)
    scheme = CKTILE
    inputs = "cktile_logs"

    def details(self, lab: Lab, built: Materialized) -> Details:
        with published(lab) as (database, _):
            query = shipped_sql("gemm/queries/roofline_points")
            shapes = list(rows_of(database.execute(query, built.partition._asdict())))
        if not shapes:
            return {"roofline": "No shape has a valid result on a main branch whose arithmetic intensity is known."}
        return {"roofline": Png(to_png(roofline(shapes, f"{built.partition} ({origins(shapes)})")))}


class FromRuns(ComputedAsset):
    """An asset that is made from one device and config's latest results."""

    scheme = CKTILE
    deps: tuple[str, ...] = (GemmRuns.name,)
    # A config whose results have moved to another could never be brought up to date, and train.py would join its file.
    prunes = True

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._runs = GemmRuns(catalog)

    def partitions(self, lab: Lab) -> list[Partition]:
        return self._runs.partitions(lab)


class GemmTrainingSet(FromRuns):
    name = "gemm_training_set"
    description = (
        "One Parquet file per device and config, with each kernel and shape's latest valid result. "
        "Point Composable Kernel's train.py at exports/gemm_training_set/DEVICE."
    )

    def __init__(self, catalog: Catalog) -> None:
        super().__init__(catalog)
        self._sql = shipped_sql("gemm/assets/gemm_training_set")
        self.code_version = fingerprint(training_set.VERSION, self._sql, shipped_sql("gemm/marts/gemm_latest"))

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        device = device_of(lab, partition)
        facts = training_set.hardware_columns(device) | ({"arch": device["arch"]} if device.get("arch") else {})
        runs, libraries = lab.state().current_builds(self.deps, partition), library_versions("duckdb", "pyarrow")
        return self.built_from(partition, builds=runs, settings=facts | history_settings(lab), libraries=libraries)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        partition, path = inputs.partition, folder / "training_set.parquet"
        with self.warehouse(lab, inputs) as database:
            results = database.sql(self._sql, params=partition._asdict()).to_arrow_reader()
            written = training_set.write_training_set(results, device_of(lab, partition), path)
        if not written.rows:
            return Built(0, note=written.note)
        exports = {f"{self.name}/{partition.path}.parquet": "training_set"}
        return Built(written.rows, artifacts={"training_set": path}, exports=exports, note=written.note)

    def details(self, lab: Lab, built: Materialized) -> Details:
        with pq.ParquetFile(lab.store.path(built.artifacts["training_set"])) as file:
            return {"preview": pa.table(next(file.iter_batches(_PREVIEW_ROWS)))}


def device_of(lab: Lab, partition: Partition) -> DeviceRow:
    return lab.devices().get(partition.device or "", {})
