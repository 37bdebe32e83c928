"""The results warehouse of a hardware and ML performance lab."""

import warnings
from collections.abc import Mapping
from functools import partial
from os import PathLike
from typing import TYPE_CHECKING

from hwassets.base.release import __version__

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

    from hwassets.results.assets.recording import Recording

__all__ = ["__version__", "connect", "record"]


def connect(lab: str | PathLike[str] | None = None) -> "DuckDBPyConnection":
    """A read-only connection to a lab's warehouse: by default $HWASSETS_LAB's, else ./lab's.

    It keeps the snapshot that it opened; connect again to see new data. It warns if that lacks stored results.
    """
    from hwassets.lab.folder.paths import LabPaths
    from hwassets.lab.querying.queries import connect_to

    return connect_to(LabPaths(None if lab is None else str(lab)), partial(warnings.warn, stacklevel=3))


def record(
    lab: str | PathLike[str] | None = None,
    *,
    device: str | None = None,
    config: str | None = None,
    run: str | None = None,
    labels: Mapping[str, object] | None = None,
    origin: str | None = None,
) -> "Recording":
    """Collects results in a `with` block, and stores them in the lab as one run when the block ends.

    with hwassets.record("lab", device="mi300x", labels={"commit": "3fa9c1"}) as run:
        run.add("fft/4096", 1.2, "ms")
    """
    from hwassets.base.collection import collection_paused

    with collection_paused():
        from hwassets.results.assets.recording import Recording

        return Recording(None if lab is None else str(lab), device, config, run, labels or {}, origin)
