"""Renames a device or a subject. That only adds to the manifest: the rows get their names when they are loaded."""

from dataclasses import dataclass

import pyarrow as pa
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from hwassets.base.errors import BadRecord, UsageError
from hwassets.base.near_names import choices
from hwassets.base.sql_text import identifier
from hwassets.base.tables import UNKNOWN_DEVICE
from hwassets.base.values import to_name
from hwassets.lab.catalog.tables import stored_tables
from hwassets.lab.intake.corrections import retract
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.storage.entries import Materialized, Rename, now
from hwassets.lab.storage.renames import is_with_parameters, name_after, without_parameters
from hwassets.lab.warehouse.publish import published

Holders = dict[str, set[str]]
"""For each name, the ids of the sources and builds whose rows have it."""

_OWNERS = ("materialization_id", "source_id")
_SUBJECTS_SQL = """
    SELECT DISTINCT subject, domain, coalesce(materialization_id, source_id)
    FROM measurements WHERE starts_with(subject, ?)"""
_MERGED_SQL = """
    SELECT min({kind}), max({kind}), run_id
    FROM measurements JOIN new_names ON {kind} = name
    GROUP BY domain, config, {other}, metric, origin, run_id, new_name
    HAVING min({kind}) <> max({kind})
    ORDER BY ALL LIMIT 1"""


@dataclass(frozen=True)
class Renamed:
    names: dict[str, str]
    """Each name that changed, with its new one."""
    dropped: list[Materialized]
    """What had been derived under the name before."""


def rename(lab: Lab, kind: str, old: str, new: str) -> Renamed:
    """`kind` is device or subject. Does not publish the result."""
    asked = _checked_request(lab, kind, old, new)
    known = list(lab.state().renames.stored)
    searched = lab.state().head  # the warehouse will show at least these transactions
    with published(lab) as (database, _):
        holders = holders_of(lab, database, asked)
        _require_renamable(lab, database, asked, holders)
        _refuse_merges(database, asked)
    with lab.transaction() as transaction:
        renames = transaction.state.renames
        if renames.stored != known:
            raise UsageError("something else was renamed meanwhile; run this again")
        for name in (name for name in (asked.old, *holders) if renames.would_reuse(asked, name)):
            taken = name_after(asked, name)
            raise UsageError(
                f"{taken!r} is a former name of {renames.today(kind, taken)!r}, and still stands for it; "
                f"choose another, or free it with `hwassets rename {kind} --undo`"
            )
        if kind == "subject":
            asked = replace(asked, holders=sorted(set().union(*holders.values())), searched=searched)
        return Renamed({name: name_after(asked, name) for name in sorted(holders)}, add_rename(transaction, asked))


def undo(lab: Lab, kind: str, old: str) -> Renamed:
    """Gives the results that came as `old` that name again. Does not publish."""
    with lab.transaction() as transaction:
        state = transaction.state
        former = sorted({one.old for one in state.renames.of_kind(kind)})
        if old not in former:
            raise UsageError(f"no {kind} was renamed from {old!r}; {choices(old, former) or 'the lab has none'}")
        today = state.renames.today(kind, old)
        return Renamed({}, add_rename(transaction, Rename(kind, old, today, now(), undoes=True)))


def add_rename(transaction: Transaction, rename: Rename) -> list[Materialized]:
    """Adds the rename, and returns the builds that it made wrong and dropped."""
    state = transaction.state
    loser = rename.new if rename.undoes else rename.old
    builds = state.materializations.values() if rename.kind == "device" else ()
    own = [built for built in builds if built.partition.device == loser]
    transaction.rename(rename)
    derived = own + state.built_on({built.materialization_id for built in own})
    distinct = {built.materialization_id: built for built in derived if not built.accumulates}
    return retract(transaction, list(distinct.values()))


def copy_renames(lab: Lab, scratch: Lab) -> None:
    """Makes a new lab give its files the names that they would get in this one."""
    with scratch.transaction() as transaction:
        for one in lab.state().renames.standing:
            transaction.rename(replace(one, holders=[], searched=0))


def holders_of(lab: Lab, database: DuckDBPyConnection, rename: Rename) -> Holders:
    """Finds the names in the warehouse's tables that the rename would change."""
    found: Holders = {}
    query = f"SELECT name, list(DISTINCT owner) FROM ({_names_sql(lab, rename.kind)}) WHERE starts_with(name, ?)"
    for name, owners in database.execute(f"{query} GROUP BY name", [rename.old]).fetchall():
        if name_after(rename, name) != name:
            found[name] = set(filter(None, owners))
    return found


def _names_sql(lab: Lab, kind: str) -> str:
    """Returns the query for each `name` that can be renamed, with the source or build that is its `owner`."""
    selects = ["SELECT device AS name, source_id AS owner FROM sources"] if kind == "device" else []
    for table in (*stored_tables(lab.catalog), *lab.undeclared_tables()):
        owner = f"coalesce({', '.join([*(name for name in _OWNERS if name in table.names), 'NULL'])})"
        for column in table.subject_columns if kind == "subject" else {"device"}.intersection(table.names):
            selects.append(f"SELECT {identifier(column)} AS name, {owner} AS owner FROM {identifier(table.name)}")
    return " UNION ALL ".join(selects)


def _checked_request(lab: Lab, kind: str, old: str, new: str) -> Rename:
    try:
        old, new = to_name(old, "the old name"), to_name(new.strip(), "the new name")
    except BadRecord as error:
        raise UsageError(str(error)) from error
    if old == new:
        raise UsageError("the new name is the same as the old one")
    if (today := lab.state().renames.today(kind, old)) != old:
        raise UsageError(f"the {kind} {old!r} is already called {today!r}")
    if kind == "device" and UNKNOWN_DEVICE in (old, new):
        raise UsageError(f"{UNKNOWN_DEVICE!r} stands for no device; `hwassets relabel X --device D` gives a file one")
    if kind == "device" and old in lab.settings().devices:
        raise UsageError(
            f"{lab.paths.settings} has settings for the device {old!r}, which would no longer apply; "
            f"move them to {new!r} there, and run this again"
        )
    return Rename(kind, old, new, now())


def _require_renamable(lab: Lab, database: DuckDBPyConnection, rename: Rename, holders: Holders) -> None:
    kind, old = rename.kind, rename.old
    fixed = _made_up_subjects(database, rename, holders) if kind == "subject" else {}
    if holders and not fixed:
        return
    listing = f"SELECT DISTINCT name FROM ({_names_sql(lab, kind)}) WHERE name IS NOT NULL ORDER BY name"
    names = [name for (name,) in database.execute(listing).fetchall()]
    if not fixed:
        names = sorted({*names, *map(without_parameters, names)})
        raise UsageError(f"no result has the {kind} {old!r}; {choices(old, names) or 'the lab has none'}")
    if whole := [name for name in names if is_with_parameters(old, name)]:
        raise UsageError(f"{old!r} cannot be renamed alone; rename {whole[-1]!r}, and its other subjects follow")
    subject, domain = min(fixed.items())
    raise UsageError(
        f"{subject!r} cannot be renamed: the domain {domain} does not store it, but makes it from what was "
        "measured, such as the name of a model's or a matrix's file"
    )


def _made_up_subjects(database: DuckDBPyConnection, rename: Rename, holders: Holders) -> dict[str, str]:
    """Returns the subjects that the rename means but cannot reach, since no column holds them, with their domains."""
    owners = set().union(*holders.values())
    found = database.execute(_SUBJECTS_SQL, [rename.old]).fetchall()
    return {name: domain for name, domain, owner in found if owner not in owners and name_after(rename, name) != name}


def _refuse_merges(database: DuckDBPyConnection, rename: Rename) -> None:
    """Two names that one run has measured side by side are two things."""
    kind, other = rename.kind, "subject" if rename.kind == "device" else "device"
    query = f"SELECT DISTINCT {kind} FROM measurements WHERE starts_with({kind}, ?) OR starts_with({kind}, ?)"
    names = [name for (name,) in database.execute(query, [rename.old, rename.new]).fetchall()]
    new_names = [name_after(rename, name) for name in names]
    if len(set(new_names)) == len(names):
        return
    database.register("new_names", pa.table({"name": names, "new_name": new_names}))
    for one, another, run in database.execute(_MERGED_SQL.format(kind=kind, other=other)).fetchall():
        raise UsageError(f"the run {run} measured both {one!r} and {another!r}, so this would merge two series")
