"""The contract with the parts of Dagster that are not public. If one fails after an upgrade, mend defs/internals.py."""

import ast
import inspect
import os
import sys
from pathlib import Path
from unittest.mock import Mock

import dagster as dg
import pytest
from dagster._annotations import is_public
from dagster._cli import dev
from dagster._core.definitions import data_version
from dagster._core.storage import tags
from dagster._core.test_utils import in_process_test_workspace
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster_celery import tags as celery_tags
from dagster_celery.launcher import CeleryRunLauncher
from dagster_webserver import cli as web_cli
from dagster_webserver.app import create_app_from_workspace_process_context

import hwassets
from hwassets.defs import internals
from hwassets.defs.instance.opening import open_instance

PACKAGE = Path(hwassets.__file__).parent
CHECKED_WITH = "1.13"

pytestmark = pytest.mark.dagster_on_disk


def test_dagster_has_the_minor_version_that_these_were_checked_with():
    assert dg.__version__.startswith(f"{CHECKED_WITH}."), "read Dagster's changes to what internals.py uses"


def test_the_tags_are_dagsters_own():
    key = dg.AssetKey(["a", "b"])
    assert internals.version_tags("v", "c", [key]) == {
        data_version.DATA_VERSION_TAG: "v",
        data_version.DATA_VERSION_IS_USER_PROVIDED_TAG: "true",
        data_version.CODE_VERSION_TAG: "c",
        data_version.get_input_data_version_tag(key): "v",
        data_version.get_input_event_pointer_tag(key): str(2**31 - 2),
    }
    assert internals.range_tags("a", "z") == {
        tags.ASSET_PARTITION_RANGE_START_TAG: "a",
        tags.ASSET_PARTITION_RANGE_END_TAG: "z",
    }
    both = dg.MultiPartitionKey({"device": "gpu", "config": "c"})
    assert internals.dimension_tags(both) == {
        tags.get_multidimensional_partition_tag("device"): "gpu",
        tags.get_multidimensional_partition_tag("config"): "c",
    }
    assert (internals.SENSOR_TAG, internals.HIDDEN_TAG_PREFIX) == (tags.SENSOR_NAME_TAG, tags.HIDDEN_TAG_PREFIX)
    assert internals.QUEUE_TAG == celery_tags.DAGSTER_CELERY_QUEUE_TAG
    assert internals.TASK_TAG == celery_tags.DAGSTER_CELERY_TASK_ID_TAG


@pytest.fixture
def instance(tmp_path):
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with internals.load_instance(tmp_path) as opened:
        yield opened


def test_what_a_step_and_its_caller_learn_of_a_run(instance):
    letters, seen = dg.StaticPartitionsDefinition(["a", "b"]), {}

    @dg.asset(partitions_def=letters, code_version="3")
    def first(context: dg.AssetExecutionContext):
        seen["assets"] = internals.assets_in_run(context)
        seen["dependents"] = [internals.has_dependents_in_run(context, asset.key) for asset in (first, second)]
        seen["one process"] = internals.runs_in_one_process(context)
        return dg.MaterializeResult(data_version=dg.DataVersion("v1"))

    @dg.asset(partitions_def=letters, deps=[first])
    def second():
        raise dg.Failure("no luck")

    definitions = internals.ResolvedDefinitions(dg.Definitions([first, second]))
    assert definitions.select("first+") == definitions.asset_keys == {first.key, second.key}
    assert (definitions.is_partitioned(first.key), definitions.code_version(first.key)) == (True, "3")
    job = definitions.job_of_all_assets()
    result = job.execute_in_process(instance=instance, partition_key="b", raise_on_error=False)
    assert seen == {"assets": definitions.asset_keys, "dependents": [True, False], "one process": True}
    assert [internals.step_succeeded(result, step) for step in ("first", "second")] == [True, False]
    assert internals.failure_causes(internals.events_of(instance, result.run_id)) == {"second": "second: no luck"}
    assert internals.latest_versions(instance, first.key) == {"b": "v1"}
    assert [internals.failed_or_running(instance, asset.key) for asset in (first, second)] == [{}, {"b": result.run_id}]
    assert internals.partition_keys_of(instance.get_run_by_id(result.run_id)) == ["b"]

    for end, status in ((internals.cancel_run, "CANCELED"), (lambda *a: internals.fail_run(*a, "gone"), "FAILURE")):
        run = internals.create_run(instance, job, first.key, "a", {}, {})
        internals.tag_run(instance, run.run_id, {"ended": status})
        end(instance, run)
        assert internals.has_runs(
            instance, dg.RunsFilter(statuses=[dg.DagsterRunStatus(status)], tags={"ended": status})
        )


@dg.asset(partitions_def=dg.StaticPartitionsDefinition(["a"]))
def lettered():
    pass


@dg.job
def idle():
    pass


def test_a_run_is_queued_only_behind_another_and_never_the_sensors(bench, monkeypatch):
    target = LoadableTargetOrigin(executable_path=sys.executable, module_name=__name__, attribute="idle")
    with open_instance(bench.lab) as instance, in_process_test_workspace(instance, target) as workspace:
        monkeypatch.setattr(instance.run_launcher, "launch_run", lambda _: None)
        [repository] = workspace.code_locations[0].get_repositories().values()
        job = repository.get_full_job("idle")

        def submit(run_tags):
            origins = {"remote_job_origin": job.get_remote_origin(), "job_code_origin": job.get_python_origin()}
            run = instance.create_run_for_job(idle, tags=run_tags, **origins)
            return instance.submit_run(run.run_id, workspace).status.name

        assert [submit({}), submit({}), submit({internals.SENSOR_TAG: "inbox"})] == ["STARTING", "QUEUED", "STARTING"]


def test_a_literal_schema_keeps_the_defaults_and_takes_no_variable_at_any_depth(monkeypatch):
    class Inner(dg.Config):
        count: int = 3

    class Options(dg.Config):
        inner: Inner
        names: list[str] | None = None
        flags: dict[str, bool] | None = None

    @dg.asset(config_schema=internals.literal_schema(Options))
    def options(context: dg.AssetExecutionContext):
        return Options(**internals.config_of(context)).model_dump()

    def run(config):
        return dg.materialize_to_memory([options], {"ops": {"options": {"config": config}}}).output_for_node("options")

    monkeypatch.setenv("ONE", "1")
    assert run({"names": ["a"], "flags": {"b": True}}) == {"inner": {"count": 3}, "names": ["a"], "flags": {"b": True}}
    variable = {"env": "ONE"}
    for config in ({"inner": {"count": variable}}, {"names": [variable]}, {"flags": {"b": variable}}):
        with pytest.raises(dg.DagsterInvalidConfigError, match="Invalid scalar"):
            run(config)


def test_celerys_task_names_its_run(instance, monkeypatch):
    launcher, sent = CeleryRunLauncher("queue", "memory://"), []
    launcher.register_instance(instance)
    monkeypatch.setattr(launcher, "_launch_celery_task_run", lambda task_signature, **_: sent.append(task_signature))
    job = internals.ResolvedDefinitions(dg.Definitions([lettered])).job_of_all_assets()
    run = internals.create_run(instance, job, lettered.key, "a", {}, {})
    launcher.launch_run(internals.LaunchRunContext(run, None))
    assert internals.run_id_of_task(sent[0].kwargs) == run.run_id


def test_dagster_dev_starts_our_commands_for_its_web_server_and_daemon(tmp_path, monkeypatch):
    started = []

    def start(command, **_):
        started.append(command[:2])
        return Mock()

    monkeypatch.setattr(dev, "open_ipc_subprocess", start)
    monkeypatch.setattr(dev, "_CHECK_SUBPROCESS_INTERVAL", 0)  # it then finds that they have ended
    for name in ("setup_interrupt_handlers", "configure_loggers"):
        monkeypatch.setattr(dev, name, Mock())
    monkeypatch.setattr("os.environ", os.environ | {"DAGSTER_HOME": str(tmp_path)})
    monkeypatch.setattr("sys.argv", ["x", "--empty-workspace", "--port", "1"])
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with pytest.raises(SystemExit):
        internals.run_dev(["our-web"], ["our-daemon"])
    assert started == [["our-web", "--port"], ["our-daemon", "run"]]


def test_the_web_server_serves_only_what_the_middleware_returns(instance, tmp_path, monkeypatch):
    served = []
    monkeypatch.setattr("uvicorn.run", lambda app, **_: served.append(app))
    for name in ("setup_interrupt_handlers", "configure_loggers"):
        monkeypatch.setattr(web_cli, name, Mock())
    monkeypatch.setattr(web_cli, "create_app_from_workspace_process_context", create_app_from_workspace_process_context)
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    monkeypatch.setattr("sys.argv", ["x", "--empty-workspace", "--port", "1"])
    with pytest.raises(SystemExit):
        internals.run_web_server(lambda app: ("guarded", type(app).__name__))
    assert served == [("guarded", "Starlette")]


def test_the_daemon_takes_its_arguments_from_the_command_line(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["x", "run", "--help"])
    with pytest.raises(SystemExit):
        internals.run_daemon()
    assert "Run any daemons" in capsys.readouterr().out


OWNERS = {"instance": dg.DagsterInstance, "context": dg.AssetExecutionContext, "result": dg.ExecuteInProcessResult}
"""The classes of Dagster's objects, by the names that the adapter gives them."""
DOCUMENTED = {"run", *(f"dagster/{key}" for key in ("row_count", "partition_row_count", "column_schema", "table_name"))}
"""Dagster's manual and its own deprecation warnings say to use these, though they carry no mark."""


def private_uses(path):
    # A run launcher's context is of another class. test_cluster.py runs the launcher.
    owners = OWNERS | ({"context": None} if path.name == "run_launcher.py" else {})
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(("dagster._", "dagster_webserver")):
            yield node.module
        elif isinstance(node, ast.Constant) and str(node.value).startswith(("dagster/", "dagster-celery/")):
            yield node.value
        elif isinstance(node, ast.Attribute):
            owner = owners.get(ast.unparse(node.value).rpartition(".")[2].lstrip("_"))
            if (member := inspect.getattr_static(owner, node.attr, None) if owner else None) and not is_public(member):
                yield node.attr


def test_no_other_module_reaches_past_dagsters_public_api():
    found = {path.name: set(private_uses(path)) for path in (PACKAGE / "defs").rglob("*.py")}
    assert {"all_logs", "dagster/data_version", "dagster._core.origin"} <= found.pop("internals.py")
    assert {name: uses - DOCUMENTED for name, uses in found.items() if uses - DOCUMENTED} == {}
