import json
import shlex
import signal

import dagster as dg
import psutil
import pytest

from hwassets.base.errors import HwassetsError
from hwassets.defs import internals
from hwassets.defs.instance.opening import open_instance
from hwassets.host.machine import cpu_name
from hwassets_tests.lab.moving import assert_moves_whole
from hwassets_tests.profiles.tool_output import nsys
from hwassets_tests.suites.projects import Project, measure
from hwassets_tests.support.dagster_runs import click, statuses
from hwassets_tests.support.forks import Command
from hwassets_tests.support.server import has_ended, wait_for

PROFILE = shlex.quote(nsys(gemm=1000))
TABLE = "benchmark,value,unit\nfft,2,ms\n"


@pytest.fixture
def project(bench, tmp_path):
    project = Project(tmp_path / "my lib")
    bench.configure(project.suite())
    yield project
    project.release()


def script(bench, text, more="", name="sh"):
    """Sets up a suite with no repository. `$0` is its {out}, if the text uses that."""
    command = ["sh", "-c", text, *(["{out}"] if "$0" in text else [])]
    bench.configure(f"[suites.{name}]\nrun = {json.dumps(command)}\n{more}")


def failure(bench):
    with pytest.raises(HwassetsError):
        measure(bench, suite="sh")
    return bench.lab.state().last_build.note


def test_a_range_is_built_once_a_commit_and_a_failure_stops_no_other(bench, project):
    _, first, broken, crashing, tip = project.change(9, 10, "nobuild", "crash", 12)
    bench.configure(project.suite(sizes=[1, 2]))
    (project.folder / "cost").write_text("cost=99\n")
    before = project.git("status", "--porcelain", "--ignored"), project.git("reflog")
    printed = bench.cli("run", "mylib", "main~4..main", status=1)
    assert printed.out.splitlines()[-1] == "4 measured, 4 failed"
    assert f"the build failed at {broken[:7]}: it exited with 2\n    cc: fine\n    no such tile" in printed.err
    assert project.built() == [first, broken, broken, crashing, tip]
    assert (project.git("status", "--porcelain", "--ignored"), project.git("reflog")) == before
    results = "SELECT labels['commit'], config, labels['size'], round(1000 * value), labels['cpu'] FROM measurements"
    assert bench.rows(f"{results} WHERE subject = 'gemm' ORDER BY measured_at") == [
        (commit, f"mylib size={size}", str(size), cost * size, cpu_name())
        for commit, cost in ((first, 10), (tip, 12))
        for size in (1, 2)
    ]
    assert bench.rows("SELECT DISTINCT commit, failed_in, failure FROM suite_runs WHERE NOT n_results ORDER BY 2") == [
        (broken, "build", "it exited with 2"),
        (crashing, "run", "a signal ended it: Segmentation fault"),
    ]
    to_the_run = """SELECT count(DISTINCT dagster_run_id) FROM benchmark_results JOIN lineage USING (source_id)
        JOIN materializations USING (materialization_id) WHERE asset = 'suite_mylib'"""
    assert bench.value(to_the_run) == 4

    again = bench.cli("run", "mylib", "main~4..main", status=1)
    assert (again.out, project.built()) == ("4 measured before (--force measures again), 4 failed before\n", [])
    bench.cli("run", "mylib", "--force", "--config", "size=2")
    assert project.built() == [tip]
    assert "Out of date" not in bench.cli("status").out
    assert_moves_whole(bench)


def test_a_click_measures_the_tip_and_a_broken_tip_stays_red_with_its_output(bench, project):
    project.change(10)
    bench.cli("materialize", "suite_mylib")
    assert "0 partitions built" in bench.cli("materialize", "suite_mylib").out
    with open_instance(bench.lab) as instance:
        [config] = instance.get_dynamic_partitions("suite_mylib_config")
    key = dg.MultiPartitionKey({"config": config, "device": "cpu"})
    assert click(bench, ["suite_mylib"], key).success
    assert (bench.value("SELECT count(*) FROM suite_runs"), len(project.built())) == (2, 2)

    [broken] = project.change("nobuild")
    assert f"went from {project.git('rev-parse', 'main~1')} to {broken}" in bench.cli("status").out
    run = click(bench, ["suite_mylib"], key)
    bench.cli("ingest")
    with open_instance(bench.lab) as instance:
        assert any("no such tile" in entry.user_message for entry in instance.all_logs(run.run_id))
        assert internals.failed_or_running(instance, dg.AssetKey("suite_mylib")) == {key: run.run_id}
    assert not run.success
    measure(bench, project.git("rev-parse", "main~1"))  # an older commit that works clears nothing
    assert "suites_succeed: mylib size=1 on cpu failed in its build" in bench.cli("check", status=1).out
    project.change(10)
    measure(bench)
    bench.cli("check")


def test_the_partition_follows_a_forgotten_failure_and_a_forgotten_success(bench, project):
    def shown():
        with open_instance(bench.lab) as instance:
            is_failed = internals.failed_or_running(instance, dg.AssetKey("suite_mylib"))
        return "FAILED" if is_failed else statuses(bench, ["suite_mylib"]).popitem()[1]

    def forget_the_latest():
        bench.cli(
            "forget",
            bench.value("SELECT materialization_id FROM materializations WHERE asset = 'suite_mylib' AND is_current"),
        )

    for cost, status in ((10, 0), ("crash", 1)):
        project.change(cost)
        bench.cli("materialize", "suite_mylib", status=status)
    assert shown() == "FAILED"
    project.change(10)
    bench.cli("materialize", "suite_mylib")
    forget_the_latest()
    assert shown() == "MISSING"  # its latest build is the failure
    project.change("crash")
    bench.cli("materialize", "suite_mylib", status=1)
    forget_the_latest()
    forget_the_latest()
    assert shown() == "STALE"  # the first run, of an earlier tip


def test_a_killed_run_leaves_no_benchmark_running_and_goes_on_where_it_stopped(bench, project):
    _, first, second, third = project.change(10, 10, 10, 10)
    measure(bench, first)
    project.hold()
    with Command(bench, "run", "mylib", "main~3..main") as command:
        wait_for(project.is_holding)
        benchmark = psutil.Process(int(wait_for((project.shared / "holding").read_text)))
        command.send_signal(signal.SIGKILL)
    wait_for(lambda: has_ended(benchmark), 10)
    project.release()
    assert "1 measured before (--force measures again), 2 measured" in bench.cli("run", "mylib", "main~3..main").out
    assert bench.rows("SELECT commit FROM suite_runs ORDER BY measured_at") == [(first,), (second,), (third,)]


def test_the_repository_orders_history_and_a_branch_stays_out_of_it(bench, project):
    commits = project.change(10, 10, 10)
    project.git("checkout", "-q", "-b", "work")
    [draft] = project.change(30)
    measure(bench, commits[2], commits[0], draft)
    roles = dict(bench.rows("SELECT commit, role FROM run_places"))
    assert roles == {commits[2]: "in order", commits[0]: "fills a gap", draft: "not on main"}


def test_a_branch_that_crashes_fails_check_once_it_is_main(bench, project):
    measure(bench, *project.change(10))
    project.git("checkout", "-q", "-b", "master")
    project.change("crash")
    bench.cli("run", "mylib", "master", status=1)
    bench.cli("check")
    project.git("branch", "-f", "main", "master")
    assert "suites_succeed" in bench.cli("check", status=1).out


def test_a_url_is_fetched_before_each_run(bench, project):
    [first] = project.change(10)
    bench.configure(project.suite().replace('repository = "', 'repository = "file://'))
    measure(bench)
    [second] = project.change(11)
    bench.cli("materialize", "suite_mylib")
    assert bench.rows("SELECT commit, ordered_by FROM run_places ORDER BY first_at") == [
        (first, "git"),
        (second, "git"),
    ]


def test_a_tools_own_idea_of_the_private_checkout_does_not_take_its_results_off_main(bench, project):
    row = {"benchmark": "fft", "value": 1, "unit": "ms", "branch": "(detached)", "labels": {"dirty": "true"}}
    (project.folder / "bench.sh").write_text(f"echo '{json.dumps(row)}' > \"$3/r.jsonl\"")
    commits = project.change(1, 1)
    measure(bench, *commits)  # the two files are the same to the byte
    assert bench.rows("SELECT commit, role, labels['dirty'] FROM run_places ORDER BY first_at") == [
        (commit, "in order", None) for commit in commits
    ]


def test_what_it_prints_is_read_and_a_later_run_that_prints_no_results_fails(bench):
    (bench.root / "table").write_text(TABLE)
    script(bench, "cat table; echo noise >&2")
    measure(bench, suite="sh")
    assert bench.rows("SELECT device, config, subject, value FROM measurements") == [(cpu_name(), "sh", "fft", 0.002)]
    (bench.root / "table").write_text("no GPU found\n")
    assert "printed nothing that a reader takes" in failure(bench)


def test_a_command_with_no_results_is_timed_and_metered(bench):
    meter = ["sh", "-c", "while echo 50; do sleep 0.01; done"]
    more = f"repeats = 2\npower_command = {json.dumps(meter)}\nbaseline_time_s = 0.1\nbaseline_delay_s = 0"
    script(bench, "sleep 0.3; echo done", more)
    measure(bench, suite="sh")
    figures = dict(bench.rows("SELECT metric, list(value) FROM measurements WHERE origin = 'measured' GROUP BY 1"))
    assert len(figures["time"]) == len(figures["peak_memory"]) == 2
    assert min(figures["time"]) >= 0.3
    assert figures["energy"] == pytest.approx([50 * seconds for seconds in figures["time"]], rel=0.01)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('echo "$0" >&2', "it wrote nothing under {out}"),
        ('echo "name;ms" > "$0/r.csv"', "no result could be read from its output; r.csv: "),
        (f'echo benchmark,value,unit > "$0/r.csv"; printf %s {PROFILE} > "$0/p.csv"', "no result could be read"),
        ("sleep 30 & echo $! > child; wait", "it was stopped at the time limit of 0.5 s"),
    ],
)
def test_a_run_that_gives_nothing_is_a_failure(bench, text, cause):
    script(bench, text, "time_limit_s = 0.5" * ("sleep" in text))
    assert cause in failure(bench)
    if (child := bench.root / "child").exists():
        wait_for(lambda: not psutil.pid_exists(pid := int(child.read_text())) or has_ended(psutil.Process(pid)), 10)


@pytest.mark.parametrize(("printing", "subject"), [(f'printf "{TABLE}"', "fft"), ("true", "sh")])
def test_a_profile_under_out_belongs_to_the_run_and_replaces_no_result(bench, printing, subject):
    script(bench, f'{printing}; printf %s {PROFILE} > "$0/p.csv"; echo own > "$0/p.rep"')
    measure(bench, suite="sh")
    tied = "SELECT DISTINCT subject, name FROM benchmark_results JOIN profiles USING (device, run_id)"
    assert bench.rows(tied) == [(subject, "gemm(float *, int)")]


def test_a_crash_keeps_its_files_unread_and_its_output_has_no_secret(bench):
    script(bench, f'printf "{TABLE}" > "$0/r.csv"; echo "token=s3cr3tvalue123"; exit 1')
    failure(bench)
    bench.ingest()
    assert bench.rows("FROM measurements") == []
    assert [file.read_text() for file in bench.root.glob("exports/failed_runs/*/sh/r.csv")] == [TABLE]
    assert bench.value("SELECT output FROM suite_runs").startswith("token=")
    assert "s3cr3t" not in bench.value("SELECT output FROM suite_runs")


def test_a_command_gets_all_of_glibcs_tunables(bench, monkeypatch):
    monkeypatch.setenv("GLIBC_TUNABLES", tunables := "glibc.malloc.tcache_count=0:glibc.malloc.mxfast=0")
    script(bench, "printenv GLIBC_TUNABLES > seen")
    measure(bench, suite="sh")
    assert (bench.root / "seen").read_text() == f"{tunables}\n"


def test_parameters_stay_words_and_braces_of_other_programs_stay(bench):
    value = "a b'; $(touch x) {out}"
    program = 'BEGIN {print "benchmark,value,unit"; print "n," length(ARGV[1]) ",ms"}'
    bench.configure(f"[suites.sh]\nrun = {json.dumps(['awk', program, '{v}'])}\nparameters.v = {json.dumps(value)}")
    measure(bench, suite="sh")
    assert bench.rows("SELECT stated_value, labels['v'] FROM benchmark_results") == [(len(value), value)]


def test_parameters_that_the_results_do_not_tell_apart_fail_a_check(bench):
    table = "kernel,m,n,k,dtype,tflops\\nbig,64,64,64,fp16,{clock}\\n"
    script(bench, f'printf "{table}"', "parameters.clock = [1, 2]")
    measure(bench, suite="sh")
    assert "comes from sh clock=1 and sh clock=2" in " ".join(bench.cli("check", status=1).out.split())


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ('run = "make bench"', [], "a command is a list of words"),
        ('run = ["b", "{sise}"]\nparameters.size = [1]', [], "neither run nor build has {size}"),
        ('run = ["b", "{host}"]\nparameters.host = [1]', [], "give the parameter another name"),
        ('run = ["b"]\nschedule = "2am"', [], "is not minute, hour, day"),
        ('run = ["b"]\ndevices = ["mi300"]\n[devices.mi300x]\nssh = "rig7"', [], "nothing says where the device mi300"),
        ('run = ["b"]', ["HEAD"], "has no repository"),
        ('run = ["b"]\nrepository = "nowhere"', [], "the repository nowhere cannot be used"),
        ('run = ["b"]', ["--device", "gpu"], "has no such partition"),
    ],
)
def test_a_mistake_is_told_before_anything_runs(bench, settings, arguments, message):
    bench.configure(f"[suites.x]\n{settings}")
    assert message in bench.cli("run", "x", *arguments, status=2).err
