"""hwassets.record and hwassets measure."""

import json
import os
import subprocess
import sys

import numpy as np
import psutil
import pytest

import hwassets
from hwassets.base.errors import UsageError
from hwassets.cli.main import run
from hwassets.results.assets import recording
from hwassets_tests.support.bench import Bench

WRITER = """
import sys, hwassets
with hwassets.record(sys.argv[1], device="rig", labels={"commit": sys.argv[2]}) as run:
    run.add("fft/4096", 1.2, "ms")
assert "dagster" not in sys.modules
"""


def test_several_processes_record_into_a_new_lab_without_dagster(tmp_path, capsys):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path / "lab", name]) for name in "abcd"]
    assert [writer.wait() for writer in writers] == [0] * 4
    bench = Bench(tmp_path / "lab", capsys)
    assert bench.rows("SELECT labels['commit'], device, subject, value FROM measurements ORDER BY 1") == [
        (name, "rig", "fft/4096", 0.0012) for name in "abcd"
    ]
    assert bench.value("SELECT count(DISTINCT run_id) FROM measurements") == 4
    assert not list((bench.root / "inbox").iterdir())


def test_a_mistake_shows_where_it_is_made_and_what_came_before_is_kept(bench):
    def script():
        with hwassets.record(bench.root, device="rig") as results:
            results.add("fft", np.float32(2), "ms", size=64, kind="a b")
            results.add("fft", None, "ms", failure="out of memory", size=128)
            results.add("fft", "fast", "ms")

    with pytest.raises(UsageError, match="not a number"):
        script()
    query = "SELECT subject, value, failure, labels['interrupted'] FROM measurements ORDER BY source_line"
    assert bench.rows(query) == [
        ('fft kind="a b" size=64', 0.002, None, "UsageError"),
        ("fft size=128", None, "out of memory", "UsageError"),
    ]
    with pytest.warns(UserWarning, match="better"), hwassets.record(bench.root, device="rig") as results:
        results.add("top1", 76.1, "%")
    with pytest.raises(UsageError, match="inside the `with` block"):
        results.add("late", 1, "s")


def test_a_record_that_cannot_be_committed_waits_in_the_inbox(bench, monkeypatch):
    monkeypatch.setattr(recording, "ingest", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), hwassets.record(bench.root, device="rig", run="n1") as results:
        results.add("fft", 1, "s")
    bench.ingest()
    assert bench.rows("SELECT device, run_id, value FROM measurements") == [("rig", "n1", 1)]


def test_with_no_lab_measure_prints_a_record_of_the_command_alone(bench, tmp_path):
    code = "import time; held = b'x' * 200 * 2**20; print('noise'); time.sleep(0.2)"
    command = [sys.executable, "-m", "hwassets", "measure", "--repeats", "2", "--name", "hold", "--label", "commit=a1"]
    done = subprocess.run([*command, "--", sys.executable, "-c", code], cwd=tmp_path, capture_output=True, check=True)
    assert b"noise" in done.stderr
    assert not (tmp_path / "lab").exists()
    bench.ingest(bench.drop("rig/x.jsonl", done.stdout))
    figures = dict(bench.rows("SELECT metric, min(value) FROM measurements GROUP BY 1 HAVING count(*) = 2"))
    assert figures["time"] > 0.2
    assert 200 < figures["peak_memory"] / 2**20 < 230
    assert bench.rows("SELECT DISTINCT subject, origin, labels['commit'], labels['kernel'] FROM measurements") == [
        ("hold", "measured", "a1", os.uname().release)
    ]


def test_a_small_commands_memory_is_not_that_of_hwassets(bench):
    bench.cli("measure", "--", "true")
    assert bench.value("SELECT value FROM benchmark_results WHERE metric = 'peak_memory'") < 10 * 2**20


@pytest.mark.parametrize(
    ("script", "status", "failure"), [("exit 7", 7, "exited with 7"), ("kill -9 $$", 137, "Killed")]
)
def test_a_failure_is_passed_on_and_stored_as_one(bench, script, status, failure):
    assert failure in bench.cli("measure", "--repeats", 3, "--", "sh", "-c", script, status=status).err
    [(value, stored)] = bench.rows("SELECT value, failure FROM measurements")
    assert value is None
    assert failure in stored


@pytest.mark.parametrize("parent", ["", "trap '' TERM;"])
def test_the_command_ends_with_measure(tmp_path, parent):
    command = [sys.executable, "-m", "hwassets", "measure", "--", "sh", "-c", "echo $$; exec sleep 60"]
    command = ["sh", "-c", f'{parent} exec "$@"', "sh", *command]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE) as process:
        sleeper = int(process.stderr.readline())
        process.terminate()
        assert (process.wait(30), psutil.pid_exists(sleeper)) == (143, False)


def test_a_command_that_cannot_start_stores_nothing(bench, tmp_path):
    (tmp_path / "data").write_bytes(b"\0\1")
    (tmp_path / "data").chmod(0o755)
    assert "not a program" in bench.cli("measure", "--", "no such thing", status=2).err
    assert "Exec format error" in bench.cli("measure", "--", tmp_path / "data", status=2).err
    assert not bench.lab.state().sources


def test_energy_above_idle_is_the_extra_power_times_the_time(bench, tmp_path):
    meter = f"sh -c 'while :; do if [ -e {tmp_path}/busy ]; then echo 150; else echo 50; fi; sleep 0.01; done'"
    flags = ["--power-command", meter, "--baseline-time", 0.4, "--baseline-delay", 0.2]
    bench.cli("measure", *flags, "--", "sh", "-c", f"touch {tmp_path}/busy; sleep 1; rm {tmp_path}/busy")
    figures = dict(bench.rows("SELECT metric, value FROM measurements"))
    assert figures["idle_power"] == pytest.approx(50)
    assert figures["energy_above_idle"] / figures["time"] == pytest.approx(100, rel=0.15)


def test_with_no_meter_the_energy_is_null_with_a_reason(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("HWASSETS_SYSFS", str(tmp_path))
    assert run(["measure", "--print", "--power", "true"]) == 0
    printed = capsys.readouterr()
    last = json.loads(printed.out.splitlines()[-1])
    assert (last["metric"], last["value"]) == ("energy_above_idle", None)
    assert "no meter" in last["failure"]
    assert "no meter" in printed.err


def run_script(bench, body):
    script = (
        f"import hwassets, multiprocessing, os, sys\nwith hwassets.record(sys.argv[1], device='rig') as run:\n{body}"
    )
    command = ["env", "--default-signal=TERM", sys.executable, "-c", script, bench.root]  # the test run may ignore it
    return subprocess.run(command, check=False).returncode


STORED = "SELECT subject, labels['interrupted'] FROM measurements ORDER BY 1"


@pytest.mark.parametrize("number", [9, 15])
def test_what_a_killed_writer_had_added_comes_with_the_next_record(bench, number):
    assert run_script(bench, f"  run.add('a', 1, 's'); os.kill(os.getpid(), {number})") == -number
    with hwassets.record(bench.root, device="rig") as results:
        results.add("b", 1, "s")
    assert bench.rows(STORED) == [("a", "killed"), ("b", None)]
    assert list(bench.root.glob("cache/recorded/*")) == []


def test_an_ingest_leaves_a_record_alone_while_it_is_written(bench):
    with hwassets.record(bench.root, device="rig") as results:
        results.add("a", 1, "s")
        assert bench.ingest() == []
    assert bench.rows(STORED) == [("a", None)]


def test_a_writer_that_is_killed_while_it_waits_for_the_lab_loses_nothing(bench):
    command = [sys.executable, "-c", WRITER, bench.root, "c1"]
    with bench.lab.lock("store"), subprocess.Popen(command, stderr=subprocess.PIPE) as writer:
        assert b"waiting for the store lock" in writer.stderr.readline()
        writer.kill()
    bench.ingest()
    assert bench.rows(STORED) == [("fft/4096", None)]


def test_a_forked_child_adds_to_the_run_until_that_has_ended(bench):
    body = """
    late, go = os.pipe()
    if os.fork() == 0:
        run.add("child", 1, "s")
        sys.exit()
    os.wait()
    straggler = multiprocessing.get_context("fork").Process(target=lambda: (os.read(late, 1), run.add("late", 1, "s")))
    straggler.start()
    run.add("parent", 1, "s")
os.write(go, b".")
straggler.join()
sys.exit(10 + straggler.exitcode)"""
    assert run_script(bench, body) == 11
    assert bench.rows(STORED) == [("child", None), ("parent", None)]


def test_any_text_is_a_failure_and_any_keyword_a_parameter(bench):
    with pytest.warns(UserWarning, match="failed"), hwassets.record(bench.root, device="rig") as results:  # noqa: PT031
        results.add("a", None, "s", failure="\x1b[31mTraceback " + "x" * 5000 + " out of memory")
        results.add("b", None, "s", failure=KeyError("size"))
        results.add("c", 1, "s", name="gemm_fp16", ITERATIONS=100, TIME_S=5)
    (first,), (second,), _ = bench.rows("SELECT failure FROM benchmark_results ORDER BY benchmark")
    assert (len(first) <= 1024, "Traceback" in first, first.endswith("out of memory")) == (True, True, True)
    assert second == "'size'"


def measured(tmp_path, *arguments, **options):
    command = [sys.executable, "-m", "hwassets", "measure", "--print", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True, **options)
    return [row for row in map(json.loads, done.stdout.splitlines()) if row["metric"] == "time"], done.stderr


def test_each_repeat_gets_the_same_input_or_does_not_count(tmp_path):
    (tmp_path / "input").write_text("12345")
    counting = ("--repeats", "3", "--", "sh", "-c", "wc -c >> counts")
    with (tmp_path / "input").open() as file:
        assert len(measured(tmp_path, *counting, stdin=file)[0]) == 3
    times, said = measured(tmp_path, *counting, input="123")
    assert (len(times), "reads a pipe" in said) == (1, True)
    assert (tmp_path / "counts").read_text().split() == ["5", "5", "5", "3"]
    reading, writing = os.pipe()
    os.write(writing, b"for the caller's loop")
    os.close(writing)
    with open(reading, "rb") as pipe:  # noqa: PTH123
        assert len(measured(tmp_path, "--repeats", "3", "true", stdin=pipe)[0]) == 3
        assert pipe.read() == b"for the caller's loop"


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}])
def test_the_command_gets_the_callers_environment_and_no_other(tmp_path, locale):
    given = {
        name: os.environ[name] for name in ("PATH", "HWASSETS_HOST_LOCK", "PYTHONPATH") if name in os.environ
    } | locale
    measured(tmp_path, "cp", "/proc/self/environ", "environ", env=given)
    assert dict(entry.split("=", 1) for entry in (tmp_path / "environ").read_text().split("\0") if entry) == given


def test_a_measured_hwassets_does_not_wait_for_its_own_measurement(tmp_path):
    times, _ = measured(tmp_path, "--", sys.executable, "-m", "hwassets", "measure", "--print", "true", timeout=120)
    assert len(times) == 1


def test_a_key_is_no_part_of_the_series_name(bench):
    for key in ("first", "renewed"):
        bench.cli("measure", "--", "env", f"HF_TOKEN={key}", "true", f"--api-key={key}", "--max-tokens", 8)
    assert bench.rows("SELECT DISTINCT subject FROM measurements") == [
        ("env 'HF_TOKEN=***' true '--api-key=***' --max-tokens 8",)
    ]
