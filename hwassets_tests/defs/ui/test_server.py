import os
import re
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


@pytest.mark.browser
def test_a_slow_night_names_its_commit_and_is_accepted_with_a_reason_from_its_check(served, page):
    bench, url = served
    nights = "".join(f"2026-01-0{n},c{n},fft,{ms},ms\n" for n, ms in enumerate([10, 10.1, 9.9, 10, 10.1, 10, 20], 1))
    bench.drop("rig/nights.csv", f"measured_at,commit,benchmark,value,unit\n{nights}")
    wait_for(lambda: bench.rows("FROM regression_runs WHERE len(suspects) > 0"))
    wait_for_runs(url)
    page.goto(f"{url}/assets/regression_runs?view=checks&checkDetail=no_run_regressed&token={url.token}")
    expect(page.get_by_role("listitem").filter(has_text="c6..c7")).to_contain_text(re.compile("^[0-9a-f]{8} fft"))
    page.get_by_role("link", name="Accept it").click()
    expect(page.get_by_text("reason: say why the change may stay")).to_be_visible()
    expect(page.get_by_role("button", name="Launch Run")).to_be_disabled()
    page.locator(".CodeMirror-line", has_text="reason").click()
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("a safer algorithm")
    page.get_by_role("button", name="Launch Run").click()
    expect(page.get_by_text("RUN_SUCCESS").first).to_be_visible()
    assert [one.reason for one in bench.lab.state().acceptances.values()] == ["a safer algorithm"]
    page.goto(f"{url}/assets/regression_runs?view=checks&checkDetail=no_run_regressed")
    expect(page.get_by_text("Passed").first).to_be_visible()


@pytest.mark.browser
def test_the_partitions_are_those_with_rows_after_a_wipe_and_a_forget(served, page):
    bench, url = served

    def expect_partitions(count):
        wait_for(lambda: graphql(url, stats)["assetNodeOrError"]["partitionStats"] == {"numMaterialized": count})
        page.goto(f"{url}/assets/benchmark_results?view=partitions&token={url.token}")
        for label in (f"Materialized ({count})", "Missing (0)"):
            expect(page.get_by_text(label)).to_be_visible()

    asset = 'assetKey: {path: ["benchmark_results"]}'
    stats = f"{{ assetNodeOrError({asset}) {{ ... on AssetNode {{ partitionStats {{ numMaterialized }} }} }} }}"
    others = bench.value("SELECT count(DISTINCT (device, config)) FROM benchmark_results")
    bench.drop("more.csv", "device,config,benchmark,value,unit\na,x,fft,1,ms\nb,y,fft,2,ms\n")
    bench.drop("kept.csv", "device,config,benchmark,value,unit\nc,z,fft,3,ms\n")
    expect_partitions(others + 3)
    graphql(url, f"mutation {{ wipeAssets(assetPartitionRanges: [{{ {asset} }}]) {{ __typename }} }}")
    Command(bench, "forget", "more.csv").output()
    expect_partitions(others + 1)
    wait_for_runs(url)


@pytest.mark.browser
def test_terminating_a_job_cancels_the_run_that_it_launched(served, page):
    bench, url = served
    (bench.root / "slow.py").write_text("import time\ndef build():\n    time.sleep(600)")
    bench.configure('models.factories.slow.factory = "slow.py:build"')
    keys = '{ assetNodeOrError(assetKey: {path: ["onnx_export"]}) { ... on AssetNode { partitionKeys } } }'
    wait_for(lambda: "slow" in graphql(url, keys)["assetNodeOrError"]["partitionKeys"])
    wait_for_runs(url)
    page.goto(f"{url}/locations/hwassets/jobs/train_and_validate/playground?token={url.token}")
    page.get_by_placeholder("Partition").click()
    page.get_by_text("slow", exact=True).click()
    page.get_by_role("button", name="Launch Run").click()
    expect(page.get_by_text("building onnx_export [slow]")).to_be_visible()
    job_page = page.url
    page.get_by_role("link", name=re.compile("^[0-9a-f-]{36}$")).last.click()
    expect(page.get_by_text("of train_and_validate launched this run")).to_be_visible()
    page.get_by_role("link", name=re.compile("^[0-9a-f-]{36}$")).first.click()
    expect(page).to_have_url(job_page)
    page.get_by_role("button", name="Terminate").first.click()
    page.get_by_role("dialog").get_by_role("button", name=re.compile("Terminate")).click()
    last = "{ runsOrError(limit: 2) { ... on Runs { results { status } } } }"
    wait_for(lambda: graphql(url, last)["runsOrError"]["results"] == [{"status": "CANCELED"}] * 2, 60)
    page.goto(f"{url}/runs")
    expect(page.get_by_text(f"train_and_validate {job_page.rpartition('/')[2][:8]}").first).to_be_visible()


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
