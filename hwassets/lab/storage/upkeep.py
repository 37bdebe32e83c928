"""Rebuilds the warehouse from the store, and frees what nothing refers to."""

import time
from dataclasses import dataclass

from hwassets.base.files import remove, size_of
from hwassets.lab.intake.outcomes import Outcome
from hwassets.lab.intake.reading import is_outdated
from hwassets.lab.intake.rereading import reread
from hwassets.lab.lab import IncompleteManifest, Lab
from hwassets.lab.storage.entries import Forgotten, Materialized, stored_files
from hwassets.lab.storage.freeing import needed_files
from hwassets.lab.storage.state import Source
from hwassets.lab.warehouse import snapshots
from hwassets.lab.warehouse.publish import publish, republish_all

_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Rebuilt:
    reread: list[Outcome]
    dropped: list[Materialized]
    """Derived results whose files were damaged. `materialize` makes them again."""
    lost: list[Materialized]
    """Measurements whose files are damaged. They stay in the manifest, since a backup may have them."""


def rebuild(lab: Lab) -> Rebuilt:
    """Checks every stored file against its hash, mends what can be mended, and publishes from nothing."""
    outcomes, tried = list[Outcome](), set[str]()
    # If a log is lost, its shorter version takes its place, and must be checked too.
    while damaged := _damaged_sources(lab, tried):
        outcomes += reread(lab, damaged)
    state = lab.state()
    broken = [
        built for built in state.live_materializations() if not all(map(lab.store.is_intact, stored_files(built)))
    ]
    dropped = [built for built in broken if not built.accumulates]
    with lab.commit() as transaction:
        for built in dropped:
            transaction.add(Forgotten(target=built.materialization_id))
    republish_all(lab)
    return Rebuilt(outcomes, dropped, [built for built in broken if built.accumulates])


def _damaged_sources(lab: Lab, checked: set[str]) -> list[Source]:
    """Returns the sources to read again among those that are not in `checked`, and adds them all to it."""
    state = lab.state()
    standing = [source for source in state.standing_sources() if source.source_id not in checked]
    restored = [s for s, copy in state.lost_copies() if s.source_id not in checked and lab.store.is_intact(copy)]
    checked.update(source.source_id for source in (*standing, *restored))
    return restored + [
        source
        for source in standing
        if source not in restored
        and (
            is_outdated(source, lab.catalog)
            or source.reading.host_faults
            or not all(map(lab.store.is_intact, stored_files(source.reading)))
        )
    ]


def collect_garbage(lab: Lab, trust_manifest: bool = False) -> tuple[int, int]:
    """Returns the number of files or folders that it removed, and their bytes."""
    if trust_manifest:
        lab.accept_manifest()
    elif lack := lab.lack_in_manifest():
        raise IncompleteManifest(
            f"nothing was deleted: {lack}. To give those files up, and delete what only they refer to, "
            "run `hwassets gc --trust-manifest`"
        )
    publish(lab)
    count = freed = 0
    with lab.lock("publish"), lab.lock("commit"), lab.lock("seen"):
        unneeded = lab.store.files() - needed_files(lab.state())
        unused = [lab.store.root / name for name in unneeded] + lab.store.adoption_lists()
        unused += [
            path
            for folder in (lab.store.root, lab.manifest.folder, lab.manifest.copies, lab.paths.cache)
            for path in folder.glob(".*.tmp")
        ]
        unused += [*lab.paths.exports.rglob(".*.tmp"), *snapshots.unused(lab.paths, keep=1)]
        unused += [
            path for path in lab.paths.cache.glob("*.spill") if time.time() - path.stat().st_mtime > _DAY_SECONDS
        ]
        for paths in (unused, lab.store.abandoned()):
            for path in paths:
                count, freed = count + 1, freed + (size_of(path) if path.exists() else 0)
                remove(path)
    return count, freed
