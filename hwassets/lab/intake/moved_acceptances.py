"""When `relabel` gives results another device or origin, the acceptances of their series go with them.

A history may move file by file, so an acceptance holds in both places until the last file has left.
"""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from hwassets.base.sql_text import among
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Acceptance, AcceptedSeries, Assertions, Materialized
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.warehouse.publish import published

# An acceptance can also be about the best result of a scope.
_MOVING_SQL = """
    SELECT domain, device, config, name, origin, min(measured_at) FILTER (WHERE moves) AS since, bool_and(moves)
    FROM (
        SELECT *, unnest([subject, 'best ' || scope]) AS name, ({moves}) IS true AS moves
        FROM measurements WHERE {on_devices}
    )
    WHERE {accepted} GROUP BY ALL HAVING since IS NOT NULL"""


class Move(NamedTuple):
    since: datetime
    """The time of the first of the series' results that move."""
    is_whole: bool


Moves = Mapping[tuple[str, ...], Move]
"""By domain, device, config, subject and origin."""


def series_to_move(lab: Lab, targets: Sequence[Source | Materialized], correction: Assertions) -> Moves:
    """Finds the accepted series that have results in the sources. It may publish, so call it before a transaction."""
    sources = [target for target in targets if isinstance(target, Source)]
    devices = {device for source in sources for device in source.devices}
    acceptances = [one for one in lab.state().acceptances.values() if one.devices & devices]
    if not acceptances or not (correction.device or correction.origin):
        return {}
    query = _MOVING_SQL.format(
        moves=among("source_id", [source.source_id for source in sources]),
        on_devices=among("device", devices),
        accepted=among("name", {series.subject for one in acceptances for series in one.series}),
    )
    with published(lab) as (database, _):
        return {tuple(key): Move(since, is_whole) for *key, since, is_whole in database.execute(query).fetchall()}


def moved_acceptances(state: State, moves: Moves, correction: Assertions) -> Iterator[Acceptance]:
    """Yields the acceptances that the correction changes, as they are afterwards."""
    correction = replace(correction, device=state.renames.device(correction.device))
    for acceptance in state.acceptances.values():
        before = [replace(series, device=series.device or acceptance.device) for series in acceptance.series]
        after = dict.fromkeys(new for series in before for new in _moved(acceptance, series, moves, correction))
        if after.keys() != set(before):
            device = next(iter(after)).device or acceptance.device
            series = [replace(one, device=None) if one.device == device else one for one in after]
            yield replace(acceptance, device=device, series=series)


def _moved(acceptance: Acceptance, series: AcceptedSeries, moves: Moves, said: Assertions) -> list[AcceptedSeries]:
    move = moves.get((acceptance.domain, series.device or "", series.config, series.subject, series.origin))
    if move is None:
        return [series]
    there = replace(series, device=said.device or series.device, origin=said.origin or series.origin)
    if move.is_whole:
        return [there]
    # A file that came after the acceptance, and under the wrong device, says nothing of the right one's changes.
    return [series, there] if move.since <= acceptance.until else [series]
