"""Launches runs in this process, recorded in the lab's Dagster instance: what the command line does."""

from collections.abc import Collection, Sequence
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
from hwassets.defs.events.mart_events import MARTS_FOLLOW_TAG
from hwassets.defs.events.partition_events import Events
from hwassets.defs.inbox.sensor import reason_to_ingest
from hwassets.defs.inbox.sources import IngestConfig
from hwassets.defs.instance.opening import open_instance, share_databases
from hwassets.defs.instance.run_claims import OUR_RUN, fail_dead_runs
from hwassets.defs.names import INGEST_JOB, REPORT, SHIPPED_MARTS, SOURCES, Names
from hwassets.defs.selections import Selections
from hwassets.lab.building.assets import Asset
from hwassets.lab.building.graph import asset_faults, assets_of
from hwassets.lab.building.hosts import is_elsewhere
from hwassets.lab.building.plan import Request, Step, plan
from hwassets.lab.building.reporter import Reporter
from hwassets.lab.folder.sql_files import sql_files
from hwassets.lab.intake.capture import local_devices
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import Partition
from hwassets.lab.storage.devices import DEVICES
from hwassets.lab.storage.outdated import sources_to_read_again
from hwassets.lab.warehouse.publish import publish

_PLUGINS_CHECK = "plugins_work"
_SHOWN_WARNINGS = ("main_has_results", "runs_are_complete", "order_is_known")
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


class Launcher:
    def __init__(self, lab: Lab, reporter: Reporter, expected_failures: Collection[str] = ()) -> None:
        """`expected_failures` are checks whose failure is not reported."""
        self.lab, self.reporter, self._expected_failures = lab, reporter, expected_failures
        self._assets = assets_of(lab)
        self._opened = ExitStack()
        self._instance = self._opened.enter_context(open_instance(lab.create()))
        self._opened.callback(share_databases, lab)
        self._events = Events(self._instance, lab, Names())
        self._asked_for: set[str] = set()
        """The assets whose failure is an error. That of any other is a warning."""
        fail_dead_runs(self._instance)

    @cached_property
    def _deployment(self) -> Deployment:
        return deployment_of(self.lab, self._assets, Names(), self.reporter)

    @cached_property
    def _definitions(self) -> dg.Definitions:
        return all_asset_definitions(self._deployment)

    @cached_property
    def _defs(self) -> internals.ResolvedDefinitions:
        return internals.ResolvedDefinitions(self._definitions)

    @cached_property
    def _selections(self) -> Selections:
        return Selections(self._defs)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._opened.close()
        for asset, fault in asset_faults(self._assets).items():
            (self.reporter.failure if asset in self._asked_for else self.reporter.warning)(fault)

    def ingest(self, config: IngestConfig) -> None:
        run_config = _QUIET | {"ops": {SOURCES: {"config": config.model_dump(exclude_none=True)}}}
        if config.paths == [] or self._needs_every_step():
            definitions, selection = self._definitions, None
        else:  # these two depend on no partitioned asset, and start sooner without their definitions
            definitions, selection = ingest_definitions(self._deployment), list(map(dg.AssetKey, (SOURCES, DEVICES)))
        job = internals.job_of(definitions, INGEST_JOB)
        result = job.execute_in_process(
            run_config, instance=self._instance, raise_on_error=False, tags=OUR_RUN, asset_selection=selection
        )
        if not internals.step_succeeded(result, SOURCES):
            causes = internals.failure_causes(result.all_events)
            raise HwassetsError(next(iter(causes.values()), "the ingest was interrupted"))
        self._report(result)

    def _needs_every_step(self) -> bool:
        """Otherwise the built-in marts and their checks get their events from `devices`, at half the cost.

        A user's mart needs a step to fail alone. A check needs one to show as skipped, at first or once its rows go.
        """
        lab = self.lab
        return (
            not all(file.shipped for file in sql_files("marts", lab.catalog, lab.paths))
            or bool(sources_to_read_again(lab.state(), lab.catalog))
            or self._instance.get_latest_materialization_event(dg.AssetKey(SOURCES)) is None
        )

    def materialize(self, request: Request) -> int:
        """Builds what is missing or out of date, upstream first. Returns how many partitions were up to date."""
        selected = self._selections.named(request.selection)
        if request.follows:
            selected &= {asset.name for asset in self._assets}
        self._asked_for = self._selections.upstream(selected)
        if local_devices(self.lab) or reason_to_ingest(self._events, self._assets, Finder(self.lab).unseen()):
            self.ingest(IngestConfig())
        assets = [asset for asset in self._assets if asset.name in self._asked_for]
        for asset in (asset for asset in assets if asset.adds_sources):  # a plugin may have a `fetch` of its own
            try:
                asset.fetch(self.lab)
            except HwassetsError as error:
                self.reporter.failure(f"{asset.name}: {error}")
        fresh, changed = 0, set()
        for step in plan(self.lab, assets, request, selected):
            fresh += step.n_up_to_date
            if step.due:
                with self.reporter.asset(step.asset.name, len(step.due)):
                    self.build(step)
                changed.add(step.asset.name)
                if step.asset.adds_sources:
                    self.catch_up()
        self._refresh_views(selected, changed, request.force)
        if REPORT in selected:
            self._run([REPORT])
            self.reporter.notice(f"the report is in {self.lab.paths.reports}")
        return fresh

    def asset(self, name: str) -> Asset:
        """Returns the object that this launcher's runs build."""
        return next(asset for asset in self._assets if asset.name == name)

    def selected_assets(self, selection: Sequence[str]) -> list[Asset]:
        names = self._selections.named(selection)
        return [asset for asset in self._assets if asset.name in names]

    def catch_up(self) -> None:
        """Publishes, and tells Dagster of what was stored outside an ingest."""
        self.ingest(IngestConfig(paths=[], capture=[], plots=False))

    def _refresh_views(self, selected: set[str], changed: set[str], force: bool) -> None:
        """Materializes the unpartitioned assets that were selected and are new, or that lie below a change."""
        below = self._selections.downstream(changed) if changed else set()
        keys = map(dg.AssetKey, (selected | below) - {SOURCES, REPORT})
        views = [key for key in keys if not self._defs.is_partitioned(key)]
        known = self._instance.get_latest_materialization_code_versions(views)
        new = [key for key in views if known[key] is None or self._defs.code_version(key) not in (None, known[key])]
        due = [key.path[-1] for key in views if force or key.path[-1] in below or key in new]
        if due or changed:  # any run brings the other marts and their checks up to date
            self._run(due or [DEVICES])

    def build(self, step: Step) -> None:
        """Builds just these partitions, and leaves the marts to a later run."""
        asset, partitions = step.asset, list(step.due)
        self._asked_for.add(asset.name)
        with self.lab.lock("events"):
            self._events.register_partitions(self._assets)
        scheme = DynamicPartitions(asset.scheme, Names())
        if asset.measures and not asset.adds_sources and self.lab.settings().cluster:
            partitions = [partition for partition in partitions if is_elsewhere(self.lab, partition.device)]
            self._build_on_workers(asset, scheme, {one: why for one, why in step.due.items() if one not in partitions})
        singles = [(scheme.key(partition),) * 2 for partition in partitions]
        for first, last in singles if asset.measures else scheme.ranges(self._instance, partitions):
            tags = {MARTS_FOLLOW_TAG: "true"} | ({} if first == last else internals.range_tags(first, last))
            self._run(
                [asset.name], {asset.name: {"config": {"force": step.force}}}, tags, first if first == last else None
            )

    def _build_on_workers(self, asset: Asset, scheme: DynamicPartitions, due: dict[Partition, str]) -> None:
        from hwassets.defs.cluster import remote_runs

        job = self._defs.job_of_all_assets()
        runs = {remote_runs.launch(self._instance, job, asset.name, scheme.key(one), _QUIET): one for one in due}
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

    def _run(
        self,
        assets: list[str],
        ops: dict[str, Any] | None = None,
        tags: dict[str, str] | None = None,
        partition_key: str | None = None,
    ) -> None:
        result = self._defs.job_of_all_assets().execute_in_process(
            _QUIET | {"ops": ops or {}},
            instance=self._instance,
            asset_selection=list(map(dg.AssetKey, assets)),
            raise_on_error=False,
            tags=OUR_RUN | (tags or {}),
            partition_key=partition_key,
        )
        self._report(result, assets)

    def _report(self, result: dg.ExecuteInProcessResult, selected: Collection[str] = ()) -> None:
        """Reports the run's failures. Leaves out the checks of assets that it only brought up to date."""
        failures = list(internals.failure_causes(result.all_events).items())
        for check in internals.check_evaluations(result):
            if check.passed or check.check_name in self._expected_failures:
                continue
            asset = check.asset_key.path[-1]
            message = f"the check {check.check_name} failed: {check.metadata[AS_TEXT].value}"
            if check.check_name in _SHOWN_WARNINGS and not selected:
                self.reporter.warning(message)
            elif check.severity == dg.AssetCheckSeverity.ERROR and (not selected or asset in selected):
                # A broken plugin must not fail the builds of other domains, which all depend on `sources`.
                failures.append((_PLUGINS_CHECK if check.check_name == _PLUGINS_CHECK else asset, message))
        for asset, message in dict.fromkeys(failures):
            is_error = asset in self._asked_for or asset in ("", SHIPPED_MARTS)
            (self.reporter.failure if is_error else self.reporter.warning)(message)


def catch_up(lab: Lab, reporter: Reporter) -> None:
    with Launcher(lab, reporter) as launcher:
        launcher.catch_up()
