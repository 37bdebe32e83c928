"""Registers the domain."""

from hwassets.base.readers import Catalog, Feed
from hwassets.toolchain import settings, tables
from hwassets.toolchain.reports import REPORT_FILE, REPORT_FOLDER, toolchain_clutter

REPORT_FEED = Feed("toolchain_reports", REPORT_FILE.tables)

CATALOG = Catalog(
    readers=(REPORT_FILE, REPORT_FOLDER),
    feeds=(REPORT_FEED,),
    tables=(tables.CONFIGS, tables.FIT, tables.FIT_NODES, tables.PREVIEWS, tables.PREVIEW_LAYERS, *REPORT_FEED.tables),
    clutter=(toolchain_clutter,),
    sections=(("toolchain", settings.ToolchainSettings, settings.HELP),),
)
