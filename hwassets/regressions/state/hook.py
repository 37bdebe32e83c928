"""The publish hook of regressions: it keeps all that their marts rest on in step with the results."""

from hwassets.base.keys import fingerprint
from hwassets.base.sql_text import among
from hwassets.lab.folder.settings import Settings
from hwassets.lab.folder.sql_files import SqlFile
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.hooks import Hook, Patch
from hwassets.lab.warehouse.loading import insert_rows, replace_rows
from hwassets.regressions.settings import RegressionSettings
from hwassets.regressions.state.marts import refresh_mart
from hwassets.regressions.state.reach import Reach, reach_of
from hwassets.regressions.state.recent_points import POINTS, RecentPoints, all_points_sql, points_version
from hwassets.regressions.state.series_moves import SeriesMoves
from hwassets.regressions.state.tables import MAIN_BRANCHES, OTHER_BRANCHES, main_branch_names
from hwassets.regressions.state.terms import verdict_inputs


class Judging(Hook):
    _points: RecentPoints
    _removed: list[Reach]
    """What the main branches lose in the patch."""

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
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
        accepted = [(key, acceptance.accepted_at) for key, acceptance in self.state.acceptances.items()]
        return fingerprint(repr(self._own_settings.rule), accepted)

    def before_rows(self, patch: Patch) -> None:
        database = patch.database
        self._points, self._removed = RecentPoints(database), []
        if patch.is_whole:
            replace_rows(database, MAIN_BRANCHES, ({"branch": name} for name in main_branch_names(self._own_settings)))
            replace_rows(database, OTHER_BRANCHES, ())
        elif patch.removed:
            self._removed = _on_main(reach_of(database, self.state, patch.removed))
            self._points.before_rows(patch.removed, {reach.run_id for reach in self._removed})
            database.execute(f"DELETE FROM {OTHER_BRANCHES.name} WHERE {among('source', patch.removed)}")
        if patch.is_whole or patch.has_new_terms:
            for table, rows in verdict_inputs(self.state, self._own_settings).items():
                replace_rows(database, table, rows)

    def after_rows(self, patch: Patch, marts: list[SqlFile]) -> bool:
        database, points = patch.database, self._points
        reached = reach_of(database, self.state, None if patch.is_whole else patch.added)
        others = {(reach.source, reach.device, reach.other_branch) for reach in reached if not reach.is_on_main}
        rows = (dict(zip(OTHER_BRANCHES.names, other, strict=True)) for other in sorted(others))
        insert_rows(database, OTHER_BRANCHES.name, OTHER_BRANCHES.from_rows(rows))

        added, devices = _on_main(reached), None
        if patch.is_whole:
            points.make_anew()
            self._moves.search_anew(database)
        else:
            points.after_rows(patch.added, {reach.run_id for reach in added})
            self._moves.search_again(database, self._removed, added)
            if patch.has_new_terms:
                points.touch_all()
            else:
                devices = {reach.device for reach in self._removed + added}
        for mart in marts:
            refresh_mart(database, mart, points, devices)
        points.close()
        return points.has_read_history

    def discard_work(self) -> None:
        self._moves = SeriesMoves()


def _on_main(reached: list[Reach]) -> list[Reach]:
    return [reach for reach in reached if reach.is_on_main]
