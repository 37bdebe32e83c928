"""Copies a source into staging and reads the copy, so that the rows are those of exactly the stored bytes."""

import logging
import shutil
import stat
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

import pyarrow.compute as pc
from msgspec.structs import replace

from hwassets.base import limits
from hwassets.base.content import Content, check_size
from hwassets.base.errors import Refusal, is_host_fault
from hwassets.base.files import size_of
from hwassets.base.hashes import sha256_of
from hwassets.base.readers import Batch, Catalog, Notes, Problem, Reader, choose_reader, read_batches
from hwassets.lab.building.outdated import has_newer_reader, readers_version
from hwassets.lab.intake.inbox import Candidate
from hwassets.lab.intake.journals import is_journal
from hwassets.lab.storage.entries import SourceRead, Stored, now
from hwassets.lab.storage.state import Source
from hwassets.lab.storage.store import Staging
from hwassets.lab.warehouse.loads import TIME_ZONE_SLACK
from hwassets.lab.warehouse.shared_tables import SOURCE_PROBLEMS

_log = logging.getLogger(__name__)
_AUTOMATIC_TRIES = 5
_FIRST_PAUSE = timedelta(seconds=20)


@dataclass(frozen=True)
class Reading:
    entry: SourceRead
    notes: Notes


def is_outdated(source: Source, catalog: Catalog) -> bool:
    """Whether today's readers may make something else of the stored copy."""
    reading = source.reading
    if reading.copy is None:
        return False
    if reading.status == "refused":
        return reading.readers != readers_version(catalog) or 0 < reading.host_faults < _AUTOMATIC_TRIES
    return has_newer_reader(source, catalog)


def is_resting(source: Source) -> bool:
    """Whether the sensor should wait before it tries again. The pause grows fourfold with each fault of the host."""
    faults = source.reading.host_faults
    return 0 < faults < _AUTOMATIC_TRIES and now() < source.read_at + _FIRST_PAUSE * 4 ** (faults - 1)


def identify(content: Content) -> tuple[str, int]:
    """Returns the SHA-256 and size of the content, or of the bytes as they are where gzip cannot be taken off."""
    try:
        return (sha256_of(content.path), size_of(content.path)) if content.path.is_dir() else content.digest()
    except Refusal:
        return sha256_of(content.path), size_of(content.path)


def copy_source(candidate: Candidate, target: Path) -> None:
    """Raises Refusal if the source cannot be read. A fault in writing is not the source's, and passes as OSError."""
    if candidate.description.fault:
        raise Refusal(candidate.description.fault)
    for path in candidate.members or (candidate.path,):
        copy = target / path.relative_to(candidate.folder) if candidate.members else target
        copy.parent.mkdir(parents=True, exist_ok=True)
        try:
            found = path.stat()
            if not stat.S_ISREG(found.st_mode) and not stat.S_ISDIR(found.st_mode):
                raise Refusal("it is a pipe, socket or device, not a file")
            check_size(found.st_size)
            file = path.open("rb")
        except OSError as error:
            what = path.relative_to(candidate.folder) if path != candidate.path else "it"
            raise Refusal(f"{what} cannot be read: {error.strerror}") from error
        with file, copy.open("wb") as out:
            shutil.copyfileobj(file, out, limits.MIB)


def stage_copy(staging: Staging, content: Content, source_id: str, sha256: str) -> Stored:
    """A copy's name starts with its source's id, which is how `repair` finds it."""
    suffix = ".gz" if content.path.is_file() and content.gzipped else ""
    return staging.stage(content.path, "sources", suffix, name=source_id + sha256[len(source_id) :])


def read_source(
    content: Content, source_id: str, copy: Stored, catalog: Catalog, staging: Staging, host_faults: int = 0
) -> Reading:
    """Reads a stored copy into staging. `host_faults` counts the earlier tries that the host ended."""
    attempt = partial(_read_with, content, source_id, copy, catalog, staging, host_faults)
    reading = attempt(lambda: choose_reader(content, catalog))
    if is_journal(content.name):  # hwassets wrote it, whatever a plugin may see in it
        return reading
    yielding = {reader.kind for reader in catalog.readers if reader.yields_to_plugins and not reader.plugin}
    for reader in (reader for reader in catalog.readers if reader.plugin):
        if reading.entry.status == "refused" and not reading.entry.host_faults:
            reading = _plugins_turn(reader, content, attempt, reading)
        elif reading.entry.kind in yielding:
            theirs = _plugins_turn(reader, content, attempt, reading)
            reading = theirs if theirs.entry.kind == reader.kind and theirs.entry.status != "refused" else reading
    return reading


def _plugins_turn(
    reader: Reader, content: Content, attempt: Callable[[Callable[[], Reader]], Reading], refused: Reading
) -> Reading:
    """Offers a plugin's reader a file that the readers before it have refused, not recognised or left to it."""
    try:
        return attempt(lambda: reader) if reader.takes(content) else refused
    except Refusal as error:
        said = refused.entry.message or ""
        return Reading(replace(refused.entry, message=said if str(error) in said else f"{said}; {error}"), Notes())


def _read_with(
    content: Content,
    source_id: str,
    copy: Stored,
    catalog: Catalog,
    staging: Staging,
    host_faults: int,
    choose: Callable[[], Reader],
) -> Reading:
    notes, reader = Notes(), None
    try:
        reader = choose()
        tables = staging.stage_tables(_with_problems(read_batches(reader, content, notes), notes))
    except OSError:
        raise
    except Exception as error:
        cause = str(error)
        host_faults = host_faults + 1 if is_host_fault(error) else 0
        if host_faults:
            retry = "it will be tried again" if host_faults < _AUTOMATIC_TRIES else "ingest it by name to try again"
            cause = f"{cause if isinstance(error, Refusal) else repr(error)}; the host may be at fault, so {retry}"
        elif not isinstance(error, Refusal):
            _log.debug("reading %s failed", content.name, exc_info=True)
            cause = f"a fault in hwassets stopped it from being read; please report this: {error!r:.300}"
        refused = refusal(source_id, cause, catalog, copy, reader.kind if reader else None, content.cut_short)
        return Reading(replace(refused, host_faults=host_faults), Notes())
    said = [*([summarise_problems(notes.problems)] if notes.problems else []), *notes.warnings]
    entry = SourceRead(
        source_id=source_id,
        status="partial" if notes.problems else "ok",
        readers=readers_version(catalog),
        copy=copy,
        kind=reader.kind,
        version=reader.version,
        message="; ".join(said) or None,
        cut_short=content.cut_short,
        tables=tables,
    )
    return Reading(entry, notes)


def refusal(
    source_id: str,
    cause: str,
    catalog: Catalog,
    copy: Stored | None = None,
    kind: str | None = None,
    cut_short: bool = False,
) -> SourceRead:
    return SourceRead(
        source_id=source_id,
        status="refused",
        readers=readers_version(catalog),
        copy=copy,
        kind=kind,
        message=f"{cause} (its gzip stream is cut short)" if cut_short and "gzip" not in cause else cause,
        cut_short=cut_short,
    )


def summarise_problems(problems: list[Problem]) -> str:
    return str(problems[0]) if len(problems) == 1 else f"{len(problems):,} problems, the first at {problems[0]}"


def _with_problems(batches: Iterator[Batch], notes: Notes) -> Iterator[Batch]:
    for table, batch in batches:
        latest = pc.max(batch["measured_at"]).as_py() if "measured_at" in batch.schema.names else None
        if latest and latest > now() + TIME_ZONE_SLACK:
            notes.warn("it dates results in the future; they get the file's time instead")
        yield table, batch
    if notes.problems:
        yield SOURCE_PROBLEMS, SOURCE_PROBLEMS.from_rows(map(vars, notes.problems))
