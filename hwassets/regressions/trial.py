"""Judges files or a branch as if they were the next run after main's latest, or after a base commit. Stores nothing.

The marts' own SQL runs again into temporary tables. Those hide the real ones, so the checks and findings need no other.
"""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.base.sql_text import among, literal
from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.intake.inbox import Candidate, Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.intake.renaming import copy_renames
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.loading import insert_rows
from hwassets.lab.warehouse.publish import published
from hwassets.output.printing import counted
from hwassets.regressions.acceptance import acceptances_of
from hwassets.regressions.bases import Base, merge_base, named_base
from hwassets.regressions.check_outcome import Verdict, judge
from hwassets.regressions.findings import findings
from hwassets.regressions.sentences import short_commit
from hwassets.regressions.state.reach import filled_sql, main_sql, watched_sql
from hwassets.regressions.state.recent_points import NEEDED, points_sql
from hwassets.regressions.state.tables import ACCEPTED
from hwassets.regressions.state.terms import accepted_rows

_CHECKS = ("no_run_regressed", "runs_are_complete")
_NO_BASE = (
    "The base is main's latest run. For an older one give --against COMMIT, or --label commit=HASH with a clone in "
    "regressions.repositories."
)
_LACKS_POINTS = f"""SELECT 1 FROM publishing.series_points
    JOIN (SELECT device, max(place) AS cut FROM base_runs GROUP BY device) USING (device)
    GROUP BY series_key HAVING count(*) >= {NEEDED} AND count_if("at" <= cut) < {NEEDED} LIMIT 1"""
"""Finds a series whose recent points do not reach far enough back from the base."""
_EXCUSE_NEXT_STEPS = f"""INSERT INTO temp.{ACCEPTED.name} BY NAME
    SELECT domain, device, config, subject, metric, origin, level_before, level_after, 'infinity'::TIMESTAMP AS until
    FROM next_steps"""
_NEAREST = """SELECT max_by(commit, place) FROM base_runs SEMI JOIN (
    FROM temp.series_points SEMI JOIN candidates USING (series_key)) USING (device, moment_key)"""
_LATEST_DRAFTS = """SELECT source, device, moment_key FROM run_places
    QUALIFY dense_rank() OVER (PARTITION BY device ORDER BY last_at DESC) = 1 AND role = 'draft'"""


def points_of_files(lab: Lab, paths: Sequence[Path], asserted: Assertions, warn: Callable[[str], None]) -> pa.Table:
    """Reads the files in a lab of their own, as one run."""
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")
    with tempfile.TemporaryDirectory(prefix="hwassets-") as folder:
        scratch = Lab(folder, lab.catalog).create()
        scratch.is_scratch = True
        if lab.paths.settings.exists():
            shutil.copyfile(lab.paths.settings, scratch.paths.settings)
        copy_renames(lab, scratch)
        ingest(scratch, _lookup_files(lab))
        for outcome in ingest(scratch, Finder(lab).find(paths), asserted):
            if outcome.status == "refused":
                raise UsageError(f"{outcome.path} is refused: {outcome.message}")
            if UNKNOWN_DEVICE in outcome.devices and outcome.rows:
                raise UsageError(f"nothing names the device of {outcome.path}; give --device")
            for remark in (*outcome.problems[:5], *outcome.warnings):
                warn(f"{outcome.path}: {remark}")
        name = f"{paths[0]} and {counted(len(paths) - 1, 'more file')}" if paths[1:] else str(paths[0])
        with published(scratch) as (database, _):
            query = f"SELECT * REPLACE (? AS run_id) FROM ({_with_labels(watched_sql())})"
            points: pa.Table = database.sql(
                query, params=[f"{scratch.paths.name_of(Path(name))} (not stored)"]
            ).to_arrow_table()
    if not points.num_rows:
        raise UsageError(f"there is no result to judge in {name}")
    return points


def _lookup_files(lab: Lab) -> list[Candidate]:
    """Returns the lab's sources that complete the rows of others, as a list of units does."""
    tables = {table.name for table in lab.catalog.tables if table.is_lookup}
    return [
        Candidate(lab.store.path(source.reading.copy), source.added.path)
        for source in lab.state().live_sources()
        if source.reading.copy and any(file.table in tables for file in source.reading.tables)
    ]


def points_of_branch(database: DuckDBPyConnection, branch: str) -> pa.Table:
    sources = database.execute("SELECT branch, list(source) FROM other_branches GROUP BY ALL ORDER BY ALL").fetchall()
    if branch not in dict(sources):
        known = (
            f"besides the main ones it has {', '.join(name for name, _ in sources[:20])}"
            if sources
            else "it has no others than main"
        )
        raise UsageError(f"the lab has no results of the branch {branch!r}; {known}")
    theirs = f"{among('source', dict(sources)[branch])} AND other_branch = {literal(branch)}"
    return _stored_points(database, f"FROM ({watched_sql()}) WHERE {theirs}", branch)


def with_drafts(lab: Lab, database: DuckDBPyConnection, verdict: Verdict, device: str | None) -> Verdict:
    """Adds what fails a device's latest run, if that is a draft. A draft can so fail `check`, and can clear nothing."""
    sources = {source for source, own, _ in database.execute(_LATEST_DRAFTS).fetchall() if device in (None, own)}
    if not sources:
        return verdict
    watched = f"FROM ({watched_sql()}) SEMI JOIN ({_LATEST_DRAFTS}) USING (source, device, moment_key)"
    points = _stored_points(database, f"{watched} WHERE {among('source', sources)}", "draft")
    tried = _try_at(lab, database, points, None, device)
    failed = {check.name: result for check, result in tried.results.items() if check.is_error and result.finding}
    return replace(
        verdict,
        results={
            check: result if result.finding else failed.get(check.name, result)
            for check, result in verdict.results.items()
        },
        findings=verdict.findings + [replace(finding, change_id="") for finding in tried.findings],
    )


def _stored_points(database: DuckDBPyConnection, watched: str, remark: str) -> pa.Table:
    query = f"""SELECT p.* REPLACE (concat(coalesce(s.path, p.run_id), ' (', ?, ')') AS run_id)
        FROM ({_with_labels(watched)}) AS p LEFT JOIN sources AS s ON s.source_id = p.run_id"""
    return database.sql(query, params=[remark]).to_arrow_table()


def _with_labels(watched: str) -> str:
    labels = f"SELECT source, moment_key, any_value(labels) AS labels FROM ({watched}) GROUP BY ALL"
    return f"FROM ({points_sql(watched)}) JOIN ({labels}) USING (source, moment_key)"


def try_out(
    lab: Lab, database: DuckDBPyConnection, candidates: pa.Table, against: str | None, device: str | None
) -> Verdict:
    """`against` is a commit; None stands for main. What fails at the base already does not fail the candidates."""
    latest = database.from_arrow(candidates).aggregate("""max_by(labels['commit'], "at")""", "device")
    commits = {commit for (commit,) in latest.fetchall() if commit}
    base = named_base(lab, database, against) if against else merge_base(lab, commits)
    return _try_at(lab, database, candidates, base, device)


def _try_at(
    lab: Lab, database: DuckDBPyConnection, candidates: pa.Table, base: Base | None, device: str | None
) -> Verdict:
    database.register("candidates", candidates)
    database.execute(f"CREATE TEMP TABLE {ACCEPTED.name} AS FROM {ACCEPTED.name}")
    if base:
        remarks = _go_back_to(database, base)
    else:
        own = "device IN (SELECT device FROM candidates)"
        database.execute(f"CREATE TEMP TABLE series_points AS FROM publishing.series_points WHERE {own}")
        remarks = [_NO_BASE] if database.execute("FROM run_places WHERE commit IS NOT NULL LIMIT 1").fetchall() else []

    at_base = acceptances_of(database, findings(database, only_failing=True), "it is so at the base")
    excused = ACCEPTED.from_rows(row for acceptance in at_base for row in accepted_rows(acceptance))
    insert_rows(database, f"temp.{ACCEPTED.name}", excused)
    database.execute(
        f"""INSERT INTO temp.series_points BY NAME {filled_sql("assets/trial_points")};
        CREATE TEMP TABLE run_places AS FROM run_places UNION ALL BY NAME
            SELECT source, device, 0 AS moment_key, max_by(labels, "at") AS labels FROM candidates GROUP BY ALL"""
    )
    _judge_points(database)
    database.execute("DELETE FROM temp.regression_runs WHERE run_id NOT IN (SELECT run_id FROM candidates)")
    verdict = judge(lab, database, device, _CHECKS)
    return replace(verdict, remarks=remarks + verdict.remarks)


def _go_back_to(database: DuckDBPyConnection, base: Base) -> list[str]:
    """Hides all of history after the base. Returns remarks on what is left of it."""
    database.execute(
        """CREATE TEMP TABLE base_runs AS
        SELECT device, moment_key, commit, coalesce(placed_at, last_at) AS place FROM run_places
        WHERE role IN ('in order', 'fills a gap') AND device IN (SELECT device FROM candidates) AND commit IN ?""",
        [base.own_names + base.earlier_names],
    )
    points = "FROM publishing.series_points"
    if database.execute(_LACKS_POINTS).fetchall():
        devices = {device for (device,) in database.execute("SELECT DISTINCT device FROM candidates").fetchall()}
        points = points_sql(
            filled_sql("assets/base_results", results=main_sql(among("device", devices)), needed=NEEDED)
        )
    database.execute(
        f"""CREATE TEMP TABLE series_points AS {filled_sql("assets/base_points", points=points)};
        CREATE TEMP TABLE cuts AS SELECT series_key, max("at") AS cut FROM temp.series_points GROUP BY ALL;
        CREATE TEMP TABLE next_steps AS SELECT m.* FROM series_moves AS m JOIN cuts USING (series_key)
            WHERE kind = 'step' AND last_good_at = cut AND level_after > level_before;
        CREATE TEMP TABLE series_moves AS
            SELECT m.* FROM series_moves AS m JOIN cuts USING (series_key) WHERE first_at <= cut"""
    )
    name, remarks = short_commit(base.commit), []
    [(nearest,)] = database.execute(_NEAREST).fetchall()
    if nearest in base.own_names:
        remarks.append(f"The base is {name}.")
    elif nearest:
        remarks.append(f"The base is {name}. It has no results, so those of {short_commit(nearest)} stand for it.")
        if n_unsure := database.execute(_EXCUSE_NEXT_STEPS).fetchall()[0][0]:
            remarks.append(
                f"{n_unsure:,} series got worse somewhere around the base. Until {name} is measured, they are judged "
                "against their worse level."
            )
    else:
        remarks.append(f"The base is {name}, and this device has no results of it or of an earlier commit.")
    _judge_points(database)
    return remarks


def _judge_points(database: DuckDBPyConnection) -> None:
    for mart in ("series_verdicts", "left_out_series", "regression_runs"):
        database.execute(f"CREATE OR REPLACE TEMP TABLE {mart} AS {filled_sql(f'marts/{mart}')}")
    database.execute("CREATE OR REPLACE TEMP TABLE changes AS FROM changes LIMIT 0")
