"""Tunes Python and its libraries for a process that runs one command and then ends."""

import atexit
import gc
import os


def collect_rarely() -> None:
    """Makes garbage collection rare. Dagster and PyTorch load millions of objects that it would keep walking."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def start_lean() -> None:
    """For a command that does no heavy arithmetic. Call it before NumPy and pyarrow load."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # a second allocator would hold 55 MiB more
