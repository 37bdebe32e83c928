import subprocess
import sys

from hwassets.host.other_work import OtherWork, busy_caveat
from hwassets_tests.support.host_load import BUSY_CORES, real_busy_cpu_s


def test_another_processs_work_is_counted():
    before = real_busy_cpu_s()
    subprocess.run([sys.executable, "-c", "import time\nwhile time.process_time() < 0.3: pass"], check=True)
    assert real_busy_cpu_s() - before > 0.2


def test_a_tick_of_the_clock_does_not_make_a_short_timing_busy(monkeypatch):
    readings = iter([100, 100.02])
    monkeypatch.setattr("hwassets.host.other_work.busy_cpu_s", lambda: next(readings))
    assert busy_caveat(OtherWork().cores()) is None


def test_a_measured_command_notes_a_busy_host(bench, monkeypatch):
    command = ("measure", "--print", "--", "sleep", "0.1")
    assert "CPUs busy" not in bench.cli(*command).out
    monkeypatch.setenv(BUSY_CORES, "50")
    assert "CPUs busy" in bench.cli(*command).out
