"""A program as the manual of release 0.2 said to write it. Keep its imports and names as they are."""

from hwassets.base.delimited import find_header, read_rows
from hwassets.base.readers import Catalog, Feed, Reader
from hwassets.base.tables import DEVICE, MEASURED_AT, ORIGIN, SOURCE_ID, SOURCE_LINE, Column, Table, Type
from hwassets.base.values import to_name
from hwassets.cktile.csv_results import counts, figures
from hwassets.cktile.records import Record, shape_of
from hwassets.cktile.rows import gemm_batches
from hwassets.cktile.tables import GEMM_RUNS
from hwassets.defs.partitions import Family
from hwassets.defs.steps import BuiltStep, FedStep
from hwassets.lab.builds import Built, Recipe

COLUMNS = ("kernel", "rows", "cols", "depth", "millis")


def gemm(row):
    shape = shape_of(counts(row, *COLUMNS[1:4]), COLUMNS[1:4])
    return Record(row.line, to_name(row.text("kernel"), "kernel"), shape, *figures(row, "millis"))


OUR_CSV = Reader(
    kind="our_csv",
    version=1,  # raise it whenever the same bytes would give other rows
    tables=(GEMM_RUNS,),
    recognise=lambda content: find_header(content, COLUMNS) is not None,
    read=lambda content, notes: gemm_batches(content, read_rows(content, COLUMNS, notes, gemm), notes),
)


CELSIUS = Column("celsius", Type.FLOAT, "The junction's temperature.", "°C")
TEMPERATURES = Table(
    "temperatures", "One row per reading.", (DEVICE, CELSIUS, MEASURED_AT, ORIGIN, SOURCE_ID, SOURCE_LINE)
)


def read(content, notes):
    rows = read_rows(
        content, ["celsius"], notes, lambda row: {"celsius": row.number("celsius"), "source_line": row.line}
    )
    yield TEMPERATURES, TEMPERATURES.from_rows(rows)  # the lab fills in the other columns


READER = Reader("thermal_csv", 1, (TEMPERATURES,), lambda file: find_header(file, ["celsius"]) is not None, read)
FEED = Feed("temperatures", (TEMPERATURES,), by_config=False)
THERMAL = Catalog(readers=(READER,), feeds=(FEED,), tables=(TEMPERATURES,))


class Temperatures(FedStep):
    family = Family("thermal", ("device",))
    inputs = "thermal_logs"


def thermal_steps(catalog):
    return [Temperatures(FEED, catalog)]


class Counts(BuiltStep):
    asset, description, code_version = "reading_counts", "How many readings each device has.", "1"
    family, deps = Temperatures.family, ("temperatures",)

    def cells(self, lab):
        return [built.cell for (asset, _), built in lab.state().current.items() if asset == "temperatures"]

    def recipe(self, lab, cell):
        return Recipe(self.asset, cell, self.code_version, inputs=[lab.state().current["temperatures", cell]])

    def make(self, lab, recipe, folder):
        return Built(recipe.inputs[0].rows, note=f"counted on {recipe.cell.device}")
