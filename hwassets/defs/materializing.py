"""What `hwassets materialize` and a job do: ingest, build each asset in turn, and then judge what that covers."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from hwassets.base.errors import HwassetsError
from hwassets.defs.inbox.sensor import reason_to_ingest
from hwassets.defs.inbox.sources import IngestConfig
from hwassets.defs.launcher import Launcher
from hwassets.defs.names import REPORT, SOURCES
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.coverage import Coverage, place_of
from hwassets.lab.building.plan import Request, plan
from hwassets.lab.folder.sql_files import MEASUREMENTS
from hwassets.lab.intake.capture import local_devices
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.partitions import Partition, covers
from hwassets.lab.querying.checks import Check, RowTest
from hwassets.lab.warehouse.publish import published
from hwassets.regressions.check_outcome import failure_text, findings_behind

_PLUGINS_CHECK = "plugins_work"


class Stage(NamedTuple):
    """One part of some work. In a job, each is a step."""

    name: str
    run: Callable[[], None]


def materialize(launcher: Launcher, request: Request) -> None:
    """Builds what is missing or out of date, upstream first."""
    for stage in stages_of(launcher, request):
        stage.run()


def stages_of(launcher: Launcher, request: Request) -> list[Stage]:
    """Ingests what is new, and returns the rest of the work. One stage's failure need not stop the others."""
    work = _Materializing(launcher, request)
    builds = [Stage(asset.name, partial(work.build, asset)) for asset in work.assets]
    return [*builds, Stage("marts_and_checks", work.finish)]


class _Materializing:
    def __init__(self, launcher: Launcher, request: Request) -> None:
        self._launcher, self._request, self._lab = launcher, request, launcher.lab
        self._selected = launcher.selections.named(request.selection)
        if request.follows:
            self._selected &= {asset.name for asset in launcher.assets}
        needed = launcher.selections.upstream(self._selected)
        launcher.asked_for.update(needed)
        self.assets = [asset for asset in launcher.assets if asset.name in needed]
        self._take_in()
        self._steps = plan(self._lab, self.assets, request, self._selected)
        self._partitions: dict[str, list[Partition]] = {}
        """Those of each asset that the plan has come to, whether or not they had to be built."""
        self._changed: set[str] = set()

    def _take_in(self) -> None:
        lab, launcher = self._lab, self._launcher
        if local_devices(lab) or reason_to_ingest(lab, launcher.assets, Finder(lab).unseen()):
            launcher.ingest(IngestConfig(), reports_checks=False)
        for asset in (asset for asset in self.assets if asset.adds_sources):  # a plugin may have a `fetch` of its own
            try:
                asset.fetch(lab)
            except HwassetsError as error:
                launcher.reporter.failure(f"{asset.name}: {error}")

    def build(self, asset: Asset) -> None:
        launcher = self._launcher
        for step in self._steps:  # a job that is executed again may leave out some stages
            self._partitions[step.asset.name] = step.partitions
            if step.asset is asset:
                launcher.reporter.up_to_date(step.n_up_to_date)
                if step.due:
                    with launcher.reporter.asset(asset.name, len(step.due)):
                        launcher.build(asset, step.due, step.force)
                    self._changed.add(asset.name)
                    if asset.adds_sources:
                        launcher.catch_up(reports_checks=False)
                return
        raise HwassetsError("The plan could not go on, for the reason that an earlier step gives.")

    def finish(self) -> None:
        launcher = self._launcher
        self._partitions |= {step.asset.name: step.partitions for step in self._steps}
        launcher.refresh_views(self._selected, self._changed, self._request.force)
        self._judge()
        if REPORT in self._selected:
            launcher.write_report()

    def _judge(self) -> None:
        """Asks the warehouse and not this work's runs, so that a failure stays when nothing had to be built."""
        launcher, lab = self._launcher, self._lab
        covered = {asset.name: self._partitions.get(asset.name, []) for asset in self.assets}
        # What is built from imported results rests on their being right, and not on their being fast.
        timed = [asset.name for asset in self.assets if not asset.feed() or asset.name in self._selected]
        with published(lab) as (database, _):
            for check, keeps in self._covered_checks(Coverage(lab, database, covered, timed), covered):
                result = check.evaluate(lab, database, keeps=keeps)
                if result.finding and check.name not in launcher.expected_failures:
                    said = failure_text(check, result, findings_behind(database, check, result.rows))
                    # A broken plugin must not fail the builds of other domains.
                    is_error = check.is_error and (check.name != _PLUGINS_CHECK or SOURCES in self._selected)
                    report = launcher.reporter.failure if is_error else launcher.reporter.warning
                    report(f"the check {check.name} failed: {said}")

    def _covered_checks(self, coverage: Coverage, covered: Collection[str]) -> Iterator[tuple[Check, RowTest]]:
        """Yields each check that the work covers, with a test of whether it covers one of its rows."""
        graph = self._launcher.graph
        for holder, checks in graph.checks.by_asset.items():
            inputs = graph.inputs_of(holder)
            read, of_series = inputs.intersection(covered), MEASUREMENTS in inputs
            if holder == SOURCES:
                yield from ((check, self._passes_the_filters) for check in checks if check.is_error)
            elif holder in self._selected and holder not in covered:
                yield from ((check, self._passes_the_filters) for check in checks)
            elif read or (of_series and covered):
                yield from ((check, partial(coverage.has, assets=read, of_series=of_series)) for check in checks)

    def _passes_the_filters(self, row: Mapping[str, Any]) -> bool:
        return covers(self._request.device, self._request.config, place_of(row))
