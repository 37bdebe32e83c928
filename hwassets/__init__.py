"""The results warehouse of a hardware and ML performance lab."""

from os import PathLike
from typing import TYPE_CHECKING

from hwassets import released
from hwassets.base.release import __version__

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

__all__ = ["__version__", "connect"]

released.keep_importable()


def connect(lab: str | PathLike[str] | None = None) -> "DuckDBPyConnection":
    """A read-only connection to a lab's warehouse: by default $HWASSETS_LAB's, else ./lab's.

    It keeps the snapshot that it opened; connect again to see new data.
    """
    from hwassets.lab.paths import LabPaths
    from hwassets.lab.querying.queries import open_warehouse

    paths = LabPaths(None if lab is None else str(lab))

    def publish_afresh() -> None:
        from hwassets.lab.lab import Lab
        from hwassets.lab.warehouse.publish import publish

        publish(Lab(paths.root), afresh=True)

    return open_warehouse(paths, publish_afresh)
