"""Launches runs in this process, recorded in the lab's Dagster instance: what the command line and the jobs do."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from functools import cached_property
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.asset_definitions import all_asset_definitions, deployment_of, ingest_definitions
from hwassets.defs.assets.deployment import Deployment
from hwassets.defs.events.checks import AS_TEXT
from hwassets.defs.events.dynamic_partitions import DynamicPartitions
from hwassets.defs.events.mart_graph import MartGraph
from hwassets.defs.events.step_end import MARTS_FOLLOW_TAG, views_behind
from hwassets.defs.inbox.sources import IngestConfig
from hwassets.defs.instance.opening import open_instance, share_databases
from hwassets.defs.instance.run_claims import OUR_RUN, fail_dead_runs
from hwassets.defs.names import INGEST_JOB, REPORT, SHIPPED_MARTS, SOURCES, Names
from hwassets.defs.selections import Selections
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import asset_faults, assets_of
from hwassets.lab.building.hosts import is_elsewhere
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.folder.sql_files import sql_files
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.devices import DEVICES
from hwassets.lab.warehouse.publish import publish

_SHOWN_WARNINGS = ("main_has_results", "runs_are_complete", "order_is_known")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Launcher:
    def __init__(self, lab: Lab, reporter: Reporter, expected_failures: Collection[str] = ()) -> None:
        """`expected_failures` are checks whose failure is not reported."""
        self.lab, self.reporter, self.expected_failures = lab, reporter, expected_failures
        self.assets = assets_of(lab)
        self.asked_for: set[str] = set()
        """The assets whose failure is an error. That of any other is a warning."""
        self.run_tags = OUR_RUN | {internals.LAUNCHED_BY_TAG: "command line"}
        self._opened = ExitStack()
        self._instance = self._opened.enter_context(open_instance(lab.create()))
        self._opened.callback(share_databases, lab)
        fail_dead_runs(self._instance)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()
        for asset, fault in asset_faults(self.assets).items():
            self._report_failure(asset, fault)

    @cached_property
    def _deployment(self) -> Deployment:
        return deployment_of(self.lab, self.assets, Names(), self.reporter)

    @cached_property
    def _definitions(self) -> dg.Definitions:
        return all_asset_definitions(self._deployment)

    @cached_property
    def _defs(self) -> internals.ResolvedDefinitions:
        return internals.ResolvedDefinitions(self._definitions)

    @cached_property
    def selections(self) -> Selections:
        return Selections(self._defs)

    @property
    def graph(self) -> MartGraph:
        return self._deployment.marts

    def asset(self, name: str) -> Asset:
        """Returns the object that this launcher's runs build."""
        return next(asset for asset in self.assets if asset.name == name)

    def ingest(self, config: IngestConfig, reports_checks: bool = True) -> None:
        """A check that fails is a warning here, since an ingest succeeds or fails by its files alone."""
        if all(file.shipped for file in sql_files("marts", self.lab.catalog, self.lab.paths)):
            # The built-in marts get their events from `devices`, at half the cost, with no partitioned asset defined.
            definitions, selection = ingest_definitions(self._deployment), [SOURCES, DEVICES]
        else:  # a user's mart needs a step, to fail alone
            definitions, selection = self._definitions, None
        ops = {SOURCES: {"config": config.model_dump(exclude_none=True)}}
        result = self._execute(internals.job_of(definitions, INGEST_JOB), selection, ops)
        causes = internals.failure_causes(result.all_events)
        if not internals.step_succeeded(result, SOURCES):
            raise HwassetsError(next(iter(causes.values()), "the ingest was interrupted"))
        for step, cause in causes.items():
            self._report_failure(step, cause)
        latest = {check.check_name: check for check in internals.check_evaluations(result)}
        for check in latest.values() if reports_checks else ():
            is_shown = check.severity == dg.AssetCheckSeverity.ERROR or check.check_name in _SHOWN_WARNINGS
            if is_shown and not check.passed and check.check_name not in self.expected_failures:
                self.reporter.warning(f"the check {check.check_name} failed: {check.metadata[AS_TEXT].value}")

    def catch_up(self, reports_checks: bool = True) -> None:
        """Publishes, and tells Dagster of what was stored outside an ingest."""
        self.ingest(IngestConfig(paths=[], capture=[], plots=False), reports_checks)

    def refresh_views(self, selected: set[str], changed: set[str], force: bool) -> None:
        """Materializes the unpartitioned assets that were selected and are new, or that lie below a change."""
        below = self.selections.downstream(changed) if changed else set()
        keys = map(dg.AssetKey, (selected | below) - {SOURCES, REPORT})
        views = [key for key in keys if not self._defs.is_partitioned(key)]
        known = self._instance.get_latest_materialization_code_versions(views)
        new = [key for key in views if known[key] is None or self._defs.code_version(key) not in (None, known[key])]
        due = [key.path[-1] for key in views if force or key.path[-1] in below or key in new]
        if due or changed or self._is_dagster_behind():  # any run brings all the rest up to date
            self._materialize(due or [DEVICES])

    def _is_dagster_behind(self) -> bool:
        with self.lab.lock("events"):
            events = self._deployment.partition_events(self._instance, self.lab)
            return bool(views_behind(self._deployment.marts, self._instance, self.lab) or list(events.differences()))

    def write_report(self) -> None:
        self._materialize([REPORT])
        self.reporter.notice(f"the report is in {self.lab.paths.reports}")

    def build(self, asset: Asset, due: Mapping[Partition, str], force: bool) -> None:
        """Builds just these partitions, each of which has its reason, and leaves the marts to a later run."""
        partitions = list(due)
        self.asked_for.add(asset.name)
        with self.lab.lock("events"):
            self._deployment.partition_events(self._instance, self.lab).register()
        scheme = DynamicPartitions(asset.scheme, Names())
        if asset.measures and not asset.adds_sources and self.lab.settings().cluster:
            partitions = [partition for partition in partitions if is_elsewhere(self.lab, partition.device)]
            self._build_on_workers(asset, scheme, {one: why for one, why in due.items() if one not in partitions})
        singles = [(scheme.key(partition),) * 2 for partition in partitions]
        for first, last in singles if asset.measures else scheme.ranges(self._instance, partitions):
            tags = {MARTS_FOLLOW_TAG: "true"} | ({} if first == last else internals.range_tags(first, last))
            ops = {asset.name: {"config": {"force": force}}}
            self._materialize([asset.name], ops, tags, first if first == last else None)

    def _build_on_workers(self, asset: Asset, scheme: DynamicPartitions, due: dict[Partition, str]) -> None:
        from hwassets.defs.cluster import remote_runs

        job = self._defs.job_of_all_assets()
        runs = {
            remote_runs.launch(self._instance, job, asset.name, scheme.key(one), _QUIET, self.run_tags): one
            for one in due
        }
        if runs:
            self.reporter.notice(f"waiting for the workers to measure {len(runs):,} of {asset.name}")
        for run in remote_runs.finished(self._instance, list(runs)):
            partition = runs[run.run_id]
            self.reporter.building(asset.name, partition, due[partition])
            if run.is_success:
                self.reporter.built(self.lab.state().current[asset.name, partition])
            else:
                events = internals.events_of(self._instance, run.run_id)
                causes = internals.failure_causes(events).values()
                self.reporter.failure(next(iter(causes), f"{asset.name}: {partition}: {events[-1].message}"))
        publish(self.lab)

    def _materialize(
        self,
        assets: list[str],
        ops: dict[str, Any] | None = None,
        tags: dict[str, str] | None = None,
        partition_key: str | None = None,
    ) -> None:
        result = self._execute(self._defs.job_of_all_assets(), assets, ops, tags, partition_key)
        for step, cause in internals.failure_causes(result.all_events).items():
            self._report_failure(step, cause)

    def _execute(
        self,
        job: dg.JobDefinition,
        assets: list[str] | None,
        ops: dict[str, Any] | None,
        tags: dict[str, str] | None = None,
        partition_key: str | None = None,
    ) -> dg.ExecuteInProcessResult:
        return job.execute_in_process(
            _QUIET | {"ops": ops or {}},
            instance=self._instance,
            asset_selection=list(map(dg.AssetKey, assets)) if assets else None,
            raise_on_error=False,
            tags=self.run_tags | (tags or {}),
            partition_key=partition_key,
        )

    def _report_failure(self, step: str, message: str) -> None:
        is_error = step in self.asked_for or step in ("", SHIPPED_MARTS)
        (self.reporter.failure if is_error else self.reporter.warning)(message)


def catch_up(lab: Lab, reporter: Reporter) -> None:
    with Launcher(lab, reporter) as launcher:
        launcher.catch_up()
