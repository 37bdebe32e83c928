"""Puts the assets, the job and the sensor together for one lab."""

from pathlib import Path

import dagster as dg

from hwassets.base.readers import Catalog
from hwassets.defs.cktile.assets import cktile_steps
from hwassets.defs.mart_events import INGEST_JOB
from hwassets.defs.marts import devices, mart_assets, mart_events
from hwassets.defs.models.assets import model_steps
from hwassets.defs.pim.assets import pim_steps
from hwassets.defs.report import report_asset
from hwassets.defs.resources import Reporter, lab_resource
from hwassets.defs.sensor import inbox_sensor
from hwassets.defs.sources import sources_asset
from hwassets.defs.spmv.assets import spmv_steps
from hwassets.defs.step_assets import step_assets
from hwassets.defs.steps import Step
from hwassets.defs.toolchain.assets import toolchain_steps
from hwassets.domains import CATALOG
from hwassets.lab.marts import compile_marts
from hwassets.lab.paths import LabPaths
from hwassets.lab.schema import all_tables
from hwassets.lab.sql_files import sql_files


def all_steps(catalog: Catalog = CATALOG) -> list[Step]:
    """Each after those that it depends on."""
    return [
        step for steps in (cktile_steps, model_steps, spmv_steps, pim_steps, toolchain_steps) for step in steps(catalog)
    ]


def build_definitions(
    lab: Path | str | None = None,
    reporter: Reporter | None = None,
    catalog: Catalog = CATALOG,
    steps: list[Step] | None = None,
) -> dg.Definitions:
    paths, steps = LabPaths(lab), steps or all_steps(catalog)
    marts = mart_events(compile_marts(sql_files("marts", paths), all_tables(catalog)), steps)
    unpartitioned = [sources_asset(steps), devices, *mart_assets(marts)]
    # A job cannot mix partition definitions, and an ingest learns its partitions only by reading.
    job = dg.define_asset_job(
        INGEST_JOB, selection=unpartitioned, description="Reads new files, publishes, and checks the marts."
    )
    return dg.Definitions(
        assets=[*unpartitioned, report_asset(steps), *(asset for step in steps for asset in step_assets(step, steps))],
        jobs=[job],
        sensors=[inbox_sensor(paths.root, catalog, steps, marts)],
        resources={"lab": lab_resource(paths.root, catalog), "reporter": reporter or Reporter(), "marts": marts},
        executor=dg.in_process_executor,
    )
