"""Lets a finding keep its id when later runs move its start.

The marts derive an id from where a finding starts. If one id goes in a publish and another comes for the same series,
they are one finding, and it keeps the id that it had. Only the earlier publishes can tell that, so
store/finding_ids.json remembers them. Without that file, each finding has its derived id.
"""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import msgspec
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from hwassets.base.files import write_whole
from hwassets.base.keys import fingerprint
from hwassets.base.sql_text import among
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.loading import replace_rows
from hwassets.regressions.state.reach import filled_sql
from hwassets.regressions.state.tables import FINDING_IDS

_COLUMNS = "derived_id, domain, device, metric, origin, config, subject, worse_by, last_good_at"


class _Finding(msgspec.Struct, frozen=True, array_like=True):
    """A row of sql/regressions/assets/worse_findings.sql."""

    change_id: str
    device: str
    kind_of_series: str
    some_series: list[tuple[str, str]]
    last_good_at: datetime
    seen_until: datetime


_ById = dict[str, _Finding]
"""By their derived ids."""


def keep_ids(database: DuckDBPyConnection, state: State, paths: LabPaths) -> None:
    """Puts the ids that the findings had in place of their derived ones."""
    path = paths.store / "finding_ids.json"
    earlier, members = _remembered(path), f"SELECT {_COLUMNS} FROM changes WHERE worse_by > 0"
    if database.execute("FROM regression_runs WHERE fails LIMIT 1").fetchall():
        members += f" UNION ALL SELECT {_COLUMNS} FROM ({filled_sql('assets/suspects')})"
    elif not (earlier or database.execute(f"{members} LIMIT 1").fetchall()):
        return
    rows = database.execute(filled_sql("assets/worse_findings", members=members)).fetchall()
    found: _ById = {row[0]: msgspec.convert(row, _Finding) for row in rows}

    ids = {derived: earlier[derived].change_id for derived in found.keys() & earlier}
    gone = [finding for derived, finding in earlier.items() if derived not in found]
    new = {derived: finding for derived, finding in found.items() if derived not in earlier}
    if gone and new:
        ids |= _inherited(gone, new, _series_of(database, members, new), state)
    for derived in found.keys() - ids:
        # The finding that first started here may have moved, and taken this id along.
        ids[derived] = fingerprint(derived, ids)[: len(derived)] if derived in ids.values() else derived

    kept = ({"derived_id": derived, "change_id": own} for derived, own in sorted(ids.items()) if derived != own)
    replace_rows(database, FINDING_IDS, kept)
    own_id = f"coalesce((SELECT change_id FROM {FINDING_IDS.name} AS k WHERE k.derived_id = c.derived_id), derived_id)"
    database.execute(f"UPDATE changes AS c SET change_id = {own_id} WHERE change_id <> {own_id}")
    remembered = {derived: replace(finding, change_id=ids[derived]) for derived, finding in found.items()}
    if remembered != earlier:
        with suppress(OSError):  # a user who may only read the lab publishes a private copy
            write_whole(path, msgspec.json.encode(remembered))


def _remembered(path: Path) -> _ById:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_ById)
    except (OSError, ValueError):
        return {}


def _series_of(database: DuckDBPyConnection, members: str, findings: _ById) -> dict[str, set[tuple[str, str]]]:
    theirs = among("derived_id", findings)
    query = f"SELECT derived_id, list((config, subject)) FROM ({members}) WHERE {theirs} GROUP BY derived_id"
    return {derived: set(series) for derived, series in database.execute(query).fetchall()}


def _inherited(
    gone: list[_Finding], new: _ById, series: dict[str, set[tuple[str, str]]], state: State
) -> dict[str, str]:
    """Gives each id that has gone to the new finding with most of its series, or else the nearest start."""
    ids: dict[str, str] = {}
    for old in gone:
        track = state.renames.today("device", old.device), old.kind_of_series
        own = {(config, state.renames.today("subject", subject)) for config, subject in old.some_series}
        heirs = [
            (-len(own & series[derived]), abs(finding.last_good_at - old.last_good_at), derived)
            for derived, finding in new.items()
            if (finding.device, finding.kind_of_series) == track
            and finding.last_good_at <= old.seen_until
            and own & series[derived]
            and derived not in ids
        ]
        if heirs:
            ids[min(heirs)[-1]] = old.change_id
    return ids
