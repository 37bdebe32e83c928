"""Imported reports of Kneron's toolchain."""

from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.partitions import PartitionScheme
from hwassets.toolchain.readers.reports import REPORT_FILE


class ToolchainReports(ImportedAsset):
    name = "toolchain_reports"
    tables = REPORT_FILE.tables
    scheme = PartitionScheme("toolchain_report", group_name="toolchain")
    inputs = "toolchain_files"
