"""Puts the assets, the jobs and the sensor together for one lab."""

import re
from contextlib import suppress
from pathlib import Path

import dagster as dg

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.readers import Catalog
from hwassets.defs.deployment import Deployment
from hwassets.defs.jobs import named_jobs
from hwassets.defs.mart_events import MartEvents
from hwassets.defs.marts import devices_asset, mart_assets
from hwassets.defs.names import INGEST_JOB, Names
from hwassets.defs.partitioned_assets import asset_definitions
from hwassets.defs.report import report_asset
from hwassets.defs.reporter import Reporter
from hwassets.defs.run_claims import OUR_RUN
from hwassets.defs.sensor import inbox_sensor
from hwassets.defs.sources import sources_asset
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import assets_of
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import all_checks
from hwassets.lab.warehouse.marts import Mart, compile_marts, lab_marts, mart_files
from hwassets.lab.warehouse.schema import all_tables


def build_definitions(
    lab: Path | str | None = None,
    reporter: Reporter | None = None,
    catalog: Catalog | None = None,
    steps: list[Asset] | None = None,
    *,
    prefix: str | None = None,
) -> dg.Definitions:
    """Returns a lab's assets, checks, jobs and sensor. They set no executor for other jobs.

    `prefix` goes before every name, for merging them into a deployment that has assets of its own. `catalog` and
    `steps` replace the domains and the assets, which by default are the built-in ones and those of the lab's plugins.
    """
    return assemble(Lab(lab, catalog), reporter, steps, prefix, follows_plugins=catalog is None and steps is None)


def assemble(
    opened: Lab,
    reporter: Reporter | None,
    steps: list[Asset] | None,
    prefix: str | None = None,
    follows_plugins: bool = False,
    only_ingests: bool = False,
    has_partitioned: bool = True,
) -> dg.Definitions:
    """`only_ingests` is for one run in this process. It needs no report, and takes over the lab's state.

    A run that selects no mart depends on no partitioned asset, and starts sooner without their definitions.
    """
    if prefix is not None and not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
        raise UsageError(f"the prefix {prefix!r} must start with a letter, and have only letters, digits and _")
    names = Names(prefix)
    assets = steps or assets_of(opened.catalog)
    reporter = reporter or Reporter()
    marts = MartEvents(_marts(opened), assets, all_checks(opened), names, reporter)
    deployment = Deployment(
        opened.paths.root,
        opened.catalog,
        assets,
        names,
        marts,
        reporter,
        opened if only_ingests else None,
    )
    unpartitioned = [sources_asset(deployment), devices_asset(deployment), *mart_assets(deployment)]
    partitioned = [one for asset in assets if has_partitioned for one in asset_definitions(deployment, asset)]
    # A job cannot mix partition definitions, and an ingest learns its partitions only by reading.
    job = dg.define_asset_job(
        names.scoped(INGEST_JOB),
        selection=unpartitioned,
        description="Reads new files, publishes, and checks the marts.",
        executor_def=dg.in_process_executor,
        run_tags=OUR_RUN,
    )
    return dg.Definitions(
        assets=[*unpartitioned, *([] if only_ingests else [report_asset(deployment)]), *partitioned],
        jobs=[job, *([] if only_ingests else named_jobs(deployment))],
        sensors=[inbox_sensor(deployment, follows_plugins)],
        resources=deployment.resources(),
    )


def _marts(lab: Lab) -> list[Mart]:
    files = mart_files(lab)
    if not all(file.shipped for file in files):  # one may read a table that only the manifest knows of
        with suppress(HwassetsError):  # the first run reports a damaged manifest
            return lab_marts(lab)
    return compile_marts(files, all_tables(lab.catalog), lab)
