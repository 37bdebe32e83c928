"""Tar archives, unpacked into a scratch folder. Only plain files come out, and none outside that folder."""

import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from hwassets.base.content import Content
from hwassets.base.errors import Refusal, excerpt

_MAX_MEMBERS = 20_000


def is_archive(content: Content) -> bool:
    return content.head[257:262] == b"ustar"


@contextmanager
def extracted(content: Content, most: int = _MAX_MEMBERS, under: Path | None = None) -> Iterator[Path]:
    with content.unpacked() as path, tempfile.TemporaryDirectory(dir=under) as folder:
        if content.cut_short:
            raise Refusal("it is an archive whose gzip stream is cut short")
        try:
            with tarfile.open(path, "r:") as archive:
                for number, member in enumerate(archive):
                    if number == most:
                        raise Refusal(f"it is an archive with more than the limit of {most:,} members")
                    _extract(archive, member, Path(folder))
        except (tarfile.TarError, ValueError, OverflowError, RecursionError, MemoryError) as error:
            raise Refusal(f"it is a cut or damaged archive ({error})") from error
        yield Path(folder)


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    name = PurePosixPath(member.name)
    if name.is_absolute() or ".." in name.parts:
        raise Refusal(f"its member {excerpt(member.name)} is outside the archive's folder")
    if member.isdir() or name.name.startswith("._"):  # what macOS adds
        return
    source = archive.extractfile(member) if member.isreg() and not member.issparse() else None
    if source is None:
        raise Refusal(f"its member {excerpt(member.name)} is a link, a device or a sparse file")
    try:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        target = (folder / name).open("xb")
    except OSError as error:
        raise Refusal(f"its member {excerpt(member.name)} cannot be unpacked: {error.strerror}") from error
    with target:
        shutil.copyfileobj(source, target)
