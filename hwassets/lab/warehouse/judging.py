"""Keeps all that the regression marts rest on in step with one patch of the warehouse."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.lab.sql_files import SqlFile, among
from hwassets.lab.warehouse.definitions import Wanted
from hwassets.lab.warehouse.judging_tables import MAIN_BRANCHES, OTHER_BRANCHES, main_branch_names, verdict_inputs
from hwassets.lab.warehouse.loading import insert_rows, replace_rows
from hwassets.lab.warehouse.reach import Reach, reach_of
from hwassets.lab.warehouse.recent_points import RecentPoints
from hwassets.lab.warehouse.series_moves import search_again, search_anew
from hwassets.lab.warehouse.stored_marts import refresh_by_points


class Judging:
    """Call `before_change`, change the rows, call `after_change`, and then `refresh` each mart of the points."""

    def __init__(self, database: DuckDBPyConnection, wanted: Wanted, is_whole: bool, has_new_terms: bool) -> None:
        """`is_whole` has the whole history read again. `has_new_terms` says that a rule or an acceptance differs."""
        self._database, self._wanted, self._is_whole = database, wanted, is_whole
        self._judges_all = is_whole or has_new_terms
        self._removed: list[Reach] = []
        self._devices: set[str] = set()
        self.points = RecentPoints(database)

    def before_change(self, stale: Collection[str]) -> None:
        """`stale` are the sources and builds whose rows are about to be deleted."""
        database, settings = self._database, self._wanted.settings.regressions
        if self._is_whole:
            replace_rows(database, MAIN_BRANCHES, ({"branch": name} for name in main_branch_names(settings)))
            replace_rows(database, OTHER_BRANCHES, ())
        elif stale:
            self._removed = [one for one in reach_of(database, self._wanted.state, stale) if one.other_branch is None]
            self.points.before_change(stale, {one.run_id for one in self._removed})
            database.execute(f"DELETE FROM {OTHER_BRANCHES.name} WHERE {among('source', stale)}")
        if self._judges_all:
            for table, rows in verdict_inputs(self._wanted.state, settings).items():
                replace_rows(database, table, rows)

    def after_change(self, new: Collection[str]) -> None:
        """`new` are the sources and builds whose rows were loaded."""
        database = self._database
        reached = reach_of(database, self._wanted.state, None if self._is_whole else new)
        others = sorted({(one.source, one.device, one.other_branch) for one in reached if one.other_branch is not None})
        rows = (dict(zip(OTHER_BRANCHES.names, other, strict=True)) for other in others)
        insert_rows(database, OTHER_BRANCHES.name, OTHER_BRANCHES.from_rows(rows))
        if self._is_whole:
            self.points.make_anew()
            search_anew(database, self._wanted)
            return
        added = [one for one in reached if one.other_branch is None]
        self._devices = {one.device for one in self._removed + added}
        self.points.after_change(new, {one.run_id for one in added})
        search_again(database, self._wanted, self._removed, added)
        if self._judges_all:
            self.points.touch_all()

    def refresh(self, mart: SqlFile) -> None:
        refresh_by_points(self._database, mart, self.points, None if self._judges_all else self._devices)
