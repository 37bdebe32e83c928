"""The ingested checkpoints that a factory's pattern takes. Each is a version of its model."""

import glob
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

from hwassets.lab.building.imported_files import ImportedFile
from hwassets.lab.building.stored_rows import source_rows
from hwassets.lab.lab import Lab
from hwassets.models.tables import CHECKPOINTS


class Place(NamedTuple):
    """Sorts the versions of a model, oldest first."""

    arrived: datetime
    epoch: int = 0
    step: int = 0
    written: tuple[datetime, ...] = ()


@dataclass(frozen=True)
class Checkpoint(ImportedFile):
    path: str
    """One that holds it now. A script may copy its latest checkpoint to `best.pt`, and later overwrite the first."""
    place: Place


def checkpoints_matching(lab: Lab, pattern: str) -> dict[str, Checkpoint]:
    """Returns them by what tells their paths apart, such as `epoch_03` or `run2.best`.

    A folder is taken as one training run. Runs are in the order of their arrival, and one run's checkpoints in that of
    their epochs and steps.
    """
    state = lab.state()
    rows: dict[str, Any] = {source.source_id: (source, row) for source, row in source_rows(lab, CHECKPOINTS)}
    held = [
        (PurePath(path), source, row)
        for source, row in rows.values()
        for path in sorted(source.past.paths)
        if PurePath(path).match(pattern) and not state.replacement(source, path)
    ]
    starts = {
        path.parent: source.ingested_at
        for path, source, _ in sorted(held, key=lambda one: one[1].ingested_at, reverse=True)
    }
    parts = PurePath(pattern).parts
    n_telling = len(parts) - next((index for index, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    found: dict[str, Checkpoint] = {}
    for path, source, row in held:
        written = source.ingested_at, source.added.modified_at
        place = Place(starts[path.parent], row.get("epoch") or 0, row.get("step") or 0, written)
        name = ".".join([*path.parts[-n_telling:-1], path.name if row.get("file") else path.stem])
        numbered = (name if number == 1 else f"{name}-{number}" for number in range(1, len(held) + 1))
        found[next(one for one in numbered if one not in found)] = Checkpoint(source, row, str(path), place)
    return found
