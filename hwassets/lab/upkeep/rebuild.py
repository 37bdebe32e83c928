"""Checks the store against its hashes, and makes the warehouse from it again."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from hwassets.lab.extraction.outcomes import Outcome
from hwassets.lab.extraction.rereading import reread_damaged
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Forgotten, Materialized, Stored, stored_files
from hwassets.lab.storage.outdated import must_be_read_again
from hwassets.lab.storage.sources import Source
from hwassets.lab.warehouse.publish import republish_all


@dataclass(frozen=True)
class Rebuilt:
    reread: list[Outcome]
    dropped: list[Materialized]
    """Derived results whose files were damaged. `materialize` makes them again."""
    lost: list[Materialized]
    """Measurements whose files are damaged. They stay in the manifest, since a backup may have them."""


def rebuild(lab: Lab) -> Rebuilt:
    """Checks every stored file against its hash, mends what can be mended, and publishes from nothing."""
    lab.read_whole_manifest()
    is_intact = cache(lab.store.is_intact)  # it hashes the file
    outcomes = reread_damaged(lab, lambda: _damaged_sources(lab, is_intact))
    state = lab.state()
    broken = [
        built for built in state.live_materializations() if not all(map(lab.store.is_intact, stored_files(built)))
    ]
    dropped = [built for built in broken if not built.accumulates]
    with lab.transaction() as transaction:
        for built in dropped:
            transaction.add(Forgotten(target=built.materialization_id))
    republish_all(lab)
    return Rebuilt(outcomes, dropped, [built for built in broken if built.accumulates])


def _damaged_sources(lab: Lab, is_intact: Callable[[Stored], bool]) -> Iterator[Source]:
    state = lab.state()
    restored = [source for source, copy in state.lost_copies() if is_intact(copy)]
    yield from restored
    for source in state.standing_sources():
        is_due = must_be_read_again(source.traits, lab.catalog) or source.reading.host_faults
        if source not in restored and (is_due or not all(map(is_intact, stored_files(source.reading)))):
            yield source
