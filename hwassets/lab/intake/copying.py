"""Copies a file that arrives into staging, so that it cannot change while it is read."""

import shutil
import stat
from pathlib import Path

from hwassets.base import limits
from hwassets.base.content import check_size
from hwassets.base.errors import Refusal
from hwassets.lab.intake.candidate import Candidate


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
