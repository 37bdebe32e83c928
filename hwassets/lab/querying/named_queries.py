"""Finds the named queries. Cheap to import, and loads the domains only if the lab may have a plugin."""

from hwassets.base.errors import UsageError
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.quick_look import may_have_plugins
from hwassets.lab.folder.sql_files import SqlFile, lab_sql, shipped_queries, sql_files


def named_queries(paths: LabPaths) -> dict[str, SqlFile]:
    """Returns every named query. A lab's own replaces any other of the same name."""
    if may_have_plugins(paths):
        from hwassets.lab.catalog.loading import load_catalog

        files = sql_files("queries", load_catalog(paths), paths)
    else:
        files = shipped_queries() + lab_sql(paths, "queries")
    return dict(sorted({file.name: file for file in files}.items()))


def named_query(paths: LabPaths, name: str) -> SqlFile:
    at_hand = [*lab_sql(paths, "queries"), *shipped_queries(name)]
    if found := next((file for file in at_hand if file.name == name), None) or named_queries(paths).get(name):
        return found
    raise UsageError(f"{name!r} is neither SQL nor a named query; those are {', '.join(named_queries(paths))}")
