"""Imported files that assets are built from, each under a name of its own."""

import fnmatch
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.storage.names import Names
from hwassets.lab.storage.sources import Source


@dataclass(frozen=True)
class ImportedFile:
    """A thing such as a model, and the row that describes it. If its source holds several, the row has its `file`."""

    source: Source
    row: dict[str, Any]

    @property
    def origin(self) -> str:
        return self.source.assertions.origin or self.row["origin"] or "imported"

    def copy(self, lab: Lab) -> Path:
        if self.source.reading.copy is None:
            raise HwassetsError(f"the store has lost its copy of {self.source.added.path}; ingest it again")
        return lab.store.verified(self.source.reading.copy)


def by_name(lab: Lab, found: list[ImportedFile], names: Names) -> dict[str, ImportedFile]:
    """Returns what each path holds now, under the name that it was given."""
    state, by_id = lab.state(), {(one.source.source_id, one.row.get("file")): one for one in found}
    named: dict[str, ImportedFile] = {}
    for key, newest in {(one.source.added.path, one.row["config"] or ""): one for one in found}.items():
        # The file may have been changed back, or overwritten with one that the lab already had.
        source, file = state.replacement(newest.source) or newest.source, newest.row.get("file")
        if (source.source_id, file) in by_id or not file:  # else its folder no longer holds it
            named[names[key]] = by_id.get((source.source_id, file), newest)
    return named


def matching(names: Iterable[str], patterns: Collection[str]) -> list[str]:
    return [name for name in names if name in patterns or any(fnmatch.fnmatchcase(name, p) for p in patterns)]
