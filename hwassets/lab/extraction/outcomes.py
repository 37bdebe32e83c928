"""What became of a file in an ingest."""

from dataclasses import dataclass, field
from typing import Literal

from hwassets.base.readers import Notes, Problem
from hwassets.lab.extraction.reading import summarise_problems
from hwassets.lab.folder import snapshots
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.storage.sources import Source

Status = Literal["ok", "partial", "refused", "known", "forgotten"]


@dataclass
class Outcome:
    """What became of one file. `known` means that its content was there already."""

    path: str
    status: Status
    source_id: str
    kind: str | None = None
    devices: list[str] = field(default_factory=list)
    rows: int = 0
    message: str | None = None
    warnings: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    @property
    def remarks(self) -> list[str]:
        damage = [summarise_problems(self.problems)] if self.problems else []
        return [*([self.message] if self.message else []), *damage, *self.warnings]


def outcome_of(source: Source, path: str, notes: Notes) -> Outcome:
    reading = source.reading
    status: Status = "refused" if reading.status == "refused" else "partial" if reading.status == "partial" else "ok"
    message = reading.message if status == "refused" else None
    found = (reading.kind, source.devices, source.rows, message, list(notes.warnings), notes.problems)
    return Outcome(path, status, source.source_id, *found)


def refuse_set_aside(outcomes: list[Outcome], paths: LabPaths) -> None:
    """Corrects the outcomes after a publish, which may have had to leave some of the files out."""
    causes = {owner: cause for owner, _, cause in snapshots.set_aside(paths)}
    for outcome in outcomes:
        if cause := causes.get(outcome.source_id):
            outcome.status, outcome.rows, outcome.message = "refused", 0, f"it is set aside: {cause}"
