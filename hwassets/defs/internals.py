"""The uses of Dagster that its API does not mark as public.

An upgrade of Dagster can break any of this, so pyproject.toml pins its minor version. test_internals.py checks that
each piece still does its job, and searches the other modules for such uses. One more is in cluster/, whose run launcher
and workers extend dagster-celery's own classes; test_cluster.py runs those.
"""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, Literal, NamedTuple

import dagster as dg
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.definitions.asset_checks.asset_check_evaluation import (
    AssetCheckEvaluationPlanned,
    AssetCheckEvaluationTargetMaterializationData,
)
from dagster._core.events import EngineEventData
from dagster._core.instance.utils import RUNLESS_JOB_NAME, RUNLESS_RUN_ID
from dagster._core.launcher import CheckRunHealthResult, LaunchRunContext, RunLauncher, WorkerStatus
from dagster._core.origin import JobPythonOrigin, RepositoryPythonOrigin
from dagster._core.run_coordinator import DefaultRunCoordinator

from hwassets.base.errors import MEMORY_ADVICE, OUT_OF_MEMORY

__all__ = ["CheckRunHealthResult", "LaunchRunContext", "RunLauncher", "WorkerStatus"]

warnings.filterwarnings("ignore", "Parameter `backfill_policy`", dg.BetaWarning)
warnings.filterwarnings("ignore", "Parameter `include_sources`", dg.BetaWarning)  # by its own selection parser
warnings.filterwarnings("ignore", "Parameter `owners`", dg.BetaWarning)  # whenever it copies a sensor
warnings.filterwarnings("ignore", "Task name 'execute_job' is already")  # its Celery launcher registers it for each run

HIDDEN_TAG_PREFIX = ".dagster/"
"""The UI does not show a run's tags that start with it."""
SENSOR_TAG, SCHEDULE_TAG = "dagster/sensor_name", "dagster/schedule_name"
LAUNCHED_BY_TAG = "user"
"""The list of runs shows its value in place of "Manually launched"."""
QUEUE_TAG, TASK_TAG = "dagster-celery/queue", "dagster-celery/task_id"
_GRPC_TAG = f"{HIDDEN_TAG_PREFIX}grpc_info"
_AFTER_EVERY_EVENT = 2**31 - 2
"""A storage id that makes no event of an input look newer."""
_EVENTS_AT_ONCE = 500
_DATA_VERSION, _CODE_VERSION = "dagster/data_version", "dagster/code_version"
_PARTITION, _RANGE = "dagster/partition", ("dagster/asset_partition_range_start", "dagster/asset_partition_range_end")


# The instance and its runs


def load_instance(home: Path) -> dg.DagsterInstance:
    return dg.DagsterInstance.from_config(str(home))


def has_runs(instance: dg.DagsterInstance, wanted: dg.RunsFilter) -> bool:
    return bool(instance.get_run_ids(wanted, limit=1))


def tag_run(instance: dg.DagsterInstance, run_id: str, tags: Mapping[str, str]) -> None:
    instance.add_run_tags(run_id, tags)


def fail_run(instance: dg.DagsterInstance, run: dg.DagsterRun, message: str) -> None:
    instance.report_run_failed(run, message)


def is_in_process(run: dg.DagsterRun) -> bool:
    """Whether a command or another run executes it in its own process, so that no launcher knows of it."""
    return not run.tags.keys() & {_GRPC_TAG, QUEUE_TAG}


def begin_cancelling(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.report_run_canceling(run)


def cancel_run(instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    instance.report_run_canceled(run)


def link_runs(instance: dg.DagsterInstance, run: dg.DagsterRun, step: str | None, message: str, other_id: str) -> None:
    """Adds a line to the run's page, with a link to the other's."""
    link = EngineEventData({"run": dg.MetadataValue.dagster_run(other_id)})
    instance.report_engine_event(message, run, link, step_key=step)


def step_of(context: dg.OpExecutionContext) -> str:
    return context.get_step_execution_context().step.key


def events_of(instance: dg.DagsterInstance, run_id: str) -> list[dg.DagsterEvent]:
    return [entry.dagster_event for entry in instance.all_logs(run_id) if entry.dagster_event]


def instance_of(coordinator: dg.QueuedRunCoordinator) -> dg.DagsterInstance:
    return coordinator._instance


def is_from_a_sensor(context: dg.SubmitRunContext) -> bool:
    return SENSOR_TAG in context.dagster_run.tags


def launch_now(instance: dg.DagsterInstance, context: dg.SubmitRunContext) -> dg.DagsterRun:
    """Does what Dagster's coordinator without a queue does."""
    direct = DefaultRunCoordinator()
    direct.register_instance(instance)
    return direct.submit_run(context)


def launcher_of(instance: dg.DagsterInstance) -> RunLauncher[Any]:
    return instance.run_launcher


def local_launcher(instance: dg.DagsterInstance) -> RunLauncher[Any]:
    launcher = dg.DefaultRunLauncher()
    launcher.register_instance(instance)
    return launcher


def create_run(
    instance: dg.DagsterInstance,
    job: dg.JobDefinition,
    asset: dg.AssetKey,
    key: str,
    run_config: Mapping[str, Any],
    tags: Mapping[str, str],
) -> dg.DagsterRun:
    """Creates a run of one partition for a run launcher, as the UI does."""
    selection = frozenset({asset})
    code = RepositoryPythonOrigin(sys.executable, ModuleCodePointer("hwassets.definitions", "defs", None))
    return instance.create_run_for_job(
        job.get_subset(asset_selection=selection),
        run_config=run_config,
        tags={**tags, _PARTITION: str(key)} | dimension_tags(key),
        asset_selection=selection,
        job_code_origin=JobPythonOrigin(job.name, code),
        status=dg.DagsterRunStatus.STARTING,
    )


def range_tags(first: str, last: str) -> dict[str, str]:
    """Returns the tags that make a run cover a range of partitions."""
    return dict(zip(_RANGE, (str(first), str(last)), strict=True))


def partition_keys_of(run: dg.DagsterRun) -> list[str]:
    """Returns the run's partition, or the two ends of its range."""
    return [run.tags[tag] for tag in (_PARTITION, *_RANGE) if tag in run.tags]


def failure_causes(events: Sequence[dg.DagsterEvent]) -> dict[str, str]:
    """Returns the cause of each failure, by its step. Raises KeyboardInterrupt if that is what ended the run."""
    causes = {}
    for event in events:
        if event.is_step_failure or event.is_resource_init_failure:
            data: Any = event.event_specific_data
            error, stated = data.error, getattr(data, "user_failure_data", None)
            if error and "Interrupt" in error.cls_name:
                raise KeyboardInterrupt
            while error and error.cause and error.cls_name.startswith("Dagster"):
                error = error.cause
            text = stated.description if stated else error.message.strip()
            cause = text.partition(": ")[2] if text.startswith("hwassets.") else text
            cause = MEMORY_ADVICE if OUT_OF_MEMORY in cause and not stated else cause
            causes[event.step_key or ""] = f"{event.step_key}: {cause}"
    return causes


def step_succeeded(result: dg.ExecuteInProcessResult, step: str) -> bool:
    return result.is_node_success(step)


def check_evaluations(result: dg.ExecuteInProcessResult) -> Sequence[dg.AssetCheckEvaluation]:
    return result.get_asset_check_evaluations()


def unplanned_check_result(of: dg.EventLogRecord | None = None, **result: Any) -> dg.AssetCheckEvaluation:
    """Returns an event for a check that no run selected. It takes AssetCheckResult's arguments.

    Outside a run it must name the materialization that it is `of`, or the UI may take it for an earlier one's.
    """
    target = of and AssetCheckEvaluationTargetMaterializationData(
        storage_id=of.storage_id, run_id=of.run_id, timestamp=of.timestamp
    )
    return dg.AssetCheckEvaluation(**result, target_materialization_data=target or None)


def run_id_of_task(arguments: Mapping[str, Any]) -> str:
    """Takes the keyword arguments of the Celery task that executes a run."""
    from dagster._grpc.types import ExecuteRunArgs
    from dagster._serdes import unpack_value

    return unpack_value(arguments["execute_job_args_packed"], ExecuteRunArgs).run_id


# The processes of `dagster dev`. Each takes its arguments from sys.argv.


def run_dev(web_server: Sequence[str], daemon: Sequence[str]) -> None:
    """Runs `dagster dev`, with these commands in place of `python -m MODULE` for the two processes that it starts."""
    from dagster._cli import dev, main

    commands = {"dagster_webserver": web_server, "dagster._daemon": daemon}
    start = vars(dev)["open_ipc_subprocess"]

    def start_ours(command: Sequence[str], **options: Any) -> Any:
        _python, _dash_m, module, *arguments = command
        return start([*commands[module], *arguments], **options)  # an unknown one fails, and is not left unguarded

    vars(dev)["open_ipc_subprocess"] = start_ours
    warnings.filterwarnings("ignore", "Function `dev_command`")
    sys.argv.insert(1, "dev")
    main()  # type: ignore[no-untyped-call]


def run_web_server(middleware: Callable[[Any], Any]) -> None:
    """Runs Dagster's web server, with the middleware around the whole of its ASGI app."""
    from dagster_webserver import cli

    create_app = vars(cli)["create_app_from_workspace_process_context"]
    vars(cli)["create_app_from_workspace_process_context"] = lambda *a, **k: middleware(create_app(*a, **k))
    cli.main()  # type: ignore[no-untyped-call]


def check_launchpad_with(faults_of: Callable[[Any], Mapping[tuple[str, ...], str]]) -> None:
    """Has this web server refuse more than a config's schema can, as the user types and before any run is made.

    `faults_of` is given a config that fits its schema. It returns a message for each wrong value, by the keys to it.
    """
    import dagster_graphql.schema  # noqa: F401  # the two modules below can be imported only after it
    from dagster._config import EvaluateValueResult, errors, validate_config_from_snap
    from dagster._config.stack import EvaluationStackEntry, EvaluationStackRoot
    from dagster_graphql.implementation import external, run_config_schema

    def validate(config_schema_snapshot: Any, config_type_key: str, config_value: Any) -> Any:
        result = validate_config_from_snap(config_schema_snapshot, config_type_key, config_value)
        if not result.success or not (faults := faults_of(config_value)):
            return result
        root: EvaluationStackEntry = EvaluationStackRoot()
        found = [
            errors.EvaluationError(
                stack=reduce(EvaluationStackEntry.for_field, keys, root),
                reason=errors.DagsterEvaluationErrorReason.RUNTIME_TYPE_MISMATCH,
                message=message,
                error_data=errors.RuntimeMismatchErrorData(
                    config_type_snap=config_schema_snapshot.get_config_snap(config_type_key), value_rep=""
                ),
            )
            for keys, message in faults.items()
        ]
        return EvaluateValueResult.for_errors(found)

    for module in (external, run_config_schema):
        vars(module)["validate_config_from_snap"] = validate


def run_daemon() -> None:
    from dagster._daemon.cli import main

    main()


# Definitions, and what a step can learn of its run


def job_of(definitions: dg.Definitions, name: str) -> dg.JobDefinition:
    return definitions.resolve_job_def(name)


class ResolvedDefinitions:
    def __init__(self, definitions: dg.Definitions) -> None:
        self._definitions, self._graph = definitions, definitions.resolve_asset_graph()
        self.asset_keys = set(self._graph.get_all_asset_keys())

    def job_of_all_assets(self) -> dg.JobDefinition:
        return self._definitions.resolve_implicit_global_asset_job_def()

    def select(self, selection: dg.AssetSelection | str) -> set[dg.AssetKey]:
        parsed = dg.AssetSelection.from_string(selection) if isinstance(selection, str) else selection
        return set(parsed.resolve(self._graph))

    def is_partitioned(self, key: dg.AssetKey) -> bool:
        return self._graph.get(key).is_partitioned

    def code_version(self, key: dg.AssetKey) -> str | None:
        return self._graph.get(key).code_version


def literal_schema(config: type[dg.Config]) -> dict[str, dg.Field]:
    """Returns the class's schema for the launchpad, where each value must be written out.

    Dagster's own also takes `{env: NAME}`, which would show any variable of the server, such as a password.
    """
    return _literal_fields(config.to_fields_dict())


def _literal_fields(fields: Mapping[str, dg.Field]) -> dict[str, dg.Field]:
    literal = {}
    for name, field in fields.items():
        default = {"default_value": field.default_value} if field.default_provided else {}
        kind = _literal_type(field.config_type)
        literal[name] = dg.Field(kind, is_required=field.is_required, description=field.description, **default)
    return literal


def _literal_type(kind: Any) -> Any:
    if kind in (dg.StringSource, dg.IntSource, dg.BoolSource):
        return kind.scalar_type
    if isinstance(kind, dg.Noneable | dg.Array):
        return type(kind)(_literal_type(kind.inner_type))
    if isinstance(kind, dg.Map):
        return dg.Map(kind.key_type, _literal_type(kind.inner_type))  # type: ignore[no-untyped-call]
    if isinstance(kind, dg.Shape | dg.Selector | dg.Permissive):
        return type(kind)(_literal_fields(kind.fields))
    return kind


def config_of(context: dg.AssetExecutionContext) -> dict[str, Any]:
    return dict(context.op_execution_context.op_config)


def assets_in_run(context: dg.AssetExecutionContext) -> set[dg.AssetKey]:
    return set(context.job_def.asset_layer.selected_asset_keys)


def has_dependents_in_run(context: dg.AssetExecutionContext, key: dg.AssetKey) -> bool:
    return bool(context.job_def.asset_layer.get(key).child_keys & assets_in_run(context))


def runs_in_one_process(context: dg.AssetExecutionContext) -> bool:
    return context.job_def.executor_def.name in ("in_process", "execute_in_process_executor")


# What Dagster shows of assets and checks


def dimension_tags(key: str) -> dict[str, str]:
    parts = key.keys_by_dimension if isinstance(key, dg.MultiPartitionKey) else {}
    return {f"{_PARTITION}/{name}": part for name, part in parts.items()}


def version_tags(version: str, code_version: str, deps: Iterable[dg.AssetKey] = ()) -> dict[str, str]:
    """Returns the tags of an event that Dagster calls Unsynced in just two cases, whatever else happens upstream.

    One is that the asset has another code version. The other is that an unpartitioned input has another `version`.
    """
    tags = {_DATA_VERSION: version, "dagster/data_version_is_user_provided": "true", _CODE_VERSION: code_version}
    for key in deps:
        tags[f"dagster/input_data_version/{key.to_user_string()}"] = version
        tags[f"dagster/input_event_pointer/{key.to_user_string()}"] = str(_AFTER_EVERY_EVENT)
    return tags


def version_of(event: dg.AssetMaterialization) -> str | None:
    return (event.tags or {}).get(_DATA_VERSION)


def latest_versions(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, str | None]:
    """Returns the data version of each partition's latest materialization."""
    kind = dg.DagsterEventType.ASSET_MATERIALIZATION
    tags = instance.event_log_storage.get_latest_tags_by_partition(key, kind, [_DATA_VERSION])
    return {partition: own.get(_DATA_VERSION) for partition, own in tags.items()}


def latest_of_assets(
    instance: dg.DagsterInstance, keys: Iterable[dg.AssetKey]
) -> dict[dg.AssetKey, dg.AssetMaterialization]:
    """Returns the latest materialization of each asset that has one since it was wiped."""
    entries = (record.asset_entry.last_materialization for record in instance.get_asset_records(list(keys)))
    events = (entry.asset_materialization for entry in entries if entry)
    return {event.asset_key: event for event in events if event}


def latest_of_partitions(instance: dg.DagsterInstance, key: dg.AssetKey) -> Iterator[dg.EventLogRecord]:
    """Yields the latest materialization of each partition."""
    ids = sorted(instance.get_latest_storage_id_by_partition(key, dg.DagsterEventType.ASSET_MATERIALIZATION).values())
    for start in range(0, len(ids), _EVENTS_AT_ONCE):
        wanted = dg.AssetRecordsFilter(key, storage_ids=ids[start : start + _EVENTS_AT_ONCE])
        yield from instance.fetch_materializations(wanted, limit=_EVENTS_AT_ONCE).records


def failed_or_running(instance: dg.DagsterInstance, key: dg.AssetKey) -> dict[str, str]:
    """Returns the partitions that Dagster shows as Failed or as Materializing, each with its run's id."""
    attempts = instance.event_log_storage.get_latest_asset_partition_materialization_attempts_without_materializations(
        key
    )
    runs = {run_id: instance.get_run_by_id(run_id) for run_id, _ in set(attempts.values())}
    open_runs = {run_id for run_id, run in runs.items() if run and (run.is_failure or not run.is_finished)}
    return {partition: run_id for partition, (run_id, _) in attempts.items() if run_id in open_runs}


class ShownCheck(NamedTuple):
    status: Literal["passed", "failed", "running", "skipped", "not executed"]
    """The last is that of a run which failed before it came to the check."""
    at: float


def shown_checks(instance: dg.DagsterInstance, keys: Sequence[dg.AssetCheckKey]) -> dict[dg.AssetCheckKey, ShownCheck]:
    """Leaves out those that were never planned, or were wiped."""
    records = instance.event_log_storage.get_latest_asset_check_execution_by_key(keys)
    runs = {run_id: instance.get_run_by_id(run_id) for run_id in {record.run_id for record in records.values()}}

    def shown(record: Any) -> ShownCheck:
        at, run = record.event.timestamp, runs[record.run_id]
        if record.status.value != "PLANNED":
            return ShownCheck("passed" if record.status.value == "SUCCEEDED" else "failed", at)
        if run and not run.is_finished:
            return ShownCheck("running", at)
        return ShownCheck("not executed" if run and run.is_failure else "skipped", at)

    return {key: shown(record) for key, record in records.items()}


def skip_check(instance: dg.DagsterInstance, key: dg.AssetCheckKey) -> None:
    """Has Dagster show the check as skipped. A plan that no run carries out does that."""
    planned = AssetCheckEvaluationPlanned(asset_key=key.asset_key, check_name=key.name)
    kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED.value
    instance.report_dagster_event(dg.DagsterEvent(kind, RUNLESS_JOB_NAME, event_specific_data=planned), RUNLESS_RUN_ID)
