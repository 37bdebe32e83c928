"""The ingested checkpoints that a factory's pattern takes. Each is a version of its model."""

import glob
import itertools
from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath
from typing import NamedTuple

from hwassets.lab.building.imported_files import ImportedFile
from hwassets.lab.building.stored_rows import source_rows
from hwassets.lab.lab import Lab
from hwassets.lab.storage.names import numbered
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
    held = {
        path: (source, row)
        for source, row in source_rows(lab, CHECKPOINTS)
        for path in source.past.paths
        if PurePath(path).match(pattern) and not state.replacement(source, path)
    }
    run_starts: dict[PurePath, datetime] = {}
    for path, (source, _) in held.items():
        run = PurePath(path).parent
        run_starts[run] = min(source.ingested_at, run_starts.get(run, source.ingested_at))
    found: dict[str, Checkpoint] = {}
    for path in (sightings[0].path for sightings in state.sightings.pick(held)):  # the first path seen keeps its name
        source, row = held[path]
        written = source.ingested_at, source.added.modified_at
        place = Place(run_starts[PurePath(path).parent], row.get("epoch") or 0, row.get("step") or 0, written)
        name = _telling_part(PurePath(path), pattern, is_folder=bool(row.get("file")))
        names = (numbered(name, number) for number in itertools.count(1))
        found[next(one for one in names if one not in found)] = Checkpoint(source, row, path, place)
    return found


def _telling_part(path: PurePath, pattern: str, is_folder: bool) -> str:
    """It starts at the pattern's first part that has a wildcard. A colon would make it a part of another model."""
    parts = PurePath(pattern).parts
    first = next((index for index, part in enumerate(parts) if glob.has_magic(part)), len(parts) - 1)
    return ".".join([*path.parts[first - len(parts) : -1], path.name if is_folder else path.stem]).replace(":", "-")
