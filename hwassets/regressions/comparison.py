"""Sets two devices, runs, branches or label values side by side."""

from pathlib import Path
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from hwassets.base.errors import HwassetsError, UsageError
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.sql_files import shipped_sql
from hwassets.output.printing import listed
from hwassets.regressions.order import starting_alike

NOISE = {"noise_in_jumps": 3.3, "least_noise": 1e-3}
"""A pair's noise is so many of its series' usual jumps from run to run, plus its rounding and a floor."""


class Side(NamedTuple):
    """What a user has named. One of the fields after `value` is set."""

    value: str
    """That of the label `key`."""
    device: str | None = None
    run: str | None = None
    source: str | None = None
    key: str | None = None
    main: str | None = None


def compare(database: DuckDBPyConnection, paths: LabPaths, a: str, b: str) -> None:
    """Leaves the pairs in the temporary table `pairs`. Raises HwassetsError if there is none."""
    pair_up(database, side_called(database, paths, a), side_called(database, paths, b))
    if not database.execute("FROM pairs WHERE b_better_by IS NOT NULL LIMIT 1").fetchall():
        raise HwassetsError(f"{a} and {b} have no subject and metric in common")


def pair_up(database: DuckDBPyConnection, a: Side, b: Side) -> None:
    sides = {f"{name}_{key}": value for name, side in (("a", a), ("b", b)) for key, value in side._asdict().items()}
    pairs = shipped_sql("regressions/compare/pairs").replace("$jumps", shipped_sql("regressions/compare/jumps"))
    database.execute(f"CREATE TEMP TABLE pairs AS {pairs}", sides | NOISE)


def noises(database: DuckDBPyConnection) -> dict[tuple[str, ...], tuple[str, float | None]]:
    """Says which way is better for each series, and how much it jumps. The keys are `Series.without_scope`."""
    jumps, query = (shipped_sql(f"regressions/compare/{name}") for name in ("jumps", "noises"))
    rows = database.execute(f"WITH compared_devices AS (SELECT device FROM devices), jumps AS ({jumps}) {query}")
    return {row[:-2]: row[-2:] for row in rows.fetchall()}


def side_called(database: DuckDBPyConnection, paths: LabPaths, text: str) -> Side:
    key, _, value = text.partition("=")
    fitting = database.execute(
        """
        SELECT 'device', device FROM devices WHERE device = $text OR ($key = 'device' AND device = $value)
        UNION SELECT if(run_id = source_id, 'source', 'run'), run_id FROM sources
            WHERE run_id = $text OR ($key = 'run' AND run_id = $value)
        UNION SELECT 'source', source_id FROM sources WHERE status <> 'superseded' AND (
            source_id = if($key = 'source', $value, $text) OR path = $file OR ends_with('/' || path, '/' || $text)
        )
        UNION SELECT 'run', materialization_id FROM materializations WHERE materialization_id = $text
        UNION SELECT 'key', $key FROM sources WHERE labels[$key] = $value
            AND NOT ($key = 'branch' AND $value IN (FROM main_branches))
        UNION SELECT 'main', branch FROM main_branches WHERE $key = 'branch' AND branch = $value
        ORDER BY ALL
        """,
        {"text": text, "key": key, "value": value, "file": paths.name_of(Path(text).absolute())},
    ).fetchall()
    if not fitting:  # a file may name its own runs and labels, which takes longer to find
        fitting = database.execute(
            """(SELECT 'run', run_id FROM measurements WHERE run_id = $run LIMIT 1)
            UNION (SELECT 'key', $key FROM measurements WHERE labels[$key] = $value LIMIT 1)""",
            {"run": value if key == "run" else text, "key": key, "value": value},
        ).fetchall()
    branches = "SELECT branch FROM main_branches UNION SELECT branch FROM other_branches"
    if not fitting and database.execute(f"FROM ({branches}) WHERE branch = ?", [text]).fetchall():
        return side_called(database, paths, f"branch={text}")
    if not fitting and key in ("commit", text) and (commit := _commit_called(database, value or text)):
        return Side(commit, key="commit")
    if not fitting:
        raise UsageError(
            f"{text!r} is no device, run, file, branch or KEY=VALUE of a label; `hwassets sql runs` lists them"
        )
    if len(fitting) > 1:
        choices = listed([f"{kind}={name}" for kind, name in fitting if kind != "key"], 20)
        raise UsageError(f"{text!r} fits several; name one of {choices}")
    return Side(value, **dict(fitting))


def _commit_called(database: DuckDBPyConnection, name: str) -> str | None:
    """The command line prints short hashes, and a suite or a CI job stores whole ones."""
    stored = database.execute("SELECT DISTINCT labels['commit'] AS name FROM measurements WHERE name IS NOT NULL")
    alike = starting_alike(name, sorted(commit for (commit,) in stored.fetchall()))
    if len(alike) > 1:
        raise UsageError(f"{name!r} fits several commits; name one of {listed(alike, 20)}")
    return next(iter(alike), None)
