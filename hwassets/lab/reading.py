"""Copies a source into staging and reads the copy, so that the rows are those of exactly the stored bytes."""

import logging
import shutil
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from hwassets.base import limits
from hwassets.base.content import Content, check_size
from hwassets.base.errors import Refusal
from hwassets.base.keys import fingerprint
from hwassets.base.readers import Batch, Catalog, Notes, Problem, choose_reader, read_batches
from hwassets.lab.entries import SourceRead, Stored
from hwassets.lab.inbox import Candidate
from hwassets.lab.shared_tables import SOURCE_PROBLEMS
from hwassets.lab.state import Source
from hwassets.lab.store import Staging, sha256_of, size_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    entry: SourceRead
    notes: Notes


@cache
def readers_version(catalog: Catalog) -> str:
    return fingerprint(sorted((reader.kind, reader.version) for reader in catalog.readers))


def is_outdated(source: Source, catalog: Catalog) -> bool:
    """Whether today's readers may make something else of the stored copy."""
    reading = source.reading
    if reading.copy is None:
        return False
    if reading.status == "refused":
        return reading.readers != readers_version(catalog)
    return any(reader.kind == reading.kind and reader.version > reading.version for reader in catalog.readers)


def identify(content: Content) -> tuple[str, int]:
    """The SHA-256 and size of the content, or of the bytes as they are where gzip cannot be taken off."""
    try:
        return (sha256_of(content.path), size_of(content.path)) if content.path.is_dir() else content.digest()
    except Refusal:
        return sha256_of(content.path), size_of(content.path)


def copy_source(candidate: Candidate, target: Path) -> None:
    """Raises Refusal if the source cannot be read. A fault in writing is not the source's, and passes as OSError."""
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
            raise Refusal(f"it cannot be read: {error.strerror}") from error
        with file, copy.open("wb") as out:
            shutil.copyfileobj(file, out, limits.MIB)


def read_source(content: Content, source_id: str, copy: Stored, catalog: Catalog, staging: Staging) -> Reading:
    notes, reader = Notes(), None
    try:
        reader = choose_reader(content, catalog)
        tables = staging.stage_tables(_with_problems(read_batches(reader, content, notes), notes))
    except OSError:
        raise
    except Exception as error:
        cause = str(error)
        if not isinstance(error, Refusal):
            _log.debug("reading %s failed", content.name, exc_info=True)
            cause = f"a fault in hwassets stopped it from being read; please report this: {error!r:.300}"
        refused = refusal(source_id, cause, catalog, copy, reader.kind if reader else None, content.cut_short)
        return Reading(refused, Notes())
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
    yield from batches
    if notes.problems:
        yield SOURCE_PROBLEMS, SOURCE_PROBLEMS.from_rows(map(vars, notes.problems))
