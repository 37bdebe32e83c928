"""The *candidates* of a trial: the points of some files, a branch or drafts, each with its labels."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
from duckdb import DuckDBPyConnection

from hwassets.base.errors import UsageError
from hwassets.base.sql_text import among, literal
from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.ingest import ingest
from hwassets.lab.intake.renaming import copy_renames
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Assertions
from hwassets.lab.warehouse.publish import published
from hwassets.output.printing import counted, listed
from hwassets.regressions.state.reach import filled_sql, watched_sql
from hwassets.regressions.state.recent_points import points_sql


@contextmanager
def scratch_lab(lab: Lab) -> Iterator[Lab]:
    """Lends an empty lab that reads files as this one does, and is then thrown away."""
    with tempfile.TemporaryDirectory(prefix="hwassets-") as folder:
        scratch = Lab(folder, lab.catalog).create()
        scratch.is_scratch = True
        if lab.paths.settings.exists():
            shutil.copyfile(lab.paths.settings, scratch.paths.settings)
        copy_renames(lab, scratch)
        ingest(scratch, _lookup_files(lab))
        yield scratch


def points_of_files(lab: Lab, paths: Sequence[Path], asserted: Assertions, warn: Callable[[str], None]) -> pa.Table:
    """Reads the files in a lab of their own, as one run."""
    if missing := [path for path in paths if not path.exists()]:
        raise UsageError(f"{missing[0]} does not exist")
    with scratch_lab(lab) as scratch:
        for outcome in ingest(scratch, Finder(lab).find(paths), asserted):
            if outcome.status == "refused":
                raise UsageError(f"{outcome.path} is refused: {outcome.message}")
            if UNKNOWN_DEVICE in outcome.devices and outcome.rows:
                raise UsageError(f"nothing names the device of {outcome.path}; give --device")
            problems = [listed(list(map(str, outcome.problems)), 5, "; ")] if outcome.problems else []
            for remark in (*problems, *outcome.warnings):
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
    sources = lab.state().sources_where(lambda traits: traits.is_live and tables.intersection(traits.tables))
    return [Candidate(lab.store.path(copy), source.added.path) for source in sources if (copy := source.reading.copy)]


def points_of_branch(database: DuckDBPyConnection, branch: str) -> pa.Table:
    sources = database.execute("SELECT branch, list(source) FROM other_branches GROUP BY ALL ORDER BY ALL").fetchall()
    if branch not in dict(sources):
        known = (
            f"besides the main ones it has {listed([name for name, _ in sources], 20)}"
            if sources
            else "it has no others than main"
        )
        raise UsageError(f"the lab has no results of the branch {branch!r}; {known}")
    theirs = f"{among('source', dict(sources)[branch])} AND other_branch = {literal(branch)}"
    return _stored_points(database, f"FROM ({watched_sql()}) WHERE {theirs}", branch)


def points_of_drafts(database: DuckDBPyConnection, device: str | None) -> pa.Table | None:
    drafts = filled_sql("trial/drafts")
    sources = {source for source, own, _ in database.execute(drafts).fetchall() if device in (None, own)}
    watched = f"FROM ({watched_sql()}) SEMI JOIN ({drafts}) USING (source, device, moment_key)"
    return _stored_points(database, f"{watched} WHERE {among('source', sources)}", "draft") if sources else None


def _stored_points(database: DuckDBPyConnection, watched: str, remark: str) -> pa.Table:
    query = f"""SELECT p.* REPLACE (concat(coalesce(s.path, p.run_id), ' (', ?, ')') AS run_id)
        FROM ({_with_labels(watched)}) AS p LEFT JOIN sources AS s ON s.source_id = p.run_id"""
    return database.sql(query, params=[remark]).to_arrow_table()


def _with_labels(watched: str) -> str:
    labels = f"SELECT source, moment_key, any_value(labels) AS labels FROM ({watched}) GROUP BY ALL"
    return f"FROM ({points_sql(watched)}) JOIN ({labels}) USING (source, moment_key)"
