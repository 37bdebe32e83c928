"""Rebuilds the warehouse from the store, and frees what nothing refers to."""

from dataclasses import dataclass

from hwassets.base.errors import HwassetsError
from hwassets.base.files import remove, size_of
from hwassets.lab.intake.outcomes import Outcome
from hwassets.lab.intake.reading import is_outdated
from hwassets.lab.intake.rereading import reread
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Entry, Forgotten, Materialized, stored_files
from hwassets.lab.warehouse.publish import prune, publish, republish_all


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
        if is_outdated(source, lab.catalog)
        or source.reading.host_faults
        or not all(map(lab.store.is_intact, stored_files(source.reading)))
    ]
    damaged += [source for source, copy in state.lost_copies() if source not in damaged and lab.store.is_intact(copy)]
    outcomes = reread(lab, damaged) if damaged else []
    broken = [
        built for built in state.live_materializations() if not all(map(lab.store.is_intact, stored_files(built)))
    ]
    if lost := [built for built in broken if built.accumulates]:
        raise HwassetsError(
            "the stored files of these measurements are damaged; restore store/ from a backup, or drop each with "
            "`hwassets forget ID`: " + ", ".join(f"{b.materialization_id} ({b.asset} [{b.partition}])" for b in lost)
        )
    with lab.commit() as transaction:
        for built in broken:
            transaction.add(Forgotten(target=built.materialization_id))
    republish_all(lab)
    return Rebuilt(outcomes, broken)


def collect_garbage(lab: Lab, trust_manifest: bool = False) -> tuple[int, int]:
    """Returns the number of files or folders that it removed, and their bytes."""
    if trust_manifest:
        lab.accept_manifest()
    else:
        lab.require_whole_manifest()
    publish(lab)
    count = freed = 0
    with lab.lock("publish"), lab.lock("commit"), lab.lock("seen"):
        state = lab.state()
        owners: list[Entry] = [*(s.reading for s in state.standing_sources()), *state.live_materializations()]
        needed = {stored.path for owner in owners for stored in stored_files(owner)}
        needed.update(copy.path for _, copy in state.lost_copies())
        unused = [lab.store.root / name for name in lab.store.files() - needed] + lab.store.adoption_lists()
        unused += [
            path for folder in (lab.store.root, lab.manifest.folder, lab.paths.cache) for path in folder.glob(".*.tmp")
        ]
        unused += [*lab.paths.exports.rglob(".*.tmp"), *prune(lab.paths, keep=1)]
        for paths in (unused, lab.store.abandoned()):
            for path in paths:
                count, freed = count + 1, freed + (size_of(path) if path.exists() else 0)
                remove(path)
    return count, freed
