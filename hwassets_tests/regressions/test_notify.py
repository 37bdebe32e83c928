"""The command that is told of new failures."""

import json
import os
import subprocess
import sys

from hwassets.regressions.notify import notify
from hwassets_tests.regressions.histories import load, steady, table


def configure(bench, log, extra=""):
    code = "import sys; print(repr(sys.stdin.read()), file=open(sys.argv[1], 'a'))"
    bench.configure(f"[notify]\ncommand = {json.dumps([sys.executable, '-c', code, str(log)])}\n{extra}")
    log.touch()


def test_each_failure_is_told_once_though_it_changes_its_form(bench, tmp_path):
    configure(bench, log := tmp_path / "told")
    values, counts = steady(36, 10), []
    values[12:, 0] *= 1.2
    values[22:30, 0] *= 1.2
    values[30:, 0] /= 1.2
    values[35:, 0] *= 1.2
    for first, end in ((0, 12), (12, 13), (13, 14), (14, 16), (16, 22), (22, 23), (23, 30), (30, 35), (35, 36)):
        load(bench, values[first:end], first)
        assert notify(bench.lab) is None
        counts.append(len(log.read_text().splitlines()))
    assert counts == [0, 1, 1, 1, 1, 2, 2, 2, 3]
    assert "slower on gpu, c11..c12" in log.read_text().splitlines()[0]


def test_a_command_that_fails_blocks_nothing_and_its_failures_come_again(bench, tmp_path):
    values = steady(13, 10)
    values[12, 0] *= 1.5
    bench.configure("[notify]\ncommand = ['sh', '-c', 'echo no network >&2; exit 3']")
    printed = bench.cli("ingest", bench.drop("gpu.csv", table(values))).err
    assert "the notify command failed" in printed
    assert "status 3: no network" in printed
    configure(bench, log := tmp_path / "told", "format = 'json'")
    bench.cli("ingest", bench.drop("gpu/bad.csv", "nothing of use\n"), status=1)
    [told] = log.read_text().splitlines()
    assert "no_run_regressed" in told
    assert '"subject": "b0"' in told


def test_a_command_may_leave_the_sending_to_a_child(bench, tmp_path):
    os.mkfifo(mailbox := tmp_path / "mailbox")
    script = 'text=$(cat); (echo "$text" > "$0") &'  # the child waits until the mailbox is read
    bench.configure(f"[notify]\ncommand = {json.dumps(['sh', '-c', script, str(mailbox)])}")
    values = steady(13, 1)
    values[12] *= 1.5
    load(bench, values)
    assert notify(bench.lab) is None
    assert b"slower on gpu" in subprocess.check_output(["cat", mailbox], timeout=20)
