import os
import signal
import sys
import time
from contextlib import ExitStack

import dagster as dg
import pytest
import yaml
from dagster._core.code_pointer import ModuleCodePointer
from dagster._core.origin import JobPythonOrigin, RepositoryPythonOrigin

from hwassets.defs import internals
from hwassets.defs.cluster.run_launcher import DeviceRunLauncher
from hwassets.defs.cluster.workers import live_workers
from hwassets.defs.instance.config import dagster_yaml
from hwassets.defs.instance.opening import open_instance
from hwassets_tests.support.forks import Forked
from hwassets_tests.support.server import graphql, serving, wait_for
from hwassets_tests.support.services import redis_server, running, services

pytestmark = pytest.mark.dagster_on_disk

PASSWORD = "s3cret p@ss/word"
MEASURING = ["onnx_benchmarks", "onnx_comparisons", "onnx_profile", "onnx_scores", "onnx_validation", "spmv_records"]
CONFIG = "synthetic_100_0.1-csr-scipy-float32-t1"
SWEEP = """
devices = { one.runs_on = "cpu", two.runs_on = "cpu" }
models.devices = []
[spmv]
devices = ["one", "two"]
synthetic = [{ size = 100, density = 0.1 }]
formats = ["csr"]
backends = ["scipy"]
repeats = 1
baseline_time_s = 0.01
baseline_delay_s = 0
"""
PLACES = """
    SELECT r.device, split_part(worker, '@', 1), count(*)
    FROM spmv_records AS r JOIN materializations USING (materialization_id) GROUP BY ALL ORDER BY ALL
"""


def test_each_devices_runs_land_on_its_worker_and_a_killed_one_leaves_nothing(bench, monkeypatch, tmp_path):
    for name in ("PGPASSWORD", "HWASSETS_REDIS_PASSWORD"):
        monkeypatch.setenv(name, PASSWORD)
    with services(PASSWORD) as urls, ExitStack() as stack:

        def configure(seconds):
            bench.configure(f"{SWEEP}min_time_s = {seconds}\n[cluster]\n{urls}")

        def worker(device):
            log = stack.enter_context((tmp_path / f"{device}.log").open("a"))
            process = Forked("hwassets", ["worker", "--device", device, "--lab", bench.root], None, log, log)
            stack.callback(process.wait, 60)
            stack.callback(process.send_signal, signal.SIGTERM)
            redis = bench.lab.settings().cluster.redis
            wait_for(lambda: process.returncode is not None or f":{process.pid}" in str(live_workers(redis)))
            assert f":{process.pid}" in bench.cli("status").out, (tmp_path / f"{device}.log").read_text()
            return process

        configure(0.05)
        worker("one")
        assert "two has no worker" in bench.cli("status").out
        assert "no worker serves two" in bench.cli("materialize", "spmv_records", status=1).err
        second = worker("two")
        bench.cli("materialize", "spmv_records")
        assert bench.rows(PLACES) == [("one", "one", 1), ("two", "two", 1)]
        assert "by the worker two@" in bench.cli("lineage", "spmv_records/two").out

        instance = stack.enter_context(open_instance(bench.lab))
        url = stack.enter_context(serving("hwassets", "up", "--lab", bench.root))

        def backfill(*devices):
            keys = ", ".join(f'"{CONFIG}|{device}"' for device in devices)
            chosen = f'assetSelection: [{{path: ["spmv_records"]}}], partitionNames: [{keys}]'
            assert "Success" in str(
                graphql(url, f"mutation {{ launchPartitionBackfill(backfillParams: {{{chosen}}}) {{ __typename }} }}")
            )

        def latest_run():
            return instance.get_runs(dg.RunsFilter(tags={"dagster-celery/queue": "device-two"}), limit=1)[0]

        configure(600)
        backfill("two")
        wait_for(
            lambda: (
                not (run := latest_run()).is_finished
                and any("building" in e.user_message for e in instance.all_logs(run.run_id))
            )
        )
        os.kill(second.pid, signal.SIGKILL)
        wait_for(lambda: latest_run().is_failure)
        assert bench.rows(PLACES) == [("one", "one", 1), ("two", "two", 1)]

        configure(0.05)
        worker("two")
        backfill("one", "two")
        wait_for(
            lambda: bench.rows(PLACES) == [("one", "one", 2), ("two", "two", 2)]
        )  # the main host's sensor publishes
        events = str([instance.all_logs(run.run_id) for run in instance.get_runs()]) + str(instance.get_runs())
    written = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"s3cret" in data for data in (*written, events.encode()))


@pytest.mark.filterwarnings("ignore:Task name 'execute_job'")
def test_a_killed_workers_run_is_lost_never_repeated_and_the_next_runs_elsewhere(monkeypatch, tmp_path):
    monkeypatch.setenv("HWASSETS_REDIS_PASSWORD", PASSWORD)
    (notes := tmp_path / "notes").touch()
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    with redis_server(PASSWORD) as url, internals.load_instance(tmp_path) as instance, ExitStack() as stack:
        launcher = DeviceRunLauncher(url, ["timed"])
        launcher.register_instance(instance)

        def worker(name):
            process = stack.enter_context(
                running(sys.executable, "-m", "hwassets_tests.support.napping_worker", url, notes, name)
            )
            stack.callback(process.kill)
            wait_for(lambda: name in [alive.name for alive in live_workers(url)])
            return process

        def launch(run_id):
            code = JobPythonOrigin(
                "job", RepositoryPythonOrigin(sys.executable, ModuleCodePointer("unused", "x", None))
            )
            where = {"asset_selection": {dg.AssetKey("timed")}, "tags": {"dagster/partition": "config|gpu"}}
            run = instance.get_run_by_id(run_id) or instance.add_run(
                dg.DagsterRun("job", run_id, job_code_origin=code, **where)
            )
            launcher.launch_run(internals.LaunchRunContext(run, None))

        def is_lost(run_id):
            return launcher.has_lost(instance.get_run_by_id(run_id))

        first = worker("first")
        launch("long")
        launch("waiting")
        wait_for(notes.read_text)
        time.sleep(1.5)  # for a worker that fetches ahead to do so
        assert [is_lost("long"), is_lost("waiting")] == [False, False]

        worker("second")
        wait_for(lambda: "waiting on second" in notes.read_text(), 30)
        first.kill()  # no step of its run has begun, and Celery goes on calling it started
        wait_for(lambda: is_lost("long"), 30)
        assert not is_lost("waiting")

        launch("long")  # as when the broker gives a message out again
        launch("last")
        wait_for(lambda: len(notes.read_text().splitlines()) > 2, 30)
        assert notes.read_text().splitlines() == ["long on first", "waiting on second", "last on second"]


def test_the_launcher_knows_every_measuring_asset(bench):
    bench.configure('[cluster]\nredis = "redis://127.0.0.1/0"\npostgres = "postgresql://me@127.0.0.1/x"')
    launcher = yaml.safe_load(dagster_yaml(bench.lab))["run_launcher"]
    assert launcher["config"]["measuring"] == MEASURING


@pytest.mark.parametrize("url", ["postgresql://me:s3cret@db/x", "postgresql://me@db/x?password=s3cret"])
def test_a_password_in_the_settings_is_refused_unprinted(bench, url):
    bench.configure(f'[cluster]\nredis = "redis://db/0"\npostgres = "{url}"')
    message = bench.cli("status", status=2).err
    assert ("PGPASSWORD" in message, "s3cret" in message) == (True, False)
