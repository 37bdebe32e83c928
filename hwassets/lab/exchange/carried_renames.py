"""An export brings its lab's renames. They must not rename what this lab has measured itself, such as its own `cpu`."""

import copy

from hwassets.lab.exchange.index import Index
from hwassets.lab.intake.renaming import holders_of
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.storage.entries import Assertions, Relabelled, Rename, SourceAdded
from hwassets.lab.storage.renames import Renames
from hwassets.lab.warehouse.publish import published


def renames_to_adopt(lab: Lab, index: Index, warnings: list[str]) -> list[Rename]:
    """It may publish, so call it before a transaction."""
    here, adopted = copy.deepcopy(lab.state().renames), []
    for rename in index.renames:
        is_known = any((one.kind, one.old, one.at) == (rename.kind, rename.old, rename.at) for one in here.stored)
        if is_known or here.today(rename.kind, rename.old) == rename.new:
            continue
        if obstacle := _obstacle(lab, index, here, rename):
            warnings.append(f"its rename of the {rename.kind} {rename.old!r} to {rename.new!r} stays out: {obstacle}")
        else:
            here.add(rename)
            adopted.append(rename)
    return adopted


def keep_their_devices(transaction: Transaction, index: Index) -> None:
    """Where a device's rename stayed out, gives the new sources the device that they had in the other lab."""
    state, theirs = transaction.state, Renames([])
    for rename in index.renames:
        theirs.add(rename)
    for added in [entry for entry in transaction.entries if isinstance(entry, SourceAdded)]:
        source = state.sources[added.source_id]
        came_as = source.assertions.device or min(source.named_devices, default=None)
        device = theirs.device(came_as)
        if len(source.named_devices) < 2 and state.renames.device(device) != state.renames.device(came_as):
            transaction.add(Relabelled(source_id=source.source_id, correction=Assertions(device=device)))


def _obstacle(lab: Lab, index: Index, here: Renames, rename: Rename) -> str | None:
    if here.today(rename.kind, rename.old) != rename.old or here.would_reuse(rename, rename.old):
        return "this lab has renamed one of the two in another way"
    if rename.kind == "device" and rename.old in lab.settings().devices:
        return "hwassets.toml has settings for that name"
    return "this lab has results of its own under that name" if _has_own_results(lab, index, rename) else None


def _has_own_results(lab: Lab, index: Index, rename: Rename) -> bool:
    state = lab.state()
    own = {source.source_id for source in state.live_sources() if source.added.imported_from != index.lab}
    own.update(
        built.materialization_id
        for built in state.live_materializations()
        if built.accumulates and built.imported_from != index.lab
    )
    if not own:
        return False
    with published(lab) as (database, _):
        return any(own & holders for holders in holders_of(lab, database, rename).values())
