"""A file or bundle that may be ingested, and the signature that tells whether it has changed."""

import os
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from hwassets.lab.intake.run_files import Description

_CLOCK_SLACK_S = 300


@dataclass(frozen=True)
class Candidate:
    """It holds what `stat` said when it was found."""

    path: Path
    name: str
    device: str | None = None
    members: tuple[Path, ...] = ()
    """The files of a bundle."""
    named: bool = False
    """Whether the user named this very file, which brings it back if it was forgotten."""
    description: Description = field(default_factory=Description)
    """What the hwassets-run.toml files above it say."""
    signature: str = field(init=False)
    changed_at: float = field(init=False)
    modified_at: datetime = field(init=False)
    """Never later than the file's arrival here: a time in the future would hide every later result."""
    is_misdated: bool = field(init=False)
    """Whether its modification time is in the future or before 1970, so that its arrival counts."""

    def __post_init__(self) -> None:
        try:
            stats = [path.stat() for path in self.members or (self.path,)]
        except OSError:
            stats = []
        watched = [*stats, *self.description.stats]
        signature = signature_of(watched, self.device)
        now = time.time()
        times = [min(s.st_mtime if s.st_mtime >= 0 else now, s.st_ctime, now) for s in stats]
        modified = datetime.fromtimestamp(max(times, default=now), UTC)
        object.__setattr__(self, "signature", signature)
        object.__setattr__(self, "is_misdated", any(not 0 <= s.st_mtime <= now + _CLOCK_SLACK_S for s in stats))
        object.__setattr__(self, "changed_at", max((s.st_ctime for s in watched), default=0.0))
        object.__setattr__(self, "modified_at", modified.replace(tzinfo=None))

    @property
    def folder(self) -> Path:
        """What the members' names are relative to."""
        return self.path.parent if self.path in self.members else self.path


def signature_of(stats: Iterable[os.stat_result], device: str | None) -> str:
    return f"{hash(tuple(map(stat_mark, stats))):x} {device or ''}"  # Python hashes numbers alike in every process


def stat_mark(stat: os.stat_result) -> tuple[int, ...]:
    """A copy can keep an old modification time, but cannot set the change time or the inode."""
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_ino
