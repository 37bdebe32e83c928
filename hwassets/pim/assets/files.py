"""Imported PIM artifacts and simulator reports."""

from hwassets.lab.building.imported_assets import ImportedAsset
from hwassets.lab.partitions import PartitionScheme
from hwassets.pim.tables import ARTIFACT_TABLES, PIM_REPORTS


class PimArtifacts(ImportedAsset):
    name = "pim_artifacts"
    tables = ARTIFACT_TABLES
    scheme = PartitionScheme("pim_imported", group_name="pim")
    inputs = "pim_files"


class PimReports(ImportedAsset):
    name = "pim_reports"
    tables = (PIM_REPORTS,)
    scheme = PartitionScheme("pim_report", group_name="pim")
    inputs = "pimsim_logs"
