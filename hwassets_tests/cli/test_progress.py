import os
import pty
from contextlib import suppress

from hwassets_tests.gemm.ck_files import log
from hwassets_tests.support.forks import Forked


def test_a_terminal_gets_a_bar_and_stdout_a_line_for_each_asset(bench):
    for device, tile in (("[red]a", 64), ("b", 96)):
        bench.drop(f"{device}/x.log", log(tile))
    bench.ingest()
    screen, terminal = pty.openpty()
    ours, theirs = os.pipe()
    arguments = ["materialize", "gemm_training_set", "--lab", bench.root]
    process = Forked(
        "hwassets", arguments, None, theirs, terminal, env=os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    )
    os.close(theirs)
    os.close(terminal)
    with os.fdopen(ours) as stdout:
        shown = b""
        with suppress(OSError):  # reading fails once the command has closed its end
            while block := os.read(screen, 4096):
                shown += block
        os.close(screen)
        assert stdout.read().splitlines() == [
            "gemm_training_set (2 partitions): 2 rows; exports/gemm_training_set",
            "  the device has no hardware profile, so train.py will assume 256 CUs at 2,400 MHz",
            "2 partitions built, 2 up to date",
        ]
    assert process.wait() == 0
    assert all(part in shown.decode() for part in ("0/2", "2/2", "[red]a / gemm_universal-fp16-rcr"))
