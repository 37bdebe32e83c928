"""Corrects or drops what is in the lab. Both only add to the manifest; `gc` frees the files."""

from collections.abc import Sequence
from dataclasses import dataclass

from hwassets.base.errors import UsageError
from hwassets.lab.intake.moved_acceptances import moved_acceptances, series_to_move
from hwassets.lab.intake.targets import find_targets, sources_in_folder
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.storage.devices import stored_profiles
from hwassets.lab.storage.entries import Assertions, Forgotten, Materialized, Relabelled
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State


@dataclass(frozen=True)
class Corrected:
    """What a `relabel` or a `forget` did."""

    targets: list[Source] | list[Materialized]
    dropped: list[Materialized]
    """What had been built on the targets."""
    kept: Sequence[Source] = ()
    """The sources of a forgotten folder that a file outside it holds too."""


def relabel(lab: Lab, target: str, correction: Assertions) -> Corrected:
    if correction == Assertions():
        raise UsageError("say what to correct: --device, --config, --run, --measured-at, --origin, --branch or --label")
    moving = series_to_move(lab, find_targets(lab, lab.state(), target), correction)
    with lab.transaction() as transaction:
        state = transaction.state
        targets = find_targets(lab, state, target)
        sources = [found for found in targets if isinstance(found, Source)]
        if not sources:
            raise UsageError(f"{target} is a materialization; relabel its source, or forget it")
        for source in sources:
            _require_latest(state, source)
            if (
                correction.device
                and len(source.named_devices) > 1
                and not stored_profiles(lab.catalog, lab.store, source.reading.tables)
            ):
                raise UsageError(f"{source.added.path} names several devices itself, and keeps them")
        transaction.acceptances += moved_acceptances(state, moving, correction)
        return Corrected(targets, correct(transaction, sources, correction))


def correct(transaction: Transaction, sources: Sequence[Source], correction: Assertions) -> list[Materialized]:
    """Adds the correction, and returns the builds that it made wrong and dropped."""
    state, moved = transaction.state, set[str]()
    for source in sources:
        before = source.devices, source.assertions.origin
        transaction.add(Relabelled(source_id=source.source_id, correction=correction))
        if before != (source.devices, source.assertions.origin):
            moved |= _with_shorter_versions(state, source)
    # What was derived under the wrong device or origin is wrong, not merely old.
    return retract(transaction, [built for built in state.built_on(moved) if not built.accumulates] if moved else [])


def forget(lab: Lab, target: str) -> Corrected:
    with lab.transaction() as transaction:
        state = transaction.state
        in_folder, kept = sources_in_folder(lab, state, target)
        if (in_folder or kept) and any(source.run == target for source in state.standing_sources()):
            raise UsageError(f"{target!r} is both a run and a folder; write {target}/ for the folder, or name ids")
        targets = in_folder if in_folder or kept else find_targets(lab, state, target)
        doomed: set[str] = set()
        for found in targets:
            if isinstance(found, Source):
                _require_latest(state, found)
                doomed |= _with_shorter_versions(state, found)
            elif found.is_imported:
                raise UsageError(f"{found.asset} [{found.partition}] is its sources' rows; forget one of those sources")
            else:
                doomed.add(found.materialization_id)
        dropped = retract(transaction, state.built_on(doomed))
        for key in sorted(doomed):
            transaction.add(Forgotten(target=key))
        return Corrected(targets, dropped, kept)


def drop(lab: Lab, unwanted: list[Materialized]) -> None:
    if unwanted:
        with lab.transaction() as transaction:
            retract(transaction, unwanted)


def _require_latest(state: State, source: Source) -> None:
    if longer := state.successor(source):
        while newer := state.successor(longer):
            longer = newer
        raise UsageError(f"{source.source_id} is only the start of a log that grew; name {longer.source_id}")


def _with_shorter_versions(state: State, source: Source) -> set[str]:
    """Returns the ids of a log and its shorter versions, except for any that also grew into another log."""
    found = {source.source_id}
    for other in sorted(state.shorter_versions(source), key=lambda other: other.added.bytes or 0, reverse=True):
        longer = {key for key in other.grew_into if not state.sources[key].forgotten}
        accepted = {key for key in longer if not state.sources[key].is_refused}
        if accepted and accepted <= found and not other.forgotten:
            found.add(other.source_id)
    return found


def retract(transaction: Transaction, derived: list[Materialized]) -> list[Materialized]:
    """Retracts these builds, and returns the ones that were live."""
    state = transaction.state
    live = {built.materialization_id for built in state.live_materializations()}
    derived = [built for built in derived if not built.is_imported and built.materialization_id not in state.retracted]
    for built in derived:
        transaction.add(Forgotten(target=built.materialization_id))
    return [built for built in derived if built.materialization_id in live]
