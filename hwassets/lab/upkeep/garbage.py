"""Frees the stored files and snapshots that nothing refers to."""

import time

from hwassets.base.files import remove, size_of
from hwassets.lab.folder import snapshots
from hwassets.lab.lab import IncompleteManifest, Lab
from hwassets.lab.warehouse.freeing import is_needed
from hwassets.lab.warehouse.publish import publish

_DAY_SECONDS = 86_400


def collect_garbage(lab: Lab, trust_manifest: bool = False) -> tuple[int, int]:
    """Returns the number of files or folders that it removed, and their bytes."""
    lab.read_whole_manifest()
    if trust_manifest:
        lab.accept_manifest()
    elif lack := lab.lack_in_manifest():
        raise IncompleteManifest(
            f"nothing was deleted: {lack}. To give those files up, and delete what only they refer to, "
            "run `hwassets gc --trust-manifest`"
        )
    publish(lab)
    count = freed = 0
    with lab.lock("publish"), lab.lock("store"), lab.lock("seen"):
        state = lab.state()
        lab.manifest.complete_copies(range(1, state.head + 1))
        unneeded = [name for name in lab.store.files() if not is_needed(state, name)]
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
