"""Builds some partitions of one asset, as a click on Materialize or a step of a plan does."""

import traceback
from collections.abc import Mapping

from hwassets.host.output import output_to
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.plan import ASKED_FOR
from hwassets.lab.building.staleness import Stale
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.plugins.loader import cause_of


def materialize(
    lab: Lab, asset: Asset, partitions: list[Partition], stale: Mapping[Partition, Stale], force: bool
) -> dict[Partition, str]:
    """Returns the partitions that failed, with the cause. One's failure does not stop the others. Does not publish."""
    reporter, failures = asset.reporter, {}
    for partition in partitions:
        why = stale.get(partition, Stale(""))
        if why.old_input and not asset.summarises:
            failures[partition] = f"{why.old_input}; materialize that first"
            continue
        if why.upstream:
            reporter.warning(f"{asset.name} [{partition}]: its input {why.upstream}")
        if not (why.own or force or asset.measures):
            reporter.detail(f"{partition} {'is left as it is' if why.upstream else 'is up to date'}")
            continue
        reporter.building(asset.name, partition, why.own or ASKED_FOR)
        try:
            with output_to(reporter.printed):
                asset.materialize(lab, partition, force)
        except Exception as error:
            failures[partition] = str(error) if isinstance(error, OSError) else cause_of(error)
            reporter.crashed(f"{partition} failed: {traceback.format_exc()}")
        else:
            reporter.built(lab.state().current[asset.name, partition])
    return failures
