"""The first member of an export, which lists what it carries. The other members are files as the store names them."""

import re
from pathlib import Path

import msgspec
from msgspec import Struct

from hwassets.base.errors import BadRecord, Refusal, excerpt
from hwassets.base.origins import ORIGINS
from hwassets.base.paths import is_export_path
from hwassets.base.readers import EXPORT_INDEX
from hwassets.base.values import to_name
from hwassets.lab.storage.entries import (
    Acceptance,
    Assertions,
    GitFacts,
    Materialized,
    Rename,
    SourceAdded,
    SourceRead,
    SourceSeen,
    stored_files,
)

EXPORT_FORMAT = 1

_ID = re.compile(r"[0-9a-f]{8,16}")
_STORED = re.compile(r"(?:sources|tables|artifacts)/[0-9a-f]{64}(?:\.[\w+-]{1,40})?")


class CarriedSource(Struct, frozen=True, omit_defaults=True):
    added: SourceAdded
    reading: SourceRead
    corrected: Assertions
    grew_into: list[str] = []
    """The longer versions of a log. The archive has no file for a source that has any."""


class CarriedBuild(Struct, frozen=True, omit_defaults=True):
    """The archive has its files if it is a measurement or is not history, unless it was dropped."""

    built: Materialized
    is_dropped: bool = False

    @property
    def has_files(self) -> bool:
        return not self.is_dropped and (self.built.accumulates or not self.built.is_history)


class _Version(Struct, frozen=True):
    format: int


class Index(_Version, frozen=True):
    release: str
    lab: str
    sources: list[CarriedSource]
    sightings: list[SourceSeen]
    builds: list[CarriedBuild]
    """Each comes after its inputs."""
    acceptances: list[Acceptance] = []
    git: GitFacts = GitFacts()
    renames: list[Rename] = []


def read_index(folder: Path) -> Index:
    """Reads and checks the index of an unpacked archive, so that nothing in it can name a file outside the lab."""
    if not (folder / EXPORT_INDEX).is_file():
        raise Refusal("it is not an archive that `hwassets export` wrote; unpack it, and use `hwassets ingest`")
    try:
        data = (folder / EXPORT_INDEX).read_bytes()
        if (found := msgspec.json.decode(data, type=_Version).format) != EXPORT_FORMAT:
            raise Refusal(
                f"it is an export of format {found}, and this release reads {EXPORT_FORMAT}; upgrade hwassets"
            )
        index = msgspec.json.decode(data, type=Index)
    except (msgspec.MsgspecError, UnicodeDecodeError, RecursionError) as error:
        raise Refusal(f"its {EXPORT_INDEX} is damaged ({error})") from error
    builds, readings = [one.built for one in index.builds], [one.reading for one in index.sources]
    ids = [index.lab, *(one.added.source_id for one in index.sources), *(built.materialization_id for built in builds)]
    origins = [said.origin for one in index.sources for said in (one.added.asserted, one.corrected)]
    wrong = [key for key in ids if not _ID.fullmatch(key)]
    wrong += [one.reading.source_id for one in index.sources if one.reading.source_id != one.added.source_id]
    wrong += [origin for origin in origins if origin and origin not in ORIGINS]
    wrong += [rename.old for rename in index.renames if not _is_a_rename(rename)]
    for entries in (readings, builds):
        wrong += [file.path for entry in entries for file in stored_files(entry) if not _STORED.fullmatch(file.path)]
    wrong += [
        path for b in builds for path, name in b.exports.items() if name not in b.artifacts or not is_export_path(path)
    ]
    if wrong:
        raise Refusal(f"its {EXPORT_INDEX} is damaged: no export holds {excerpt(wrong[0])}")
    return index


def _is_a_rename(rename: Rename) -> bool:
    try:
        to_name(rename.old, "a name"), to_name(rename.new, "a name")
    except BadRecord:
        return False
    return rename.kind in ("device", "subject") and not (rename.undoes or rename.searched)
