"""Judges files or a branch as if they were main's next run, and stores nothing.

The marts' own SQL runs again into temporary tables. Those hide the real ones, so the checks and findings need no other.
"""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.base.sql_text import literal
from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.publish import published
from hwassets.output.printing import counted
from hwassets.regressions.acceptance import acceptances_of
from hwassets.regressions.check_outcome import Verdict, judge
from hwassets.regressions.findings import findings
from hwassets.regressions.state.reach import watched_sql
from hwassets.regressions.state.recent_points import points_sql
from hwassets.regressions.state.tables import ACCEPTED
from hwassets.regressions.state.terms import accepted_rows

_CHECKS = ("no_run_regressed", "runs_are_complete")


def points_of_files(lab: Lab, paths: Sequence[Path], asserted: Assertions, warn: Callable[[str], None]) -> pa.Table:
    """Reads the files in a lab of their own, as one run."""
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")
    with tempfile.TemporaryDirectory(prefix="hwassets-") as folder:
        scratch = Lab(folder, lab.catalog).create()
        if lab.paths.settings.exists():
            shutil.copyfile(lab.paths.settings, scratch.paths.settings)
        for outcome in ingest(scratch, Finder(lab).find(paths), asserted):
            if outcome.status == "refused":
                raise UsageError(f"{outcome.path} is refused: {outcome.message}")
            if UNKNOWN_DEVICE in outcome.devices and outcome.rows:
                raise UsageError(f"nothing names the device of {outcome.path}; give --device")
            for remark in (*outcome.problems[:5], *outcome.warnings):
                warn(f"{outcome.path}: {remark}")
        name = f"{paths[0]} and {counted(len(paths) - 1, 'more file')}" if paths[1:] else str(paths[0])
        with published(scratch) as (database, _):
            query = f"SELECT * REPLACE (? AS run_id) FROM ({points_sql(watched_sql())})"
            points: pa.Table = database.sql(
                query, params=[f"{scratch.paths.name_of(Path(name))} (not stored)"]
            ).to_arrow_table()
    if not points.num_rows:
        raise UsageError(f"there is no result to judge in {name}")
    return points


def points_of_branch(database: DuckDBPyConnection, branch: str) -> pa.Table:
    sources = database.execute("SELECT branch, list(source) FROM other_branches GROUP BY ALL ORDER BY ALL").fetchall()
    if branch not in dict(sources):
        known = (
            f"besides the main ones it has {', '.join(name for name, _ in sources[:20])}"
            if sources
            else "it has no others than main"
        )
        raise UsageError(f"the lab has no results of the branch {branch!r}; {known}")
    watched = f"FROM ({watched_sql()}) WHERE list_contains($sources, source) AND other_branch = {literal(branch)}"
    query = f"""SELECT p.* REPLACE (concat(coalesce(s.path, p.run_id), ' (', $branch, ')') AS run_id)
        FROM ({points_sql(watched)}) AS p LEFT JOIN sources AS s ON s.source_id = p.run_id"""
    return database.sql(query, params={"sources": dict(sources)[branch], "branch": branch}).to_arrow_table()


def try_out(lab: Lab, database: DuckDBPyConnection, candidates: pa.Table, device: str | None) -> Verdict:
    """What already fails on main counts as accepted, so a branch fails only for what it makes worse."""
    on_main = acceptances_of(database, findings(database, only_failing=True), "it is so on main")
    excused = ACCEPTED.from_rows(row for one in on_main for row in accepted_rows(one))
    database.register("candidates", candidates)
    database.execute(f"CREATE TEMP TABLE {ACCEPTED.name} AS FROM {ACCEPTED.name}")
    insert_rows(database, f"temp.{ACCEPTED.name}", excused)
    database.execute(
        f"""CREATE TEMP TABLE series_points AS {shipped_sql("regressions/assets/trial_points")};
        CREATE TEMP TABLE series_verdicts AS {shipped_sql("regressions/marts/series_verdicts")};
        CREATE TEMP TABLE regression_runs AS
            FROM ({shipped_sql("regressions/marts/regression_runs")}) WHERE run_id IN (SELECT run_id FROM candidates);
        CREATE TEMP TABLE changes AS FROM changes LIMIT 0"""
    )
    return judge(lab, database, device, _CHECKS)
