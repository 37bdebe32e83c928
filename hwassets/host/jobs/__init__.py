"""A *job* runs commands one after another on a device's host: this one, one behind ssh, or a node of Slurm."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Protocol

from hwassets.base.errors import HwassetsError
from hwassets.host.output import last_output
from hwassets.host.timing.measuring import Figure

OUT = "\0out\0"
"""In a step's command, it stands for an empty folder whose files come back. No real argument holds a zero byte."""


class JobFailed(HwassetsError):
    """The job did not run to its end, through no fault of a command: it was lost, preempted or out of time."""

    output = ""
    """The end of what its last step printed."""


@dataclass(frozen=True)
class Step:
    command: Sequence[str]
    time_limit_s: float
    folder: str | None = None
    """Where it starts, on the job's host; by default the job's `home`."""
    is_measured: bool = True
    """False for a build, which need not have the host to itself."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """They are added to its environment."""


@dataclass(frozen=True)
class Finished:
    """What a step left. Its files are on this host until the job is closed."""

    folder: Path
    started_at: datetime
    failure: str | None
    figures: list[Figure]
    """Its time, memory and energy."""
    labels: dict[str, str]
    """The host that it ran on."""

    @property
    def out(self) -> Path:
        return self.folder / "out"

    @property
    def stdout(self) -> Path:
        return self.folder / "stdout"

    def output(self, n_bytes: int) -> str:
        """Returns the end of what it printed, with secrets masked. Its errors come last."""
        with self.stdout.open("rb") as printed, (self.folder / "stderr").open("rb") as errors:
            return "\n".join(filter(None, (last_output(printed, n_bytes), last_output(errors, n_bytes))))


class Job(Protocol):
    name: str

    @property
    def home(self) -> str:
        """Where relative paths start on its host."""

    def place(self, name: str, is_kept: bool = False) -> str:
        """Returns a path on its host. What is put there goes with the job, unless it `is_kept` for the next."""

    def has(self, place: str) -> bool: ...

    def put(self, folder: Path, place: str) -> None:
        """Moves a folder of this host there, in place of whatever was there."""

    def run(self, steps: Sequence[Step], is_last: bool = False) -> list[Finished]:
        """Stops at the first step that fails. With `is_last`, the host is given up as soon as the steps are done."""

    def close(self) -> None:
        """Ends whatever is still running, and deletes the job's files."""
