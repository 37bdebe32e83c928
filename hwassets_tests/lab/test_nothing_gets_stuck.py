"""Endless SQL, held locks, closed pipes, too little memory, and other users."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import dagster as dg
import psutil
import pytest

from hwassets.defs.instance.opening import open_instance
from hwassets.lab.warehouse.publish import publish
from hwassets_tests import faults
from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.forks import FORKS, Command
from hwassets_tests.support.server import wait_for

ENDLESS = "WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM t) SELECT max(n) AS n FROM t"
GROUP, OTHER_GROUP = 61000, 61001


def test_an_endless_mart_or_check_fails_alone_by_name_after_the_stated_time(bench):
    bench.configure("warehouse.query_seconds = 0.3")
    (bench.root / "sql/marts/endless.sql").write_text(ENDLESS)
    (bench.root / "sql/marts/sound.sql").write_text("SELECT count(*) AS n FROM gemm_runs")
    (bench.root / "sql/checks/never_ends.sql").write_text("FROM endless")
    bench.drop("a/x.log", log(1))
    assert "marts/endless.sql: it was stopped after 0.3 s" in bench.cli("ingest").err
    assert "never_ends.sql: it was stopped after 0.3 s" in bench.cli("check", status=1).out
    assert bench.cli("status").out.count("it was stopped after") == 2
    assert bench.value("FROM sound") == 1


def test_a_lab_with_a_question_mark_in_its_path_can_be_read_and_says_why_it_cannot_be_written(bench):
    bench.ingest(bench.drop("a/x.log", log(1)))
    bench.drop("b/y.log", log(1, ms=0.5))
    home = bench.root
    bench.root = home.rename(home.with_name("why?"))
    assert "the path has a '?'; rename that folder" in bench.cli("ingest", status=2).err
    assert bench.sql("SELECT device FROM gemm_runs") == [{"device": "a"}]
    (bench.root / "sql/checks/unpublished.sql").write_text("-- severity: warning\nSELECT count(*) AS n FROM gemm_runs")
    assert "unpublished: n 1" in bench.cli("check").out

    bench.root = bench.root.rename(home)
    bench.ingest()
    assert bench.rows("SELECT device FROM gemm_runs ORDER BY 1") == [("a",), ("b",)]


def started(instance, run):
    return instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_START)


@pytest.mark.dagster_on_disk
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_endless_mart_holds_up_no_publish_and_gives_way_to_a_signal(bench, number):
    bench.configure("warehouse.query_seconds = 600")
    (bench.root / "sql/marts/endless.sql").write_text(ENDLESS)
    bench.drop("a/x.log", log(1))
    with open_instance(bench.lab) as instance, Command(bench, "ingest") as process:
        try:
            wait_for(lambda: "endless" in [e.step_key for run in instance.get_runs() for e in started(instance, run)])
            spent = psutil.Process(process.pid).cpu_times().user
            wait_for(lambda: psutil.Process(process.pid).cpu_times().user > spent + 1)
            bench.ingest(bench.drop("a/y.log", log(2)))
            process.send_signal(number)
            assert process.wait(60) != 0
        finally:
            process.kill()


def test_ctrl_c_stops_an_endless_query_and_leaves_no_part_of_its_file(bench, tmp_path):
    bench.cli("init")
    query = "SELECT sum(hash(a.range + b.range)) FROM range(100000000) a, range(100000000) b"
    (folder := tmp_path / "results").mkdir()
    command = [sys.executable, "-m", "hwassets", "sql", query, "-o", folder / "x.parquet", "--lab", bench.root]
    with psutil.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        try:
            wait_for(lambda: process.cpu_times().user > 1.5)
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=60)[1].strip(), process.returncode) == ("Aborted!", 1)
        finally:
            if process.poll() is None:
                process.kill()
    assert not list(folder.iterdir())


def test_whoever_waits_for_a_lock_is_told_who_holds_it(bench):
    with bench.lab.lock("publish"):
        waiting = Command(bench, "init")
        said = waiting.stdout.readline()
    assert f"waiting for the publish lock, which is held by process {os.getpid()} of " in said
    assert (waiting.output().count("waiting"), waiting.returncode) == (0, 0)


def test_a_pager_holds_up_no_publish_and_a_closed_pipe_is_no_failure(bench):
    bench.ingest(bench.drop("a/x.log", log(*range(900))), bench.drop("b/x.log", log(*range(900), ms=0.02)))
    with Command(bench, "compare", "a", "b", "--format", "csv") as paged:
        assert paged.stdout.readline().startswith("domain,")
        with bench.lab.lock("publish").acquire(timeout=0):
            assert paged.returncode is None
    assert paged.returncode == 0
    bench.drop("a/y.log", log(1000))
    with Command(bench, "ingest") as ingest:
        ingest.stdout.close()
    assert (ingest.returncode, bench.value("SELECT max(tile_m) FROM gemm_runs")) == (0, 1000)
    assert [path.name for path in bench.root.glob("dagster/**/*-wal")] == []


def test_progress_that_nobody_reads_holds_up_no_work():
    code = "from hwassets.cli.console import Console\nfor n in range(50_000): Console(True).working(f'step {n}')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True) as process:
        assert process.wait(60) == 0
        lines = process.stderr.read().splitlines()
    assert 0 < len(lines) < 50_000
    assert [line.strip() for line in lines] == [f"step {step}" for step in range(len(lines))]


def test_a_query_spills_past_its_memory_or_says_what_to_raise(bench):
    bench.configure("warehouse.memory_mib = 256")
    publish(bench.lab)
    assert bench.sql("SELECT count(*) AS n FROM (SELECT DISTINCT repeat(range::VARCHAR, 150) FROM range(500000))") == [
        {"n": 500_000}
    ]
    said = bench.cli("sql", "SELECT len(list(range)) FROM range(100000000)", status=1).err
    assert said.startswith("error: this needs more memory than warehouse.memory_mib")
    assert list(bench.root.glob("cache/*.spill")) == []


def become(user, group, root, commands, results):
    """Runs in a fork. The user keeps root's right to read, so that it can import from wherever Python is."""
    import ctypes

    libc = ctypes.CDLL(None)
    libc.prctl(8, 1)  # PR_SET_KEEPCAPS
    os.setgroups([group])
    os.setgid(user)
    os.setuid(user)
    read_and_search = 1 << 2
    assert (
        libc.capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)(read_and_search, read_and_search)) == 0
    )
    os.umask(0o022)
    os.environ |= {"HWASSETS_HOST_LOCK": f"{root.parent}/host.lock", "MPLCONFIGDIR": f"{root.parent}/{user}"}
    results.put([faults.command(root, *map(str, arguments)) for arguments in commands])


def as_user(user, group, root, *commands):
    results = FORKS.SimpleQueue()
    (process := FORKS.Process(target=become, args=(user, group, root, commands, results))).start()
    process.join()
    assert process.exitcode == 0
    return results.get()


@pytest.fixture
def public():
    if os.geteuid():
        pytest.skip("only root can act as other users")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o1777)
        yield Path(folder)


def test_two_users_of_a_group_share_a_lab_and_a_third_can_only_read_it(public):
    (root := public / "lab").mkdir()
    shutil.chown(root, 60001, GROUP)
    root.chmod(0o775)
    logs = [public / f"{number}.log" for number in range(4)]
    for number, path in enumerate(logs):
        path.write_text(log(1, ms=0.01 * (number + 1)))
    for turn, user in enumerate((60001, 60002, 60001)):
        more = [("materialize", "gemm_training_set"), ("gc",)] if turn else []
        done = as_user(user, GROUP, root, ("ingest", logs[turn], "--device", f"d{turn}"), *more)
        assert {status for status, _ in done} == {0}, done
    (root / "sql/checks/unpublished.sql").write_text("-- severity: warning\nSELECT count(*) AS n FROM gemm_runs")
    reading = [("check",), ("compare", "d0", "d1"), ("report", "-o", public / "r.html"), ("status",), ("sql", "runs")]
    *done, (status, refusal) = as_user(60003, OTHER_GROUP, root, *reading, ("ingest", logs[3]))
    assert ({status for status, _ in done}, "unpublished: n 3" in done[0][1]) == ({0}, True), done
    assert (status, refusal.startswith("error: you cannot write to the lab"), refusal.count("\n")) == (1, True, 1)
    assert "data:image/png" in (public / "r.html").read_text()
