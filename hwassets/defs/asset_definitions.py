"""Puts one lab's assets and checks together as Dagster's definitions."""

from contextlib import suppress

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.assets.marts import devices_asset, mart_assets
from hwassets.defs.assets.partitioned import asset_definitions
from hwassets.defs.assets.report import report_asset
from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.inbox.sources import sources_asset
from hwassets.defs.instance.run_claims import OUR_RUN
from hwassets.defs.names import INGEST_JOB, LAB_RESOURCE, Names
from hwassets.defs.resources import LabResource, pinned
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.catalog.tables import all_tables
from hwassets.lab.lab import Lab
from hwassets.lab.querying.checks import all_checks
from hwassets.lab.warehouse.marts import Mart, compile_marts, lab_marts, mart_files


def deployment_of(lab: Lab, assets: list[Asset], names: Names, launcher: Reporter | None = None) -> Deployment:
    """With `launcher`, it is for runs in this process, which report to that and work on this very lab."""
    marts = MartGraph(_marts(lab), assets, all_checks(lab), names)
    launching_lab = lab if launcher else None
    return Deployment(lab.paths.root, lab.catalog, assets, names, marts, launcher or Reporter(), launching_lab)


def ingest_definitions(deployment: Deployment) -> dg.Definitions:
    """Returns the ingest job and its assets, which are the unpartitioned ones.

    A job cannot mix partition definitions, and an ingest learns its partitions only by reading.
    """
    names = deployment.names
    assets = [sources_asset(deployment), devices_asset(deployment), *mart_assets(deployment)]
    job = dg.define_asset_job(
        names.scoped(INGEST_JOB),
        selection=assets,
        description="Reads new files, publishes, and checks the marts.",
        executor_def=dg.in_process_executor,
        run_tags=OUR_RUN,
    )
    resources = {names.scoped(LAB_RESOURCE): pinned(LabResource(root=str(deployment.root)))}
    return dg.Definitions(assets=assets, jobs=[job], resources=resources)


def all_asset_definitions(deployment: Deployment) -> dg.Definitions:
    partitioned = [one for asset in deployment.assets for one in asset_definitions(deployment, asset)]
    others = dg.Definitions(assets=[report_asset(deployment), *partitioned])
    return dg.Definitions.merge(ingest_definitions(deployment), others)


def _marts(lab: Lab) -> list[Mart]:
    files = mart_files(lab)
    if not all(file.shipped for file in files):  # one may read a table that only the manifest knows of
        with suppress(HwassetsError):  # the first run reports a damaged manifest
            return lab_marts(lab)
    return compile_marts(files, all_tables(lab.catalog), lab)
