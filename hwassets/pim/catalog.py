"""Registers the domain."""

from hwassets.base.readers import Catalog, Feed
from hwassets.pim import settings, tables
from hwassets.pim.readers import ARTIFACT_FILE, ARTIFACT_FOLDER, PERIODIC_REPORT
from hwassets.pim.simulator_reports import SIMULATOR_REPORT

ARTIFACT_FEED = Feed("pim_artifacts", tables.ARTIFACT_TABLES)
REPORT_FEED = Feed("pim_reports", (tables.PIM_REPORTS,))

CATALOG = Catalog(
    readers=(ARTIFACT_FOLDER, ARTIFACT_FILE, PERIODIC_REPORT, SIMULATOR_REPORT),
    feeds=(ARTIFACT_FEED, REPORT_FEED),
    tables=(*tables.ARTIFACT_TABLES, tables.PIM_REPORTS, tables.PIM_ESTIMATES, tables.PIM_SIMULATIONS),
    sections=(("pim", settings.PimSettings, settings.HELP),),
)
