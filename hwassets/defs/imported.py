"""Imported files that assets are built from, each under a name of its own."""

import fnmatch
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwassets.base.errors import HwassetsError
from hwassets.lab.lab import Lab
from hwassets.lab.state import Source
from hwassets.lab.stored_rows import source_rows
from hwassets.models.tables import ONNX_MODELS


@dataclass(frozen=True)
class Imported:
    source: Source
    row: dict[str, Any]

    @property
    def origin(self) -> str:
        return self.source.assertions.origin or self.row["origin"] or "imported"

    def copy(self, lab: Lab) -> Path:
        if self.source.reading.copy is None:
            raise HwassetsError(f"the store has lost its copy of {self.source.added.path}; ingest it again")
        return lab.store.verified(self.source.reading.copy)


def by_name(found: list[Imported], taken: Collection[str] = ()) -> dict[str, Imported]:
    """The latest of each path, under its row's config. One whose name is taken gets a number."""
    named: dict[str, Imported] = {}
    by_path: dict[str, Imported] = {}
    for one in found:
        if one.source.last_seen >= by_path.get(one.source.added.path, one).source.last_seen:
            by_path[one.source.added.path] = one
    for latest in by_path.values():
        name, number = latest.row["config"], 1
        while name in taken or name in named:
            number += 1
            name = f"{latest.row['config']}-{number}"
        named[name] = latest
    return named


def matching(names: Iterable[str], patterns: Collection[str]) -> list[str]:
    return [name for name in names if name in patterns or any(fnmatch.fnmatchcase(name, p) for p in patterns)]


def onnx_models(lab: Lab) -> dict[str, Imported]:
    return by_name([Imported(source, row) for source, row in source_rows(lab, ONNX_MODELS)])
