"""GEMM results by device and config, and the training set made from each."""

from pathlib import Path

import pyarrow.parquet as pq

from hwassets.base.keys import fingerprint, slug
from hwassets.base.readers import Catalog
from hwassets.cktile import training_set
from hwassets.cktile.catalog import GEMM_FEED
from hwassets.cktile.roofline import roofline
from hwassets.defs.metadata import PREVIEW_ROWS, image, rows_value, schema_metadata
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuiltStep, FedStep, InputsMoved, Metadata, Step
from hwassets.lab.builds import Built, Recipe
from hwassets.lab.devices import DeviceRow, resolve_devices
from hwassets.lab.entries import Cell, Materialized
from hwassets.lab.lab import Lab
from hwassets.lab.loads import all_loads
from hwassets.lab.provenance import library_versions
from hwassets.lab.publish import published
from hwassets.lab.sql_files import shipped_sql

CKTILE = Family("cktile")


class GemmRuns(FedStep):
    family = CKTILE
    inputs = "cktile_logs"

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        with published(lab) as (database, _):
            shapes = database.sql(shipped_sql("assets/gemm_roofline"), params=built.cell._asdict()).to_arrow_table()
        if not shapes.num_rows:
            return {"roofline": "No shape has a valid result."}
        return {"roofline": image(roofline(shapes, str(built.cell)))}


class GemmTrainingSet(BuiltStep):
    asset = "gemm_training_set"
    description = (
        "One Parquet file per device and config, with each kernel and shape's latest valid result. "
        "Point Composable Kernel's train.py at exports/gemm_training_set/DEVICE."
    )
    family = CKTILE
    deps = (GEMM_FEED.asset,)

    def __init__(self, runs: GemmRuns) -> None:
        self._runs, self._sql = runs, shipped_sql("assets/gemm_training_set")
        self.code_version = fingerprint(training_set.VERSION, self._sql, shipped_sql("marts/gemm_latest"))

    def cells(self, lab: Lab) -> list[Cell]:
        return self._runs.cells(lab)

    def recipe(self, lab: Lab, cell: Cell) -> Recipe:
        runs, device = lab.state().current.get((self._runs.asset, cell)), _device(lab, cell)
        facts = training_set.hardware_columns(device) | ({"arch": device["arch"]} if device.get("arch") else {})
        return Recipe(
            self.asset,
            cell,
            self.code_version,
            inputs=[runs] if runs else [],
            settings={name: str(value) for name, value in facts.items()},
            libraries=library_versions("duckdb", "pyarrow"),
        )

    def make(self, lab: Lab, recipe: Recipe, folder: Path) -> Built:
        cell, path = recipe.cell, folder / "training_set.parquet"
        with published(lab) as (database, _):
            if self.recipe(lab, cell) != recipe:
                raise InputsMoved("its results keep changing; try again when the ingests are done")
            results = database.sql(self._sql, params=cell._asdict()).to_arrow_reader()
            written = training_set.write_training_set(results, _device(lab, cell), path)
        if not written.rows:
            return Built(0, note=written.note)
        export = f"{self.asset}/{slug(cell.device or '')}/{slug(cell.config or '')}.parquet"
        return Built(
            written.rows, artifacts={"training_set": path}, exports={export: "training_set"}, note=written.note
        )

    def details(self, lab: Lab, built: Materialized) -> Metadata:
        with pq.ParquetFile(lab.store.path(built.artifacts["training_set"])) as file, published(lab) as (database, _):
            database.register("head", next(file.iter_batches(PREVIEW_ROWS)))
            columns = [(name, kind, "") for name, kind, *_ in database.execute("DESCRIBE head").fetchall()]
            schema = schema_metadata(self.asset, columns)["dagster/column_schema"]
            return {"dagster/column_schema": schema, "preview": rows_value(database.execute("FROM head"))}


def _device(lab: Lab, cell: Cell) -> DeviceRow:
    return resolve_devices(all_loads(lab.state(), lab.catalog), lab.store, lab.settings()).get(cell.device or "", {})


def cktile_steps(catalog: Catalog) -> list[Step]:
    runs = GemmRuns(GEMM_FEED, catalog)
    return [runs, GemmTrainingSet(runs)]
