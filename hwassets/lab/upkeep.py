"""Rebuilds the warehouse from the store, and frees what nothing refers to."""

from dataclasses import dataclass

from hwassets.base.errors import HwassetsError
from hwassets.lab.entries import Entry, Forgotten, Materialized
from hwassets.lab.ingest import Outcome, reread
from hwassets.lab.lab import Lab, stored_files
from hwassets.lab.publish import prune, publish, republish_all
from hwassets.lab.reading import is_outdated
from hwassets.lab.store import AREAS, remove, size_of


@dataclass(frozen=True)
class Rebuilt:
    reread: list[Outcome]
    dropped: list[Materialized]
    """Derived results whose files were damaged. `materialize` makes them again."""


def rebuild(lab: Lab) -> Rebuilt:
    """Checks every stored file against its hash, mends what can be mended, and publishes from nothing."""
    state = lab.state()
    damaged = [
        source
        for source in state.standing_sources()
        if is_outdated(source, lab.catalog) or not all(map(lab.store.is_intact, stored_files(source.reading)))
    ]
    outcomes = reread(lab, damaged) if damaged else []
    broken = [
        built for built in state.live_materializations() if not all(map(lab.store.is_intact, stored_files(built)))
    ]
    if lost := [built for built in broken if built.accumulates]:
        raise HwassetsError(
            "the stored files of these measurements are damaged; restore store/ from a backup, or drop each with "
            "`hwassets forget ID`: " + ", ".join(f"{b.materialization_id} ({b.asset} [{b.cell}])" for b in lost)
        )
    with lab.commit() as transaction:
        for built in broken:
            transaction.add(Forgotten(target=built.materialization_id))
    republish_all(lab)
    return Rebuilt(outcomes, broken)


def collect_garbage(lab: Lab) -> tuple[int, int]:
    """Gives the number of files or folders that it removed, and their bytes."""
    publish(lab)
    count = freed = 0
    with lab.lock("publish"), lab.lock("commit"), lab.lock("seen"):
        state = lab.state()
        owners: list[Entry] = [*(s.reading for s in state.standing_sources()), *state.live_materializations()]
        needed = {lab.store.path(stored) for owner in owners for stored in stored_files(owner)}
        unused = [path for area in AREAS for path in (lab.store.root / area).glob("*") if path not in needed]
        unused += [path for folder in (lab.manifest.folder, lab.paths.cache) for path in folder.glob(".*.tmp")]
        unused += [*lab.paths.exports.rglob(".*.tmp"), *prune(lab.paths, keep=1)]
        for paths in (unused, lab.store.abandoned()):
            for path in paths:
                count, freed = count + 1, freed + (size_of(path) if path.exists() else 0)
                remove(path)
    return count, freed
