"""Imported files that assets are built from, each under a name of its own."""

import fnmatch
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.storage.state import Source


@dataclass(frozen=True)
class ImportedFile:
    """A source that holds one thing, such as a model, and the row that describes it."""

    source: Source
    row: dict[str, Any]

    @property
    def origin(self) -> str:
        return self.source.assertions.origin or self.row["origin"] or "imported"

    def copy(self, lab: Lab) -> Path:
        if self.source.reading.copy is None:
            raise HwassetsError(f"the store has lost its copy of {self.source.added.path}; ingest it again")
        return lab.store.verified(self.source.reading.copy)


def by_name(lab: Lab, found: list[ImportedFile], taken: Collection[str] = ()) -> dict[str, ImportedFile]:
    """Names what each path holds now by the config of its row. A name that is taken gets a number."""
    state, by_id = lab.state(), {one.source.source_id: one for one in found}
    named: dict[str, ImportedFile] = {}
    for newest in {one.source.added.path: one for one in found}.values():
        name, number = newest.row["config"], 1
        while name in taken or name in named:
            number += 1
            name = f"{newest.row['config']}-{number}"
        # The file may have been changed back, or overwritten with one that the lab already had.
        replacement = state.replacement(newest.source)
        named[name] = by_id.get(replacement.source_id, newest) if replacement else newest
    return named


def matching(names: Iterable[str], patterns: Collection[str]) -> list[str]:
    return [name for name in names if name in patterns or any(fnmatch.fnmatchcase(name, p) for p in patterns)]
