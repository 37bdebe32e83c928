"""A plugin for hwassets: chip temperatures, from any CSV file that has a `celsius` column.

Copy it into a lab's folder, and put `plugins = ["thermal.py"]` at the top of hwassets.toml.
"""

import math
from collections.abc import Iterator
from pathlib import Path

from hwassets.base.content import Content
from hwassets.base.delimited import Row, find_header, read_rows
from hwassets.base.errors import BadRecord
from hwassets.base.readers import Batch, Notes, Reader
from hwassets.base.tables import (
    DEVICE,
    LABELS,
    MATERIALIZATION_ID,
    MEASURED_AT,
    ORIGIN,
    OUT_OF_DATE,
    RUN_ID,
    SOURCE_ID,
    SOURCE_LINE,
    Column,
    Table,
    Type,
)
from hwassets.lab.building.builds import BuildInputs, Built
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import PartitionScheme
from hwassets.plugins import Domain, ReportSection

# The reader

TEMPERATURES = Table(
    "temperatures",
    "One row per reading of a chip's temperature.",
    (
        DEVICE,
        Column("celsius", Type.FLOAT, "The temperature.", "°C"),
        *(RUN_ID, MEASURED_AT, ORIGIN, LABELS, SOURCE_ID, SOURCE_LINE),
    ),
)


def recognise(content: Content) -> bool:
    return find_header(content, ["celsius"]) is not None


def parse(row: Row) -> dict[str, object]:
    celsius = row.number("celsius")
    if celsius is None or not -273.15 <= celsius < math.inf:
        raise BadRecord("celsius is not a temperature")
    return {"celsius": celsius, "source_line": row.line}  # the lab fills in the other columns


def read(content: Content, notes: Notes) -> Iterator[Batch]:
    yield TEMPERATURES, TEMPERATURES.from_rows(read_rows(content, ["celsius"], notes, parse))


READER = Reader("thermal_csv", version=1, tables=(TEMPERATURES,), recognise=recognise, read=read)


class Temperatures(ImportedAsset):
    name = "temperatures"
    tables = (TEMPERATURES,)
    scheme = PartitionScheme("thermal", ("device",))


# The computed asset

THERMAL_SUMMARY = Table(
    "thermal_summary",
    "One row per device and origin: the mean and highest temperature.",
    (
        DEVICE,
        Column("mean_celsius", Type.FLOAT, "The mean of its readings.", "°C"),
        Column("peak_celsius", Type.FLOAT, "The highest of its readings.", "°C"),
        *(ORIGIN, MATERIALIZATION_ID, OUT_OF_DATE),
    ),
)


class ThermalSummary(ComputedAsset):
    name = "thermal_summary"
    tables = (THERMAL_SUMMARY,)
    scheme = Temperatures.scheme
    deps = (Temperatures.name,)

    def make(self, lab: Lab, inputs: BuildInputs, folder: Path) -> Built:
        query = """
            SELECT origin, avg(celsius) AS mean_celsius, max(celsius) AS peak_celsius
            FROM temperatures WHERE device = $1 GROUP BY origin ORDER BY origin
        """
        with self.warehouse(lab, inputs) as database:
            rows = database.sql(query, params=[inputs.partition.device]).to_arrow_table()
        return Built(rows.num_rows, tables=[(THERMAL_SUMMARY, rows)])


# The check, a named query, and the figures that are watched for regressions

SQL = {
    "checks/nothing_overheats": """
        -- No reading is above 110 °C.
        --
        -- judges: FROM temperatures
        SELECT device, celsius, source_id, source_line FROM temperatures WHERE celsius > 110 ORDER BY celsius DESC
    """,
    "queries/hottest_readings": """
        -- Each device's highest temperature.
        SELECT device, celsius, origin, concat(source_id, ':', source_line) AS source FROM temperatures
        QUALIFY row_number() OVER (PARTITION BY device ORDER BY celsius DESC, source) = 1
        ORDER BY celsius DESC, device
    """,
    "measurements": """
        SELECT
            device, 'chip' AS subject, 'peak_celsius' AS metric, max(celsius) AS value, '°C' AS unit,
            'lower' AS better, origin, measured_at, run_id, labels, source_id
        FROM temperatures GROUP BY ALL
    """,
}

DOMAIN = Domain(
    name="thermal",
    readers=[READER],
    assets=[Temperatures, ThermalSummary],
    sql=SQL,
    report=[ReportSection("Temperatures", ["hottest_readings"])],
)
