"""Runs a command once, and reports its cost on a file descriptor. It is run by its path, in a bare interpreter.

Linux counts the memory of the process that starts a command toward that command's peak, so this one must stay small.
"""

import os
import sys
import time


def _run(command: list[str], report: int) -> tuple[int, float, int]:
    """Returns the exit status, the CPU seconds and the peak KiB."""
    child = os.fork()
    if child == 0:
        try:
            if command:
                os.execv(command[0], command[1:])
        except OSError as error:
            os.write(report, f"{error.errno}\n".encode())
        os._exit(127)
    _, status, usage = os.wait4(child, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss


if __name__ == "__main__":
    import _signal as signal  # type: ignore[import-not-found]  # `signal` would add a megabyte

    descriptor = int(sys.argv[1])
    os.set_inheritable(descriptor, False)
    # The command would inherit what Python or its parent ignores.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    floor = _run([], descriptor)[2]
    start = time.monotonic()
    cost = _run(sys.argv[2:], descriptor)
    os.write(descriptor, " ".join(map(str, (*cost, floor, start, time.monotonic()))).encode())
