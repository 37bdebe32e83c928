"""Judges files or a branch as if they were the next run after main's latest, or after a base commit. Stores nothing.

The marts' own SQL runs again into temporary tables. Those hide the real ones, so the checks and findings need no other.
"""

from dataclasses import replace

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.sql_text import among
from hwassets.lab.lab import Lab
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.regressions.acceptance import acceptances_of
from hwassets.regressions.bases import Base, merge_base, named_base
from hwassets.regressions.candidates import points_of_drafts
from hwassets.regressions.check_outcome import Verdict, judge
from hwassets.regressions.findings import findings
from hwassets.regressions.sentences import short_commit
from hwassets.regressions.state.reach import filled_sql, main_sql
from hwassets.regressions.state.recent_points import NEEDED, points_sql
from hwassets.regressions.state.tables import ACCEPTED
from hwassets.regressions.state.terms import accepted_rows

_CHECKS = ("no_run_regressed", "runs_are_complete")
_NO_BASE = (
    "The base is main's latest run. For an older one give --against COMMIT, or --label commit=HASH with a clone in "
    "regressions.repositories."
)


def try_out(
    lab: Lab, database: DuckDBPyConnection, candidates: pa.Table, against: str | None, device: str | None
) -> Verdict:
    """`against` is a commit; None stands for main. What fails at the base already does not fail the candidates."""
    latest = database.from_arrow(candidates).aggregate("""max_by(labels['commit'], "at")""", "device")
    commits = {commit for (commit,) in latest.fetchall() if commit}
    base = named_base(lab, database, against) if against else merge_base(lab, commits)
    return _try_at(lab, database, candidates, base, device)


def with_drafts(lab: Lab, database: DuckDBPyConnection, verdict: Verdict, device: str | None) -> Verdict:
    """Adds what fails the latest runs that are drafts. So a draft can fail `check`, and can clear nothing."""
    if (candidates := points_of_drafts(database, device)) is None:
        return verdict
    tried = _try_at(lab, database, candidates, None, device)
    failed = {check.name: result for check, result in tried.results.items() if check.is_error and result.finding}
    return replace(
        verdict,
        results={
            check: result if result.finding else failed.get(check.name, result)
            for check, result in verdict.results.items()
        },
        findings=verdict.findings + [replace(finding, change_id="") for finding in tried.findings],
    )


def _try_at(
    lab: Lab, database: DuckDBPyConnection, candidates: pa.Table, base: Base | None, device: str | None
) -> Verdict:
    database.register("candidates", candidates)
    database.execute(f"CREATE TEMP TABLE {ACCEPTED.name} AS FROM {ACCEPTED.name}")
    if base:
        _go_back_to(database, base)
        remarks = [_stand_in_for(database, base)]
        _judge_points(database)
    else:
        own = "device IN (SELECT device FROM candidates)"
        database.execute(f"CREATE TEMP TABLE series_points AS FROM publishing.series_points WHERE {own}")
        remarks = [_NO_BASE] if database.execute("FROM run_places WHERE commit IS NOT NULL LIMIT 1").fetchall() else []

    at_base = acceptances_of(database, findings(database, only_failing=True), "it is so at the base")
    excused = ACCEPTED.from_rows(row for acceptance in at_base for row in accepted_rows(acceptance))
    insert_rows(database, f"temp.{ACCEPTED.name}", excused)
    database.execute(
        f"""INSERT INTO temp.series_points BY NAME {filled_sql("trial/next_points")};
        CREATE TEMP TABLE run_places AS FROM run_places UNION ALL BY NAME
            SELECT source, device, 0 AS moment_key, max_by(labels, "at") AS labels FROM candidates GROUP BY ALL"""
    )
    _judge_points(database)
    database.execute("DELETE FROM temp.regression_runs WHERE run_id NOT IN (SELECT run_id FROM candidates)")
    verdict = judge(lab, database, device, _CHECKS)
    return replace(verdict, remarks=remarks + verdict.remarks)


def _go_back_to(database: DuckDBPyConnection, base: Base) -> None:
    """Hides all of history after the base."""
    commits = among('"commit"', base.own_names + base.earlier_names)
    database.execute(f"CREATE TEMP TABLE base_runs AS {filled_sql('trial/base_runs', condition=commits)}")
    points = "FROM publishing.series_points"
    if database.execute(filled_sql("trial/lacks_points", needed=NEEDED)).fetchall():
        devices = {device for (device,) in database.execute("SELECT DISTINCT device FROM candidates").fetchall()}
        results = main_sql(among("device", devices))
        points = points_sql(filled_sql("trial/base_results", results=results, needed=NEEDED))
    database.execute(f"CREATE TEMP TABLE series_points AS {filled_sql('trial/base_points', points=points)}")
    database.execute(filled_sql("trial/base_moves"))


def _stand_in_for(database: DuckDBPyConnection, base: Base) -> str:
    """Returns a remark on the base. If that has no results, it may lie on either side of a step, which is excused."""
    name = short_commit(base.commit)
    [(nearest,)] = database.execute(filled_sql("trial/nearest_commit")).fetchall()
    if nearest in base.own_names:
        return f"The base is {name}."
    if not nearest:
        return f"The base is {name}, and this device has no results of it or of an earlier commit."
    remark = f"The base is {name}. It has no results, so those of {short_commit(nearest)} stand for it."
    [(n_unsure,)] = database.execute(f"INSERT INTO temp.{ACCEPTED.name} BY NAME FROM next_steps").fetchall()
    if n_unsure:
        remark += f" {n_unsure:,} series got worse somewhere around the base, and are judged against their worse level."
    return remark


def _judge_points(database: DuckDBPyConnection) -> None:
    for mart in ("series_verdicts", "left_out_series", "regression_runs"):
        database.execute(f"CREATE OR REPLACE TEMP TABLE {mart} AS {filled_sql(f'marts/{mart}')}")
    database.execute("CREATE OR REPLACE TEMP TABLE changes AS FROM changes LIMIT 0")
