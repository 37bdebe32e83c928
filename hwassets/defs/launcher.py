"""Launches runs in this process, recorded in the lab's Dagster instance: what the command line does."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import dagster as dg

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.base.keys import slug
from hwassets.defs.events import register_partitions
from hwassets.defs.graph import all_steps, build_definitions
from hwassets.defs.instance import fail_dead_runs, open_instance
from hwassets.defs.mart_events import INGEST_JOB, MARTS_FOLLOW_TAG
from hwassets.defs.marts import SHIPPED_MARTS
from hwassets.defs.report import REPORT
from hwassets.defs.resources import Reporter
from hwassets.defs.sensor import reason_to_ingest
from hwassets.defs.sources import IngestConfig
from hwassets.defs.staleness import Staleness
from hwassets.defs.steps import Step
from hwassets.lab.devices import DEVICES
from hwassets.lab.entries import Cell
from hwassets.lab.inbox import Finder
from hwassets.lab.lab import Lab
from hwassets.lab.partitions import covers
from hwassets.lab.publish import publish

warnings.filterwarnings("ignore", "Parameter `include_sources`", dg.BetaWarning)  # by its own selection parser
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


@dataclass(frozen=True)
class Request:
    selection: Sequence[str] = ()
    device: str | None = None
    config: str | None = None
    force: bool = False
    remeasure: bool = False


class Launcher:
    def __init__(self, lab: Lab, reporter: Reporter, steps: list[Step] | None = None) -> None:
        self._lab, self._reporter, self._steps = lab, reporter, steps or all_steps(lab.catalog)
        self._defs = build_definitions(lab.paths.root, reporter, lab.catalog, self._steps)
        self._instance = open_instance(lab)
        fail_dead_runs(self._instance)

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        self._instance.dispose()

    def ingest(self, config: IngestConfig, asked_for: Collection[str] = ()) -> None:
        """A broken mart or a failed check is not the files' fault: it is only a warning, unless it was asked for."""
        run_config = _QUIET | {"ops": {"sources": {"config": config.model_dump(exclude_none=True)}}}
        job = self._defs.resolve_job_def(INGEST_JOB)
        result = job.execute_in_process(run_config, instance=self._instance, raise_on_error=False)
        if not result.is_node_success("sources"):
            raise HwassetsError(next(iter(_causes(result.all_events).values()), "the ingest was interrupted"))
        self._report(result, asked_for)

    def announce(self) -> None:
        """Publishes, and tells Dagster of commits that were made outside a run."""
        self.ingest(IngestConfig(paths=[], capture=[]))

    def materialize(self, request: Request) -> int:
        """Builds what is missing or out of date, upstream first. Gives the number of cells that were up to date."""
        graph = self._defs.resolve_asset_graph()
        selected = self._select(request.selection)
        wanted = {key.to_user_string() for key in dg.AssetSelection.assets(*selected).upstream().resolve(graph)}
        local = any(device.rocminfo for device in self._lab.settings().devices.values())
        if local or reason_to_ingest(self._instance, self._lab, self._steps, Finder(self._lab).unseen()):
            self.ingest(IngestConfig(), wanted)
        steps = [step for step in self._steps if step.asset in wanted]
        self._check_names(request, steps)
        fresh, changed = 0, set()
        # Naming an asset that has nothing to build by default asks for all that it could build.
        named = [step for step in steps if request.selection and dg.AssetKey(step.asset) in selected]
        opened = {step.family.name for step in named if step.is_idle(self._lab)}
        for step in steps:
            offered = (
                step.cells(self._lab) if request.config or step.family.name in opened else step.default_cells(self._lab)
            )
            cells = [cell for cell in offered if covers(request.device, request.config, cell)]
            force = dg.AssetKey(step.asset) in selected and (request.force or (request.remeasure and step.measures))
            stale = cells if force else list(step.stale(self._lab, cells))
            rest = [cell for cell in cells if cell not in stale]
            fresh += len(rest) - (len(Staleness(self._lab, self._steps).of_cells(step, rest)) if rest else 0)
            if stale:
                self._build(step, stale, force)
                changed.add(dg.AssetKey(step.asset))
        below = dg.AssetSelection.assets(*changed).downstream().resolve(graph) if changed else set()
        views = [key for key in selected | below if not graph.get(key).is_partitioned and key.path != ["sources"]]
        views = [key for key in views if key != REPORT]
        known = self._instance.get_latest_materialization_code_versions(views)
        due = [k for k in views if request.force or k in below or _is_new(known[k], graph.get(k).code_version)]
        if due or changed:  # any run brings the other marts and their checks up to date
            self._run(due or [dg.AssetKey(DEVICES.name)], wanted)
        if REPORT in selected:
            self._run([REPORT], wanted)
            self._reporter.working(f"the report is in {self._lab.paths.reports}")
        return fresh

    def _select(self, selection: Sequence[str]) -> set[dg.AssetKey]:
        graph = self._defs.resolve_asset_graph()
        selected = set() if selection else set(graph.get_all_asset_keys()) - {REPORT}
        for text in (part.strip() for item in selection for part in item.split(",")):
            try:
                keys = dg.AssetSelection.from_string(text).resolve(graph)
            except Exception:  # Dagster's parser raises several kinds
                keys = set()
            if not keys:
                names = ", ".join(sorted(key.to_user_string() for key in graph.get_all_asset_keys()))
                raise UsageError(f"{text!r} selects no asset; the assets are {names}")
            selected |= keys
        return selected

    def _check_names(self, request: Request, steps: list[Step]) -> None:
        cells = [cell for step in steps for cell in step.cells(self._lab)]
        for dimension, wanted in (("device", request.device), ("config", request.config)):
            names = sorted({name for cell in cells if (name := getattr(cell, dimension))})
            if wanted is not None and wanted not in (*names, *map(slug, names)):
                known = f"it has {', '.join(names)}" if names else "it has none"
                raise UsageError(f"the selection has no {dimension} {wanted!r}; {known}")

    def _build(self, step: Step, cells: list[Cell], force: bool) -> None:
        with self._lab.lock("announce"):
            register_partitions(self._instance, self._lab, self._steps)
        if step.measures and self._lab.settings().cluster:
            self._build_on_workers(step, cells)
            return
        ranges = (
            [(step.family.key(cell),) * 2 for cell in cells]
            if step.measures
            else step.family.ranges(self._instance, cells)
        )
        for first, last in ranges:
            tags = {"dagster/asset_partition_range_start": str(first), "dagster/asset_partition_range_end": str(last)}
            where: dict[str, Any] = {"partition_key": first} if first == last else {}
            where["tags"] = {MARTS_FOLLOW_TAG: "true"} | ({} if where else tags)
            self._run([dg.AssetKey(step.asset)], [step.asset], {step.asset: {"config": {"force": force}}}, **where)

    def _build_on_workers(self, step: Step, cells: list[Cell]) -> None:
        from hwassets.defs.cluster import remote_runs

        job, reasons = self._defs.resolve_implicit_global_asset_job_def(), step.stale(self._lab, cells)
        runs = {
            remote_runs.launch(self._instance, job, step.asset, step.family.key(cell), _QUIET): cell for cell in cells
        }
        self._reporter.working(f"waiting for the workers to measure {len(runs):,} of {step.asset}")
        for run in remote_runs.finished(self._instance, list(runs)):
            cell = runs[run.run_id]
            self._reporter.building(step.asset, cell, reasons.get(cell, "it was asked for"))
            if run.is_success:
                self._reporter.built(self._lab.state().current[step.asset, cell])
            else:
                events = [entry.dagster_event for entry in self._instance.all_logs(run.run_id) if entry.dagster_event]
                self._reporter.failure(
                    next(iter(_causes(events).values()), f"{step.asset}: {cell}: {events[-1].message}")
                )
        publish(self._lab)

    def _run(
        self, assets: list[dg.AssetKey], asked_for: Collection[str], ops: dict[str, Any] | None = None, **where: Any
    ) -> None:
        result = self._defs.resolve_implicit_global_asset_job_def().execute_in_process(
            _QUIET | {"ops": ops or {}}, instance=self._instance, asset_selection=assets, raise_on_error=False, **where
        )
        self._report(result, asked_for, assets)

    def _report(
        self, result: dg.ExecuteInProcessResult, asked_for: Collection[str], selected: Collection[dg.AssetKey] = ()
    ) -> None:
        """Leaves out the checks of assets that the run did not select, and only brought up to date."""
        failed = [
            (check.asset_key.to_user_string(), f"the check {check.check_name} failed: {check.description}")
            for check in result.get_asset_check_evaluations()
            if not check.passed
            and check.severity == dg.AssetCheckSeverity.ERROR
            and (not selected or check.asset_key in selected)
        ]
        for asset, message in (*_causes(result.all_events).items(), *failed):
            (self._reporter.failure if asset in asked_for or asset in ("", SHIPPED_MARTS) else self._reporter.warning)(
                message
            )


def _is_new(announced: str | None, code_version: str | None) -> bool:
    return announced is None or code_version not in (None, announced)


def _causes(events: Sequence[dg.DagsterEvent]) -> dict[str, str]:
    causes = {}
    for event in events:
        if event.event_type_value in ("STEP_FAILURE", "RESOURCE_INIT_FAILURE"):
            data: Any = event.event_specific_data
            error, stated = data.error, getattr(data, "user_failure_data", None)
            if error and "Interrupt" in error.cls_name:
                raise KeyboardInterrupt
            while error and error.cause and error.cls_name.startswith("Dagster"):
                error = error.cause
            text = stated.description if stated else error.message.strip()
            cause = text.partition(": ")[2] if text.startswith("hwassets.") else text
            causes[event.step_key or ""] = f"{event.step_key}: {cause}"
    return causes
