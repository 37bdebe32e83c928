"""The base of assets that plot all of one device's results."""

from dataclasses import replace
from typing import Any

from hwassets.base.errors import Unavailable
from hwassets.lab.building.builds import BuildInputs
from hwassets.lab.building.computed_assets import ComputedAsset
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.provenance import library_versions
from hwassets.lab.warehouse.hooks import history_settings


class DeviceSummary(ComputedAsset):
    summarises = True

    def default_partitions(self, lab: Lab) -> list[Partition]:
        return super().partitions(lab)

    def build_inputs(self, lab: Lab, partition: Partition) -> BuildInputs:
        inputs = super().build_inputs(lab, partition)
        return replace(inputs, settings=history_settings(lab), libraries=library_versions("matplotlib"))

    def rows(self, lab: Lab, inputs: BuildInputs, *views: str) -> list[list[dict[str, Any]]]:
        """Returns the device's rows of each view."""
        with self.warehouse(lab, inputs) as database:
            queries, device = (f"FROM {view} WHERE device = ? ORDER BY ALL" for view in views), inputs.partition.device
            found = [database.sql(query, params=[device]).to_arrow_table().to_pylist() for query in queries]
        if not found[0]:
            raise Unavailable("this device has no results")
        return found
