"""Runs a command once, and reports its cost on a file descriptor. It is run by its path, in a bare interpreter.

Linux counts the memory of the process that starts a command toward that command's peak, so this one must stay small.
"""

import os
import sys
import time


def _run(command: list[str], report: int, environment: dict[bytes, bytes]) -> tuple[int, float, int]:
    """Returns the exit status, the CPU seconds and the peak KiB."""
    child = os.fork()
    if child == 0:
        try:
            if command:
                os.execve(command[0], command[1:], environment)
        except OSError as error:
            os.write(report, f"{error.errno}\n".encode())
        os._exit(127)
    _, status, usage = os.wait4(child, 0)
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss


if __name__ == "__main__":
    import _signal as signal  # type: ignore[import-not-found]  # `signal` would add a megabyte

    descriptor = int(sys.argv[2])  # the first is a mark for hwassets/host/lock.py
    os.set_inheritable(descriptor, False)
    # The command would inherit what Python or its parent ignores.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Python may have set LC_CTYPE. Only that is taken from /proc, where glibc has cut GLIBC_TUNABLES at each colon.
    environment = {name: value for name, value in os.environb.items() if name != b"LC_CTYPE"}
    with open("/proc/self/environ", "rb") as given:  # noqa: PTH123
        variables = [entry.partition(b"=") for entry in given.read().split(b"\0")]
    environment |= {name: value for name, _, value in variables if name == b"LC_CTYPE"}
    floor = _run([], descriptor, environment)[2]
    start = time.monotonic()
    cost = _run(sys.argv[3:], descriptor, environment)
    os.write(descriptor, " ".join(map(str, (*cost, floor, start, time.monotonic()))).encode())
