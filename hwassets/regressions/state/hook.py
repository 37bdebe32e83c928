"""The publish hook of regressions: it keeps all that their marts rest on in step with the results."""

from collections.abc import Collection

from duckdb import DuckDBPyConnection

from hwassets.base.keys import fingerprint
from hwassets.base.sql_text import among
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.settings import Settings
from hwassets.lab.folder.sql_files import SqlFile
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.hooks import Hook, Patch
from hwassets.lab.warehouse.loading import insert_rows, replace_rows
from hwassets.regressions.settings import RegressionSettings
from hwassets.regressions.state import placing, run_places
from hwassets.regressions.state.finding_ids import keep_ids
from hwassets.regressions.state.marts import refresh_mart
from hwassets.regressions.state.reach import Reach, owned_sql, reach_of, watched_sql
from hwassets.regressions.state.recent_points import POINTS, RecentPoints, all_points_sql, points_version
from hwassets.regressions.state.series_moves import SeriesMoves
from hwassets.regressions.state.tables import MAIN_BRANCHES, OTHER_BRANCHES, main_branch_names
from hwassets.regressions.state.terms import configs_read_again, verdict_inputs

_MOVES = "SELECT peers_key, hash(series_key, kind, first_at, reached_at, level_after) FROM series_moves"


class Judging(Hook):
    _points: RecentPoints
    _removed: list[Reach]
    """What history loses in the patch."""
    _reordered: set[str]
    """The devices that have lost a run with labels, which may give others another place."""

    def __init__(self, state: State, settings: Settings, paths: LabPaths) -> None:
        super().__init__(state, settings, paths)
        self._own_settings = settings.section(RegressionSettings)
        self._moves = SeriesMoves()

    @staticmethod
    def code_version() -> str:
        return points_version()

    @staticmethod
    def relations() -> dict[str, str]:
        return {POINTS: all_points_sql()}

    @staticmethod
    def history_settings(settings: Settings) -> dict[str, str]:
        return {"main_branches": " ".join(settings.section(RegressionSettings).main_branches)}

    @staticmethod
    def settings_version(settings: Settings) -> str:
        return fingerprint(repr(settings.section(RegressionSettings)))

    def terms_version(self) -> str:
        """Rules and acceptances change verdicts, but not the history that those are drawn from."""
        moved_configs = list(configs_read_again(self.state).items())
        return fingerprint(repr(self._own_settings.rule), self.state.last_decision, moved_configs)

    def before_rows(self, patch: Patch) -> None:
        database = patch.database
        self._points, self._removed, self._reordered = RecentPoints(database), [], set()
        if patch.is_whole:
            replace_rows(database, MAIN_BRANCHES, ({"branch": name} for name in main_branch_names(self._own_settings)))
            replace_rows(database, OTHER_BRANCHES, ())
            run_places.clear(database)
        elif patch.removed:
            self._take_out(database, patch.removed)
            self._reordered = run_places.remove_runs(database, patch.removed)
            database.execute(f"DELETE FROM {OTHER_BRANCHES.name} WHERE {among('source', patch.removed)}")
        if patch.is_whole or patch.has_new_terms:
            for table, rows in verdict_inputs(self.state, self._own_settings).items():
                replace_rows(database, table, rows)

    def after_rows(self, patch: Patch, marts: list[SqlFile]) -> bool:
        database, points = patch.database, self._points
        devices = self._make_anew(database) if patch.is_whole else self._follow(patch)
        if patch.has_new_terms:
            points.touch_all()
        for mart in marts:
            refresh_mart(database, mart, points, None if patch.has_new_terms else devices)
        points.close()
        keep_ids(database, self.state, self.paths)
        return points.has_read_history

    def discard_work(self) -> None:
        self._moves = SeriesMoves()

    def _make_anew(self, database: DuckDBPyConnection) -> set[str] | None:
        _note_branches(database, reach_of(database, f"FROM ({watched_sql()}) WHERE other_branch IS NOT NULL"))
        run_places.update_commits(database, self.state.graph)
        run_places.add_runs(database, watched_sql())
        run_places.set_places(database, placing.all_places(database, self.state.graph, None))
        self._points.make_anew()
        self._moves.search_anew(database)
        return None

    def _follow(self, patch: Patch) -> set[str]:
        """Returns the devices whose history has changed."""
        database, added = patch.database, patch.added
        reached = self._reach(database, added)
        _note_branches(database, reached)
        if labelled := [reach for reach in reached if reach.has_labels]:
            run_places.add_runs(database, owned_sql(self.state, added))
        if moved := self._reorder(patch, labelled):
            added = moved.union(added)
            reached = self._reach(database, added)

        in_history = [reach for reach in reached if reach.is_in_history]
        self._points.after_rows(added, {reach.run_id for reach in in_history})
        database.execute(f"CREATE TEMP TABLE earlier_moves AS {_MOVES}")
        self._moves.search_again(database, self._removed + in_history)
        differing = f"({_MOVES} EXCEPT FROM earlier_moves) UNION ALL (FROM earlier_moves EXCEPT {_MOVES})"
        self._points.touch(f"SELECT peers_key FROM ({differing})")
        database.execute("DROP TABLE earlier_moves")
        return {reach.device for reach in self._removed + in_history}

    def _reorder(self, patch: Patch, labelled: list[Reach]) -> set[str]:
        """Gives every run its place. Returns the sources and builds whose results have moved."""
        database, graph, growth = patch.database, self.state.graph, self.state.timeline.growth_since(patch.shown)
        conditions = [among("source", {reach.source for reach in labelled})] if labelled else []
        if growth and (growth.commits or growth.names):
            conditions.append(run_places.add_commits(database, graph, growth))
        if growth is None and run_places.update_commits(database, graph):
            places = placing.all_places(database, graph, None)
        elif self._reordered:
            devices = run_places.devices_of(database, " OR ".join(conditions) or "false")
            places = placing.all_places(database, graph, devices | self._reordered)
        elif conditions:
            places = placing.recent_places(database, graph, " OR ".join(conditions))
        else:
            return set()
        moved = run_places.sources_moved(database, places)
        self._take_out(database, moved.difference(patch.added))
        run_places.set_places(database, places)
        return moved

    def _take_out(self, database: DuckDBPyConnection, owners: Collection[str]) -> None:
        """Notes that the results of these sources and builds are about to leave their places."""
        lost = [reach for reach in self._reach(database, owners) if reach.is_in_history]
        self._points.before_rows(owners, {reach.run_id for reach in lost})
        self._removed += lost

    def _reach(self, database: DuckDBPyConnection, owners: Collection[str]) -> list[Reach]:
        return reach_of(database, owned_sql(self.state, owners)) if owners else []


def _note_branches(database: DuckDBPyConnection, reached: list[Reach]) -> None:
    others = {(reach.source, reach.device, reach.other_branch) for reach in reached if reach.other_branch is not None}
    rows = (dict(zip(OTHER_BRANCHES.names, other, strict=True)) for other in sorted(others))
    insert_rows(database, OTHER_BRANCHES.name, OTHER_BRANCHES.from_rows(rows))
