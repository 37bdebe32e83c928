"""Reads sources again from their stored copies, after a reader has changed or stored rows were damaged."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from hwassets.base.content import Content
from hwassets.base.readers import Notes
from hwassets.lab.extraction.outcomes import Outcome, outcome_of
from hwassets.lab.extraction.reading import Reading, read_source, refusal
from hwassets.lab.lab import Lab
from hwassets.lab.storage.entries import SourceRead
from hwassets.lab.storage.shared_tables import KEEPS_ROWS
from hwassets.lab.storage.sources import Source
from hwassets.lab.storage.store import Staging

_COPY_LOST = "its copy in the store is missing or damaged; ingest the file again"


def reread(lab: Lab, sources: Sequence[Source]) -> list[Outcome]:
    with lab.store.staging() as staging:
        readings = [_read_again(lab, source, staging) for source in sources]
        with lab.transaction(staging) as transaction:
            known = transaction.state.sources
            for reading in readings:
                if reading.entry is not known[reading.entry.source_id].reading:
                    transaction.add(reading.entry)
            return [
                outcome_of(known[r.entry.source_id], known[r.entry.source_id].added.path, r.notes) for r in readings
            ]


def reread_damaged(lab: Lab, damaged_sources: Callable[[], Iterable[Source]]) -> list[Outcome]:
    """Reads each damaged source again, once.

    It asks again after each round: if a log is lost, its shorter version takes its place, and may be damaged too.
    """
    outcomes, tried = list[Outcome](), set[str]()
    while sources := [source for source in damaged_sources() if source.source_id not in tried]:
        tried.update(source.source_id for source in sources)
        outcomes += reread(lab, sources)
    return outcomes


def _read_again(lab: Lab, source: Source, staging: Staging) -> Reading:
    copy = source.last_copy
    if copy is None or not lab.store.is_intact(copy):
        return Reading(_without_copy(lab, source), Notes(warnings=[_COPY_LOST]))
    content = Content(lab.store.path(copy), source.added.path)
    reading = read_source(content, source.source_id, copy, lab.catalog, staging, source.reading)
    return keeping_rows(lab, source, reading)


def keeping_rows(lab: Lab, source: Source, reading: Reading) -> Reading:
    """Returns the new reading of a source, unless that is a refusal and the source has rows to keep."""
    before, new = source.reading, reading.entry
    if new.status != "refused" or before.status == "refused":
        return reading
    if not new.host_faults:
        if not _has_intact_rows(lab, source):
            return reading
        before = replace(before, copy=new.copy, readers=new.readers, refused_later=new.message)
    return Reading(before, Notes(warnings=[f"{KEEPS_ROWS}: {new.message}"]))


def _has_intact_rows(lab: Lab, source: Source) -> bool:
    return bool(source.reading.tables) and all(lab.store.is_intact(file.file) for file in source.reading.tables)


def _without_copy(lab: Lab, source: Source) -> SourceRead:
    if _has_intact_rows(lab, source):
        return replace(source.reading, copy=None)
    return refusal(source.source_id, _COPY_LOST, lab.catalog, kind=source.reading.kind)
