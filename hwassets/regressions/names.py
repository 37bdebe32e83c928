"""Short forms of a lab's long names, which are the same in the report, in plots and in the demo."""

from collections.abc import Iterable

from duckdb import DuckDBPyConnection

from hwassets.output.short_names import short_names


def lab_short_names(database: DuckDBPyConnection, texts: Iterable[object] = ()) -> dict[str, str]:
    """Tells the names in these texts apart from each other, and from all kernels of the lab."""
    kernels = database.execute("SELECT DISTINCT replace(subject, scope, '') FROM series_verdicts").fetchall()
    return short_names([*(kernel for (kernel,) in kernels), *(text for text in texts if isinstance(text, str))])
