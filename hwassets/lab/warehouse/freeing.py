"""Says which stored files are still needed, and frees those that a longer or newer version has made useless."""

from hwassets.base.files import remove
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import Entry, stored_files
from hwassets.lab.storage.state import State


def needed_files(state: State) -> set[str]:
    owners: list[Entry] = [*(source.reading for source in state.standing_sources()), *state.live_materializations()]
    needed = {stored.path for owner in owners for stored in stored_files(owner)}
    return needed.union(copy.path for _, copy in state.lost_copies())


def free_outgrown(lab: Lab) -> None:
    """Frees the shorter versions of logs, and overwritten refused files. The caller holds the publish lock."""
    state = lab.state()
    outgrown = {
        stored.path
        for source in state.sources.values()
        if source.grew_into or source.reading.status == "refused"
        for stored in stored_files(source.reading)
    }
    if any((lab.store.root / name).exists() for name in outgrown and outgrown - needed_files(state)):
        with lab.lock("store"):
            for name in outgrown - needed_files(lab.state()):
                remove(lab.store.root / name)
