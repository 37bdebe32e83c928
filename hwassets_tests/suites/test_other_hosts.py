import json
import os
import shutil
import signal
import socket
import sys
import tempfile
import time
from pathlib import Path

import dagster as dg
import numpy as np
import pytest

from hwassets.base.errors import HwassetsError
from hwassets.definitions import build_definitions
from hwassets.defs.instance.opening import open_instance
from hwassets.host.jobs import OUT, Step
from hwassets.lab.building.jobs import job_slot, unattended_jobs
from hwassets.lab.building.reporter import Reporter
from hwassets.models.factories.factory import Factory
from hwassets_tests.models.onnx_files import dense
from hwassets_tests.suites.projects import Project, measure
from hwassets_tests.support import hosts
from hwassets_tests.support.forks import Command
from hwassets_tests.support.server import wait_for

ON_SLURM = 'devices = ["node"]\n[devices.node]\nslurm = { partition = "gpu", time = 5, exclusive = true }'
OUTCOMES = "SELECT failed_in, failure, output FROM suite_runs ORDER BY measured_at"


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with hosts.sshd(tmp_path_factory.getbasetemp()) as server:
        yield server


@pytest.fixture(scope="module")
def cluster():
    with hosts.slurm() as running:
        yield running


@pytest.fixture
def slurm(cluster, monkeypatch):
    monkeypatch.setenv("PATH", f"{cluster.bin}:{os.environ['PATH']}")
    return cluster


@pytest.fixture
def on_ssh(bench, sshd, tmp_path):
    project = Project(tmp_path / "mylib", Path(tempfile.mkdtemp(dir=sshd.folder)))
    bench.configure(project.suite('devices = ["rig"]') + sshd.device())
    project.change(10)
    yield project
    project.release()


@pytest.fixture
def on_slurm(bench, slurm, tmp_path):
    project = Project(tmp_path / "mylib")
    bench.configure(project.suite(ON_SLURM))
    project.change(10)
    yield project
    project.release()


def held(bench, project, *arguments):
    """Returns a `hwassets run` whose benchmark is running, and will not end by itself."""
    project.hold()
    command = Command(bench, "run", "mylib", *arguments)
    wait_for(project.is_holding)
    return command


def has_stopped(project):
    (project.shared / "holding").unlink(missing_ok=True)
    time.sleep(0.5)
    return not project.is_holding()


def test_a_suite_runs_over_ssh_on_a_host_that_cannot_see_the_lab(bench, on_ssh, sshd):
    broken, crashing, good = on_ssh.change("nobuild", "crash", 12)
    bench.configure(on_ssh.suite('devices = ["rig"]', sizes=[1, 2]) + sshd.device())
    bench.cli("run", "mylib", "main~3..main", status=1)
    assert on_ssh.built() == [broken, broken, crashing, good]
    assert bench.rows(OUTCOMES)[1:3] == [
        ("build", "it exited with 2", "cc: fine\nno such tile"),
        ("run", "a signal ended it: Segmentation fault", None),
    ]
    results = "SELECT device, config, round(1000 * value), labels['host'], labels['commit'] FROM benchmark_results"
    assert bench.rows(f"{results} WHERE benchmark = 'gemm' ORDER BY 2") == [
        ("rig", "mylib size=1", 12, "rig7", good),
        ("rig", "mylib size=2", 24, "rig7", good),
    ]
    assert not list((bench.root / "store/jobs").iterdir())
    assert {path.name for path in sshd.folder.glob("wörk s/*/*/*")} == {"kept"}


def test_over_ssh_words_stay_words_and_a_plain_command_is_timed_and_stopped(bench, sshd):
    words = ["it's $HOME", "`id`; \\n *", "a\nb"]
    check = ["sh", "-c", 'test ! -e "$0" && printf "%s|" "$@" >&2; exit 3', "{lab}", *words]
    bench.configure(
        f'[suites.words]\nrun = {json.dumps(check)}\ndevices = ["rig"]\n'
        '[suites.nap]\nrun = ["sleep", "0.2"]\nrepeats = 2\ndevices = ["rig"]\n'
        f'[suites.hang]\nrun = ["sleep", "100"]\ntime_limit_s = 0.3\ndevices = ["rig"]\n{sshd.device()}'
    )
    for suite in ("words", "hang"):
        with pytest.raises(HwassetsError):
            measure(bench, suite=suite)
    measure(bench, suite="nap")
    assert bench.rows(OUTCOMES) == [
        ("run", "it exited with 3", "".join(f"{word}|" for word in words)),
        ("run", "it was stopped at the time limit of 0.3 s", None),
        (None, None, None),
    ]
    figures = "SELECT metric, count(value), min(value) >= 0.2, min(failure) FROM benchmark_results"
    assert bench.rows(f"{figures} WHERE metric <> 'cpu_time' GROUP BY 1 ORDER BY 1") == [
        ("energy_above_idle", 0, None, "a suite is not metered on another host"),
        ("peak_memory", 2, True, None),
        ("time", 2, True, None),
    ]


def test_an_idle_job_hears_from_hwassets_and_a_dangling_link_loses_no_results(bench, on_ssh, monkeypatch):
    monkeypatch.setattr("hwassets.host.jobs.remote.HEARTBEAT_S", 0.1)
    with job_slot(bench.lab, "x", "rig", Reporter()) as slot, slot.new("cpu") as job:
        [step] = job.run([Step(["sh", "-c", 'cd "$0"; ln -s nowhere link; echo 1 > a; ln a b', OUT], 10)])
        assert sorted(file.name for file in step.out.iterdir()) == ["a", "b"]
        folder = Path(job.place("x")).parents[1]
        changed_at = folder.stat().st_mtime_ns
        wait_for(lambda: folder.stat().st_mtime_ns > changed_at, 30)


@pytest.mark.dagster_on_disk
def test_terminating_the_run_of_a_command_cancels_its_job_over_ssh(bench, on_ssh):
    with held(bench, on_ssh), open_instance(bench.lab) as instance:
        [run] = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
        assert instance.run_coordinator.cancel_run(run.run_id)  # what the UI's button calls
        wait_for(lambda: instance.get_run_by_id(run.run_id).status == dg.DagsterRunStatus.CANCELED)
    assert has_stopped(on_ssh)
    assert not list((bench.root / "store/jobs").iterdir())


def test_a_job_outlives_a_killed_hwassets_and_a_cut_connection_and_the_sensor_finds_it(bench, on_ssh, sshd):
    [measured] = on_ssh.change(11)
    with held(bench, on_ssh) as command:
        assert unattended_jobs(bench.lab) == []
        command.kill()
    on_ssh.change(30)  # main moves on meanwhile
    definitions = build_definitions(bench.root)
    with open_instance(bench.lab) as instance:
        context = dg.build_sensor_context(instance=instance)
        request = definitions.resolve_sensor_def("collect_jobs")(context)
        assert request.run_key.startswith(unattended_jobs(bench.lab)[0].name)
        sshd.stop()
        on_ssh.release()
        sshd.start()
        assert definitions.resolve_job_def("collect_jobs").execute_in_process(instance=instance).success
    assert bench.rows("SELECT commit, n_results FROM suite_runs") == [(measured, 2)]
    assert on_ssh.built() == [measured]


def test_a_host_that_is_down_or_loses_the_job_is_a_failure_that_the_next_run_tries_again(bench, on_ssh, sshd):
    sshd.stop()
    try:
        assert "rig7 cannot be reached" in bench.cli("run", "mylib", status=1).err
    finally:
        sshd.start()
    with held(bench, on_ssh) as command:
        [pid] = (file.read_text() for file in sshd.folder.glob("wörk s/*/*/*/pid"))
        os.killpg(int(pid), signal.SIGKILL)
        assert "was lost: it was killed, or its host restarted" in command.output()
    on_ssh.release()
    assert "1 measured" in bench.cli("run", "mylib").out
    assert [row[0] for row in bench.rows(OUTCOMES)] == ["job", "job", None]
    assert "holding" in bench.rows(OUTCOMES)[1][2]


@pytest.mark.fresh_children
def test_spmv_and_onnx_are_measured_over_ssh_by_the_hwassets_there(bench, sshd):
    spmv = 'synthetic = [{ size = 100, density = 0.1 }]\nformats = ["csr"]\nbackends = ["scipy"]\nmin_time_s = 0.01'
    wanted = f'[spmv]\ndevices = ["rig"]\n{spmv}\n[models]\ndevices = ["rig"]\nbenchmark_seconds = 0.01\n'
    wanted += 'inputs.net = "x.npz"\nmetrics.net = { function = "metric.py:total", better = "higher" }\n'
    wanted += '[models.factories.tagger]\nfactory = "importing.py:build"\n'
    shutil.copy(Path(__file__).parents[2] / "docs/examples/tagger.py", bench.root)
    (bench.root / "importing.py").write_text("from tagger import build")
    (bench.root / "metric.py").write_text("def total(outputs, arrays): return outputs['y'].sum()")
    np.savez(bench.root / "x.npz", x=np.ones((2, 300), "f"))
    bench.drop("net.onnx", dense().SerializeToString())
    bench.configure(wanted + sshd.device('runs_on = "cpu"\npython = "no-python"'))
    assert "its host needs hwassets" in bench.cli("materialize", "spmv_records", status=1).err
    bench.configure(wanted + sshd.device(f'runs_on = "cpu"\npython = "{sys.executable}"'))
    bench.cli("materialize", "spmv_records", "onnx_benchmarks", "onnx_scores")
    assert bench.rows("SELECT device, metric, value FROM onnx_scores") == [("rig", "total", 2 * 300 * 5)]
    bench.cli("materialize", "onnx_validation", "--config", "tagger")
    assert bench.rows("SELECT device, passed FROM onnx_parity WHERE variant = 'ONNX_MATH_FP32'") == [("rig", True)]
    assert bench.rows("SELECT device, labels['host'], time_per_spmv_ms > 0 FROM spmv_records") == [
        ("rig", "rig7", True)
    ]
    assert bench.rows("SELECT DISTINCT device, labels['host'], latency_p50_ms > 0 FROM onnx_benchmarks") == [
        ("rig", "rig7", True)
    ]
    assert bench.rows("SELECT DISTINCT host FROM materializations WHERE device = 'rig'") == [("rig7",)]
    assert "0 partitions built" in bench.cli("materialize", "spmv_records", "onnx_benchmarks").out


def test_a_factory_is_copied_with_what_it_depends_on_in_the_lab(tmp_path):
    for name in ("lab/nets/net.py", "lab/weights/a.pth", "lab/other.txt", "outside.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(name)
    factory = Factory("nets/net.py:build", folder=tmp_path / "lab", depends_on=["weights", "../outside.txt", "absent"])
    copy = factory.copied_to(tmp_path / "copy")
    assert sorted(file.read_text() for file in copy.folder.rglob("*.*")) == ["lab/nets/net.py", "lab/weights/a.pth"]
    assert copy.function.file == tmp_path / "copy/nets/net.py"


def test_a_suite_is_a_slurm_job_and_a_paired_gate_keeps_one_allocation(bench, on_slurm, slurm):
    before = len(slurm.jobs())
    assert "started Slurm job" in bench.cli("run", "mylib").err
    assert bench.rows("SELECT device, n_results, labels['host'] FROM suite_runs") == [("node", 2, socket.gethostname())]
    on_slurm.git("checkout", "-q", "-b", "slower")
    on_slurm.change(11)
    verdict = json.loads(bench.cli("run", "mylib", "--against", "main", "--format", "json", status=1).out)
    assert [(one["subject"], one["status"]) for one in verdict["ratios"]] == [("gemm", "regressed"), ("gemv", "ok")]
    wait_for(lambda: [state for _, state in slurm.jobs()[before:]] == ["COMPLETED", "CANCELLED"])


def test_cancelling_the_run_cancels_the_slurm_job(bench, on_slurm, slurm):
    with held(bench, on_slurm) as command:
        command.send_signal(signal.SIGTERM)
    wait_for(lambda: slurm.jobs()[-1][1] == "CANCELLED")
    assert has_stopped(on_slurm)


def test_a_slurm_job_is_found_again_after_hwassets_and_slurms_controller_were_killed(bench, on_slurm, slurm):
    with held(bench, on_slurm) as command:
        command.kill()
    jobs = slurm.jobs()
    slurm.kill_controller(slurm.saved_jobs())
    with Command(bench, "run", "mylib") as command:
        try:
            assert command.stdout.readline() == f"found Slurm job {jobs[-1][0]} again\n"
            assert "Slurm does not answer" in command.stdout.readline()
        finally:
            slurm.start_controller()
            on_slurm.release()
        assert "1 measured" in command.output()
    assert (len(slurm.jobs()), len(on_slurm.built())) == (len(jobs), 1)
    assert bench.rows(OUTCOMES) == [(None, None, None)]


def test_a_job_that_slurms_controller_forgot_to_have_started_does_not_run_twice(bench, on_slurm, slurm):
    slurm.ask("scontrol", "update", "PartitionName=gpu", "State=DOWN")
    on_slurm.hold()
    with Command(bench, "run", "mylib") as command:
        job = command.stdout.readline().removeprefix("started Slurm job ").strip()
        while_it_waited = slurm.saved_jobs()
        slurm.ask("scontrol", "update", "PartitionName=gpu", "State=UP")
        wait_for(on_slurm.is_holding)
        slurm.kill_controller(while_it_waited)
        slurm.start_controller()
        command.output()
    [(failed_in, failure, _)] = bench.rows(OUTCOMES)
    assert (failed_in, failure) == ("job", f"Slurm job {job} was lost: Slurm ended it and started it again")
    assert len(on_slurm.built()) == 1


@pytest.mark.parametrize(
    ("ending", "cause"),
    [
        (["scancel", "{id}"], "was cancelled"),
        (["sbatch", "--partition=urgent", "--output=/dev/null", "--wrap=true"], "was preempted"),
        (["scontrol", "update", "JobId={id}", "EndTime=now+1"], "was out of time: it reached Slurm's time limit"),
        (["scontrol", "update", "NodeName=node", "State=DOWN", "Reason=test"], "was lost: its node failed"),
    ],
    ids=["cancelled", "preempted", "out of time", "lost"],
)
def test_a_slurm_job_that_is_ended_is_a_failure_with_that_cause(bench, on_slurm, slurm, ending, cause):
    with held(bench, on_slurm) as command:
        job = slurm.jobs()[-1][0]
        slurm.ask(*(word.format(id=job) for word in ending))
        command.output()
    slurm.ask("scontrol", "update", "NodeName=node", "State=RESUME")
    [(failed_in, failure, output)] = bench.rows(OUTCOMES)
    assert (command.returncode, failed_in, failure) == (1, "job", f"Slurm job {job} {cause}")
    assert "holding" in output


def test_options_that_slurm_refuses_are_told(bench, on_slurm):
    bench.configure(on_slurm.suite(ON_SLURM.replace('"gpu"', '"gpus"')))
    assert "Slurm did not take the job: sbatch: error: invalid partition" in bench.cli("run", "mylib", status=1).err
