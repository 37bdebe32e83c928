"""What a Dagster user expects of the project: `dg`, typed resources, and a build's output on its run's page."""

import json
import os
import subprocess
import sys
from pathlib import Path

import dagster as dg
import duckdb
import pytest
from dagster_duckdb import DuckDBResource

from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets.defs.resources import LabResource
from hwassets_tests.docs.pages import blocks, section
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.lab.stores import client
from hwassets_tests.plugins.thermal import edit
from hwassets_tests.support.bench import Bench, shared_lab

CHATTY_FACTORY = """
import os
import torch
from hwassets.models import Subject

def load():
    print("loading with --api-key=hunter2hunter2")
    os.write(2, b"a native library complains\\n")
    raise RuntimeError("no weights")

def die():
    print("loading with --api-key=hunter2hunter2")
    os._exit(3)
"""


@shared_lab
def swept(bench):
    bench.ingest(bench.drop("gpu/x.log", log(64, 128)))


def test_dg_lists_and_checks_the_definitions_at_the_repository_root(bench, request):
    def dg_prints(*arguments):
        environment = os.environ | {"HWASSETS_LAB": str(bench.root)}
        command = [Path(sys.executable).with_name("dg"), *arguments]
        return subprocess.check_output(command, cwd=request.config.rootpath, env=environment, text=True)

    printed = dg_prints("list", "defs", "--json")
    listed = json.loads(printed[printed.index("{\n") :])
    assert "gemm_best" in [asset.get("key", asset.get("asset_key")) for asset in listed["assets"]]
    assert {"lab", "warehouse"} <= {resource["name"] for resource in listed["resources"]}
    assert "All definitions loaded successfully" in dg_prints("check", "defs")


def test_the_manuals_asset_queries_the_warehouse_while_another_process_reads_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bench = Bench(tmp_path / "lab")
    bench.ingest(bench.drop("gpu/x.log", log(64, 128)))
    [(_, code)] = blocks(section("extending.md", "Your own assets on the warehouse"), "python")
    exec(code, made := {})
    job = made["defs"].resolve_implicit_global_asset_job_def()
    with client(bench, read_only=True):
        result = job.execute_in_process(asset_selection=[dg.AssetKey("fastest_gemm")])
    [event] = result.asset_materializations_for_node("fastest_gemm")
    assert event.metadata["tflops"].value == pytest.approx(214.75, abs=0.01)


def run_with(resources, body, run_config=None):
    """Runs an asset of a team's, which is given the lab's resources by their keys."""

    @dg.asset(required_resource_keys=set(resources))
    def theirs(context: dg.AssetExecutionContext):
        return body(context.resources)

    return dg.materialize_to_memory([theirs], run_config, resources=resources).output_for_node("theirs")


def test_the_resources_are_typed_take_the_prefix_and_cannot_write(swept):
    def use(resources):
        with resources.hw_warehouse.get_connection() as connection:
            with pytest.raises(duckdb.Error, match="read-only"):
                connection.execute("DELETE FROM gemm_runs")
            [(n_runs,)] = connection.execute("SELECT count(*) FROM gemm_runs").fetchall()
        return n_runs, resources.hw_lab.open().paths.root

    resources = build_definitions(swept.root, prefix="hw").resources
    assert isinstance(resources["hw_lab"], LabResource)
    assert isinstance(resources["hw_warehouse"], DuckDBResource)
    assert run_with(resources, use) == (2, swept.root)


@pytest.mark.parametrize(("key", "field"), [("lab", "root"), ("warehouse", "database")])
def test_the_launchpad_cannot_point_a_resource_elsewhere(bench, tmp_path, key, field):
    resources, elsewhere = build_definitions(bench.root).resources, tmp_path / "elsewhere"
    as_it_is = {"resources": {key: {"config": {field: getattr(resources[key], field)}}}}
    assert run_with(resources, lambda _: "ran", as_it_is) == "ran"
    with pytest.raises(dg.DagsterResourceFunctionError) as raised:
        run_with(resources, lambda _: "ran", {"resources": {key: {"config": {field: str(elsewhere)}}}})
    assert ("cannot change the config" in str(raised.value.user_exception), elsewhere.exists()) == (True, False)


def pages(bench):
    with open_instance(bench.lab) as instance:
        return "\n".join(entry.user_message for run in instance.get_runs() for entry in instance.all_logs(run.run_id))


@pytest.mark.fresh_children
def test_what_an_export_printed_is_on_its_runs_page_with_secrets_masked(bench):
    (bench.root / "chatty.py").write_text(CHATTY_FACTORY)
    bench.configure('[models.factories.chatty]\nfactory = "chatty.py:load"')
    assert "no weights" in bench.cli("materialize", "onnx_export", status=1).err
    logged = pages(bench)
    assert ("loading with --api-key=" in logged, "a native library complains" in logged) == (True, True)
    assert "hunter2" not in logged


def test_the_last_words_of_a_process_that_died_are_masked_in_its_failure_too(bench):
    (bench.root / "chatty.py").write_text(CHATTY_FACTORY)
    bench.configure('[models.factories.chatty]\nfactory = "chatty.py:die"')
    failure = bench.cli("materialize", "onnx_export", status=1).err
    assert "exited with status 3: loading with --api-key=***" in failure
    assert "hunter2" not in pages(bench)


def test_what_a_plugins_measurement_printed_is_on_its_runs_page_and_in_the_terminal(bench):
    edit(bench, ('        query = """', '        print("the fans are up")\n        query = """'))
    bench.configure('plugins = ["thermal.py"]')
    bench.drop("gpu/heat.csv", "celsius\n40\n")
    assert "the fans are up" in bench.cli("materialize", "thermal_summary").out
    assert "the fans are up" in pages(bench)


def test_duckdb_draws_no_progress_bar_in_a_process_that_it_takes_for_a_notebook():
    """As in a run's process, `__main__` has no file here."""
    code = """
import duckdb
from hwassets.lab.folder.snapshots import connect
for database in (duckdb.connect(), connect()):
    print(*database.sql("select current_setting('enable_progress_bar')").fetchall()[0])
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True", "False"]
