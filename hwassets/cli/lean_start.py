"""Spares a short-lived process the start-up and shutdown costs of its libraries."""

import atexit
import gc
import os
import sys
from contextlib import suppress


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this command runs without pandas", name=name)


def collect_rarely() -> None:
    """Makes garbage collection rare. Dagster and PyTorch load millions of objects that it would keep walking."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def start_lean() -> None:
    """Call it before NumPy and pyarrow load, and only in a process of its own."""
    sys.meta_path.insert(0, _NoPandas())  # pyarrow imports it on first use if it can: a fifth of a conversion's time
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # a second allocator would hold 55 MiB more


def skip_character_widths() -> None:
    """Keeps tabulate from loading the optional wcwidth, which would add a twelfth to the time of a query."""
    sys.modules["wcwidth"] = None  # type: ignore[assignment]


def exit_at_once(status: int) -> None:
    """Ends the process without unloading its modules. Returns if the output cannot be written, for Python to say so."""
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
