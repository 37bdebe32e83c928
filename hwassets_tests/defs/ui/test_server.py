import os
import stat
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from hwassets.lab.storage.provenance import host_name
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.bench import Bench
from hwassets_tests.support.forks import Command
from hwassets_tests.support.server import graphql, has_ended, materialize_all, serving, wait_for, wait_for_runs

pytestmark = pytest.mark.dagster_on_disk


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One `hwassets up` for the tests of this file, on a lab that the command line has ingested a log into."""
    bench = Bench(tmp_path_factory.mktemp("served") / "läb [1] a=b's")
    bench.root.chmod(0o775)  # a shared lab widens the umask, which is all that guards a socket
    Command(bench, "ingest", bench.drop("by-command/x.log", log(32))).output()
    with serving("hwassets", "up", "--lab", bench.root) as server:
        yield bench, server


@pytest.mark.browser
def test_drop_a_log_see_it_in_dagster_materialize_and_query(served, page):
    bench, url = served
    frames = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    assert page.goto(f"{url}/runs").status == 401
    expect(page.get_by_text("Open the link that `hwassets up` printed")).to_be_visible()
    page.goto(url.link)
    assert "token" not in page.url + page.evaluate("document.cookie")

    bench.drop("brand-new/x.log", log(64, 128))
    wait_for(lambda: ("brand-new",) in bench.rows("SELECT device FROM gemm_best"))
    wait_for_runs(url, 2)

    page.goto(f"{url}/locations/hwassets/asset-groups/cktile")
    for name in ("cktile_logs", "gemm_runs", "gemm_training_set"):
        expect(page.locator("foreignObject").get_by_text(name, exact=True).first).to_be_visible()

    # The command line leaves its plot to the sensor.
    observed = '{ assetOrError(assetKey: {path: ["gemm_runs"]}) { ... on Asset { assetObservations { partition }}}}'
    wait_for(lambda: graphql(url, observed)["assetOrError"]["assetObservations"])
    for device in ("brand-new", "by-command"):
        page.goto(f"{url}/assets/gemm_runs?view=partitions&partition=gemm_universal-fp16-rcr%7C{device}")
        page.get_by_text("Show Markdown").click()
        expect(page.locator("img[alt=plot]")).to_have_js_property("naturalWidth", 750)

    materialize_all(page, url, "gemm_training_set")
    wait_for_runs(url, 3)
    built = "SELECT device, n_rows FROM materializations WHERE asset = 'gemm_training_set' ORDER BY ALL"
    wait_for(lambda: bench.rows(built) == [("brand-new", 2), ("by-command", 1)])

    materialize_all(page, url, "toolchain_configs")
    wait_for(lambda: bench.value("SELECT count(*) FROM toolchain_configs") == 72)
    assert bench.value("SELECT count(DISTINCT dagster_run_id) FROM materializations WHERE device LIKE 'kdp%'") == 1

    # A run's log comes over the WebSocket, also to a browser whose first link is a deep one.
    wait_for_runs(url, 4)
    run = bench.value("SELECT max(dagster_run_id) FROM materializations WHERE asset = 'gemm_training_set'")
    page.context.clear_cookies()
    page.goto(f"{url}/runs/{run}?token={url.token}")
    expect(page.get_by_text("RUN_SUCCESS").first).to_be_visible()
    assert any("RunSuccessEvent" in frame for frame in frames)

    told = [text for process in url.family() for text in told_to(process)]
    assert url.token not in "".join(told)
    assert "".join(url.printed).count(url.token) == 1
    files = [path for path in bench.root.rglob("*") if path.is_file() and not path.name.endswith(("-wal", "-shm"))]
    assert [path.name for path in files if url.token.encode() in path.read_bytes()] == [".ui-token"]


def told_to(process):
    """Its arguments and its environment. The process of a run that has succeeded may be just ending."""
    try:
        return [*process.cmdline(), *process.environ().values()]
    except psutil.NoSuchProcess:
        return []


def connections_of(process):
    try:
        return process.net_connections("all")
    except psutil.NoSuchProcess:
        return []


def test_up_opens_one_port_and_keeps_a_second_up_out_until_it_is_killed(served, capsys, monkeypatch):
    """It ends the shared server, and so comes last."""
    bench, server = Bench(served[0].root, capsys), served[1]
    monkeypatch.setattr("hwassets.defs.ui.launch.become_dagster", lambda *_: None)
    family, port = server.family(), server.url.rpartition(":")[2]
    connections = [one for process in family for one in connections_of(process)]
    assert [one.laddr for one in connections if one.status == psutil.CONN_LISTEN] == [("127.0.0.1", int(port))]
    sockets = {Path(one.laddr) for one in connections if one.laddr and isinstance(one.laddr, str)}
    assert {stat.S_IMODE(path.parent.stat().st_mode) for path in sockets} == {0o700}

    refusal = bench.cli("up", "--port", port, status=1).err
    assert f"process {server.process.pid} of {psutil.Process().username()} on {host_name()}, at {server}." in refusal
    assert server.token not in refusal

    services = [process for process in family if {"web", "daemon"} & set(told_to(process))]
    server.process.kill()
    server.process.wait()
    try:
        assert len(services) == 2
        wait_for(lambda: all(map(has_ended, services)), 10)
        assert server.link in bench.cli("up", "--port", port).out
    finally:
        for process in family:  # the code servers would wait for a heartbeat first
            with suppress(psutil.NoSuchProcess):
                process.kill()


@pytest.mark.parametrize("program", ["dagster", "dg"])
def test_dagsters_own_dev_command_works_at_the_repository_root(bench, request, program):
    environment = os.environ | {"HWASSETS_LAB": str(bench.root)}
    bench.ingest()
    with serving(program, "dev", cwd=request.config.rootpath, env=environment):
        bench.drop("a/x.log", log(64))
        assert wait_for(lambda: bench.rows("SELECT tile_m FROM gemm_runs")) == [(64,)]
