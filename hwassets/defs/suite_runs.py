"""Runs a suite at some commits, with a Dagster run for each commit and partition."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hwassets.defs.launcher import Launcher
from hwassets.lab.building.plan import ASKED_FOR
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.entries import Materialized
from hwassets.suites.asset import SuiteAsset, measurement_of
from hwassets.suites.suite import Suite, asset_name


@dataclass(frozen=True)
class Attempt:
    commit: str
    partition: Partition
    built: Materialized | None
    """None if nothing could be stored."""
    is_skipped: bool


def run_suite(
    launcher: Launcher, suite: Suite, commits: Sequence[str], partitions: Sequence[Partition], force: bool
) -> Iterator[Attempt]:
    """Each is stored as it ends, so a second call goes on where a killed one stopped. A failure stops no other."""
    asset, lab = launcher.asset(asset_name(suite.name)), launcher.lab
    assert isinstance(asset, SuiteAsset)
    has_run = False
    for commit in commits:
        asset.commit = commit
        for partition in partitions:
            if not force and (known := measurement_of(suite, partition, commit)):
                yield Attempt(commit, partition, known, is_skipped=True)
                continue
            before, has_run = lab.state().current.get((asset.name, partition)), True
            launcher.build(asset, {partition: ASKED_FOR}, force)
            built = lab.state().current.get((asset.name, partition))
            yield Attempt(commit, partition, None if built == before else built, is_skipped=False)
    asset.commit = None
    if has_run:
        launcher.catch_up()
