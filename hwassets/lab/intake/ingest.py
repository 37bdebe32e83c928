"""Takes files into the lab. The slow work is done first, unlocked; a short transaction then says what each is."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from hwassets.base.content import Content
from hwassets.base.errors import Refusal, is_host_fault
from hwassets.base.files import remove
from hwassets.base.keys import fingerprint
from hwassets.base.readers import Notes
from hwassets.base.tables import SUITE_CONFIG, UNKNOWN_DEVICE, UNNAMED_CONFIG
from hwassets.lab.extraction.outcomes import Outcome, outcome_of
from hwassets.lab.extraction.reading import Reading, identify, read_source, refusal, stage_copy
from hwassets.lab.extraction.rereading import keeping_rows, reread
from hwassets.lab.intake import growth
from hwassets.lab.intake.candidate import Candidate
from hwassets.lab.intake.copying import copy_source
from hwassets.lab.intake.corrections import correct
from hwassets.lab.intake.identities import Identities
from hwassets.lab.intake.inbox import Finder
from hwassets.lab.intake.rotation import displaced_starts
from hwassets.lab.intake.run_files import RUN_FILE, contradicts, unsaid
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.storage import entries
from hwassets.lab.storage.devices import own_profile, stored_profiles
from hwassets.lab.storage.entries import Assertions, stored_files
from hwassets.lab.storage.outdated import sources_to_read_again
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.state import State
from hwassets.lab.storage.store import Staging

_KEPT_REFUSAL_BYTES = 8 * 2**20


@dataclass
class _Arrival:
    """A file that has been copied and read, and is about to be stored."""

    candidate: Candidate
    source_id: str
    sha256: str | None = None
    size: int | None = None
    content: Content | None = None
    reading: Reading | None = None
    is_tombstoned: bool = False
    repairs: bool = False
    is_dated_by_arrival: bool = False
    """It is given for a new run, but still has the modification time of an earlier one."""
    starts: list[Source] = field(default_factory=list)
    """The shorter versions that it had under another name."""


def ingest(
    lab: Lab,
    candidates: Sequence[Candidate],
    asserted: Assertions | None = None,
    progress: Callable[[Sequence[Candidate]], Iterable[Candidate]] = iter,
) -> list[Outcome]:
    """Stores the files, and whatever a newer reader makes of stored sources. Does not publish."""
    outdated = sources_to_read_again(lab.state(), lab.catalog)
    outdated += [source for source, copy in lab.state().lost_copies() if lab.store.is_intact(copy)]
    refused = {source.source_id for source in outdated if source.is_refused}
    outcomes = reread(lab, outdated) if outdated else []
    # A file that was refused before, and is again, is no failure of this ingest.
    outcomes = [outcome for outcome in outcomes if outcome.status != "refused" or outcome.source_id not in refused]
    with lab.store.staging() as staging:
        state = lab.state()
        read: dict[str, Reading] = {}
        flags = asserted or Assertions()
        identities = Identities(state, lab.catalog, read, flags, is_of_one_file=len(candidates) == 1)
        arrivals = [_prepare(lab, state, staging, one, read, identities) for one in progress(candidates)]
        with lab.transaction(staging) as transaction:
            for arrival in arrivals:
                outcomes.append(_decide(lab, transaction, arrival, flags))
                if arrival.content:
                    arrival.content.drop_heads()
            _record_departures(lab, transaction)
    return outcomes


def note_departures(lab: Lab) -> None:
    """Records which refused files have left the inbox, as every ingest does."""
    if Finder(lab).departed():
        with lab.transaction() as transaction:
            _record_departures(lab, transaction)


def _record_departures(lab: Lab, transaction: Transaction) -> None:
    for path in Finder(lab).departed(transaction.state):
        transaction.add(replace(transaction.state.sightings[path][-1], has_left=True))


def _prepare(
    lab: Lab,
    state: State,
    staging: Staging,
    candidate: Candidate,
    read: dict[str, Reading],
    identities: Identities,
) -> _Arrival:
    scratch = staging.scratch()
    try:
        copy_source(candidate, scratch)
    except Refusal as error:
        source_id = fingerprint("unreadable", candidate.name, str(error))
        refused = replace(refusal(source_id, str(error), lab.catalog), host_faults=int(is_host_fault(error)))
        return _Arrival(candidate, source_id, reading=Reading(refused, Notes()))
    content = Content(scratch, candidate.name)
    sha256, size = identify(content)
    arrival = _Arrival(candidate, identities.of(candidate, sha256), sha256, size, content)
    known = state.sources.get(arrival.source_id)
    is_of_new_run = known is None and arrival.source_id != sha256[: len(arrival.source_id)]
    arrival.is_dated_by_arrival = is_of_new_run and identities.is_untouched(candidate, sha256)
    arrival.starts = displaced_starts(lab.paths, state, candidate.name, content, size)
    if not candidate.named:
        arrival.is_tombstoned = (
            known.forgotten
            if known
            else growth.continues_forgotten(growth.starts_at(state, candidate.name, content, size) + arrival.starts)
        )
    if arrival.is_tombstoned:
        remove(scratch)
    elif known and not known.forgotten and not _needs_repair(lab, state, known, content):
        if known.reading.copy and lab.store.has(known.reading.copy):  # a large folder is not held twice
            remove(scratch)
            arrival.content = Content(lab.store.path(known.reading.copy))
    else:
        if arrival.source_id not in read:
            copy = stage_copy(staging, content, arrival.source_id, sha256)
            last = known.reading if known and not known.forgotten else None
            reading = read_source(content, arrival.source_id, copy, lab.catalog, staging, last)
            if _is_not_worth_keeping(reading.entry, known):
                staging.discard(copy)
                reading = Reading(replace(reading.entry, copy=None), reading.notes)
            read[arrival.source_id] = reading
        reading = read[arrival.source_id]
        arrival.reading = keeping_rows(lab, known, reading) if known and not known.forgotten else reading
        arrival.repairs = known is not None
    content.drop_heads()
    return arrival


def _is_not_worth_keeping(entry: entries.SourceRead, known: Source | None) -> bool:
    """Whether it is a large refused file. A newer reader then gets it from its path, and not from the store."""
    is_large = entry.copy is not None and entry.copy.bytes > _KEPT_REFUSAL_BYTES
    return is_large and entry.status == "refused" and not entry.host_faults and not (known and known.last_copy)


def _needs_repair(lab: Lab, state: State, known: Source, content: Content) -> bool:
    """Whether the lab has lost part of this source, which the file at hand can restore."""
    reading = known.reading
    if state.successor(known):
        return False
    lost = reading.copy is None or not all(map(lab.store.has, stored_files(reading)))
    return lost or reading.host_faults > 0 or (reading.cut_short and not content.cut_short)


def _decide(lab: Lab, transaction: Transaction, arrival: _Arrival, flags: Assertions) -> Outcome:
    state, candidate, reading = transaction.state, arrival.candidate, arrival.reading
    asserted = flags.over(candidate.description.said)
    source = state.sources.get(arrival.source_id)
    if arrival.is_tombstoned or (source and source.forgotten and reading is None):
        message = "it was forgotten; name the file itself in `hwassets ingest` to bring it back"
        return Outcome(candidate.name, "forgotten", arrival.source_id, message=message)
    last = state.sightings.get(candidate.name, [None])[-1]
    changed = last is None or last.source_id != arrival.source_id or bool(source and source.forgotten)
    shorter: list[Source] = []
    longer: list[Source] = []
    if changed and arrival.content and arrival.size is not None:
        shorter, longer = growth.relatives(lab.store, state, candidate.name, arrival.content, arrival.size)
        # Another run's file may happen to start with all of this one.
        longer = [other for other in longer if source or not contradicts(flags, other.added.asserted)]
    device = asserted.device or candidate.device
    shorter += growth.still_open(state, arrival.starts, device, shorter)
    is_new = source is None or source.forgotten
    if is_new:
        placed = candidate.device or growth.device_of_start(state, candidate.name, arrival.content, arrival.size)
        _add(transaction, arrival, asserted, placed, growth.previous_version(state, shorter, candidate.name))
    source = state.sources[arrival.source_id]
    if reading and (is_new or arrival.repairs):
        transaction.add(reading.entry)
    is_described = not is_new and _describe_late(transaction, source, candidate.description.said)
    if changed or (last and (last.has_left or (device and last.device != device))):
        transaction.add(
            entries.SourceSeen(
                source_id=source.source_id, path=candidate.name, modified_at=candidate.modified_at, device=device
            )
        )
    for member in map(lab.paths.name_of, candidate.members):  # it may have arrived first, and been refused alone
        alone = state.sightings.get(member, [None])[-1]
        if alone and state.sources[alone.source_id].is_refused and member != candidate.name:
            transaction.add(
                entries.SourceSeen(source_id=source.source_id, path=member, modified_at=candidate.modified_at)
            )
    for old, new in [(other, source) for other in shorter] + [(source, other) for other in longer]:
        transaction.add(entries.SourceGrew(source_id=old.source_id, into=new.source_id))
    if reading and (is_new or arrival.repairs) and not longer:
        return _new_outcome(lab, source, candidate, reading.notes, state.renames.device(device), shorter)
    outcome = _known_outcome(lab, state, source, candidate, asserted)
    if is_described and outcome.status == "known":
        outcome.message = f"{outcome.message}; it now has what {RUN_FILE} says"
    return outcome


def _describe_late(transaction: Transaction, source: Source, said: Assertions) -> bool:
    """Applies a run file that arrived after its source. One that contradicts the source may be the next run's."""
    known = source.corrected.over(source.added.asserted)
    if transaction.state.successor(source) or contradicts(said, known) or (news := unsaid(said, known)) == Assertions():
        return False
    correct(transaction, [source], news)
    return True


def _add(
    transaction: Transaction, arrival: _Arrival, asserted: Assertions, device: str | None, earlier: Source | None
) -> None:
    candidate = arrival.candidate
    transaction.add(
        entries.SourceAdded(
            source_id=arrival.source_id,
            sha256=arrival.sha256,
            bytes=arrival.size,
            path=candidate.name,
            modified_at=transaction.at if arrival.is_dated_by_arrival else candidate.modified_at,
            folder_device=device,
            open_list=growth.open_list(arrival.content, arrival.size or 0) if arrival.content else None,
            asserted=asserted.over(earlier.added.asserted) if earlier else asserted,
            described=candidate.description.said,
        )
    )
    if earlier and (correction := growth.surviving_correction(earlier, asserted)) != Assertions():
        transaction.add(entries.Relabelled(source_id=arrival.source_id, correction=correction))


def _new_outcome(
    lab: Lab, source: Source, candidate: Candidate, notes: Notes, device: str | None, shorter: list[Source]
) -> Outcome:
    outcome = outcome_of(source, candidate.name, notes)
    if outcome.status == "refused":
        return outcome
    if any(other.rows for other in shorter):
        outcome.message = "it grew; these rows replace those of the shorter version"
    if source.rows and source.devices == [UNKNOWN_DEVICE]:
        outcome.warnings.append(
            f"nothing names its device, so it is `unknown`; `hwassets relabel {source.source_id} --device D` sets it"
        )
    if SUITE_CONFIG not in source.labels and any(UNNAMED_CONFIG in file.configs for file in source.reading.tables):
        outcome.warnings.append(
            "it does not say what was run, so it is not judged; "
            f"give --config NAME, or now `hwassets relabel {source.source_id} --config NAME`"
        )
    if candidate.is_misdated:
        outcome.warnings.append(
            "its modification time is in the future or before 1970, so its arrival counts; "
            f"`hwassets relabel {source.source_id} --measured-at T` sets another"
        )
    said = source.assertions
    if len(source.named_runs) > 1 and (said.run or said.measured_at or "commit" in said.labels):
        outcome.warnings.append("it holds several runs, which keep the names, times and labels that it gives them")
    if device and len(source.named_devices) > 1:
        outcome.warnings += _several_devices(lab, source, device)
    return outcome


def _several_devices(lab: Lab, source: Source, device: str) -> list[str]:
    """The warnings for a file that names several devices and came under one."""
    profiles = stored_profiles(lab.catalog, lab.store, source.reading.tables)
    if not profiles:
        return [f"it names several devices itself, which are kept in place of {device!r}"]
    if own_profile(lab.catalog, device, profiles, lab.settings()):
        return []
    return [f"it names several devices, so {device!r} has no profile until its arch in hwassets.toml fits one alone"]


def _known_outcome(lab: Lab, state: State, source: Source, candidate: Candidate, asserted: Assertions) -> Outcome:
    outcome = outcome_of(source, candidate.name, Notes())
    if outcome.status == "refused":
        return outcome
    outcome.status, outcome.rows = "known", 0
    longer = state.successor(source)
    outcome.message = f"already in the lab as {f'the start of {longer.added.path}' if longer else source.added.path}"
    relabel = f"`hwassets relabel {(longer or source).source_id}`"
    device = state.renames.device(asserted.device or candidate.device)
    came_for = state.renames.device(source.added.asserted.device or source.added.folder_device)
    per_device = {table.name for table in lab.catalog.tables if table.per_device}
    if device and len(source.named_devices) < 2 and not source.deviceless:
        if any(file.table in per_device for file in source.reading.tables):
            outcome.devices = sorted({*source.devices, *source.places})
        elif device not in (*source.devices, came_for):
            outcome.warnings.append(
                f"the same content is in the lab under device {source.devices[0]!r}, and stays there rather than "
                f"under {device!r}; {relabel} with --device moves it"
            )
    rest = replace(asserted, device=None)
    if all(rest.over(said) != said for said in (source.assertions, source.added.asserted)):
        outcome.warnings.append(
            f"it is taken for the same measurement, and keeps its run, time, origin and labels; {relabel} changes them"
        )
    return outcome
