"""Spares a short-lived process the start-up and shutdown costs of its libraries."""

import atexit
import gc
import importlib
import os
import sys
from contextlib import suppress
from pathlib import Path

_is_owned = False


class _NoPandas:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("this command runs without pandas", name=name)


def collect_rarely() -> None:
    """Makes garbage collection rare. Dagster and PyTorch load millions of objects that it would keep walking."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def own_the_process() -> None:
    """Says that the process runs one command and then ends."""
    global _is_owned
    _is_owned = True
    collect_rarely()


def load_ingest_leanly(lab: Path | None) -> None:
    """Loads what an ingest needs, without what only plugins and other databases do, if the lab has neither."""
    from hwassets.defs.lean_imports import skip_unused_modules
    from hwassets.lab.paths import LabPaths
    from hwassets.lab.plugin_signs import may_have_plugins, settings_mention

    paths = LabPaths(lab)
    if not _is_owned or may_have_plugins(paths):
        return
    start_lean()
    instance = paths.dagster / "dagster.yaml"
    gc.disable()
    if not settings_mention(paths, "cluster") and not (instance.exists() and b"storage:" in instance.read_bytes()):
        skip_unused_modules()
    importlib.import_module("hwassets.defs.launcher")
    gc.freeze()
    gc.enable()


def start_lean() -> None:
    """Call it before NumPy and pyarrow load, and only in a process of its own."""
    sys.meta_path.insert(0, _NoPandas())  # pyarrow imports it on first use if it can: a fifth of a conversion's time
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # a second allocator would hold 55 MiB more


def is_lean() -> bool:
    return any(isinstance(finder, _NoPandas) for finder in sys.meta_path)


def skip_character_widths() -> None:
    """Keeps tabulate from loading the optional wcwidth, which would add a twelfth to the time of a query."""
    sys.modules["wcwidth"] = None  # type: ignore[assignment]


def exit_at_once(status: int) -> None:
    """Ends the process without unloading its modules. Returns if the output cannot be written, for Python to say so."""
    with suppress(OSError):
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
