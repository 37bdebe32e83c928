"""Says which stored files are still needed, and frees those that a longer or newer version has made useless."""

from collections.abc import Collection

from hwassets.base.files import remove
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import stored_files
from hwassets.lab.storage.state import State


def is_needed(state: State, name: str) -> bool:
    owners = state.named_files.get(name, ())
    return any(owner in state.sources or state.is_live(state.materializations[owner]) for owner in owners)


def free_outgrown(lab: Lab, changed: Collection[str] | None) -> None:
    """Frees the shorter versions of logs, and overwritten refused files. The caller holds the publish lock.

    It looks only at the sources that have changed since the last publish. None stands for all.
    """
    state = lab.state()
    sources = state.sources.values() if changed is None else state.sources.pick(changed)
    outgrown = {
        stored.path
        for source in sources
        if (source.grew_into or source.is_refused) and not source.is_standing
        for stored in stored_files(source.reading)
    }
    if any((lab.store.root / name).exists() for name in outgrown):
        with lab.lock("store"):
            state = lab.state()
            for name in (name for name in outgrown if not is_needed(state, name)):
                remove(lab.store.root / name)
