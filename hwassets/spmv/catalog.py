"""Registers the domain."""

from hwassets.base.readers import Catalog, Feed
from hwassets.spmv import settings
from hwassets.spmv.matrix_files import MATRIX
from hwassets.spmv.records import RECORDS
from hwassets.spmv.replay import TRACE

MATRIX_FEED = Feed("matrices", MATRIX.tables)
RECORD_FEED = Feed("imported_spmv", TRACE.tables, by_config=False)  # an old sweep has thousands of configs

CATALOG = Catalog(
    readers=(MATRIX, RECORDS, TRACE),
    feeds=(MATRIX_FEED, RECORD_FEED),
    tables=(*MATRIX_FEED.tables, *RECORD_FEED.tables),
    sections=(("spmv", settings.SpmvSettings, settings.HELP),),
)
